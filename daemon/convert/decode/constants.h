/* Names for the numbers in Linux's events: futex operations, errors, flags, signals and task states. */
#pragma once

#include "convert/model/schema.h"

/* Gives the schema's fields their explainers, and the schema of a system call the call's name. */
void constants_attach(struct schema *schema);
/* perf's name for one of the kernel's hardware or software counters, or NULL. */
const char *constants_counter_name(bool is_hardware, uint64_t config);
