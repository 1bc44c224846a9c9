/* The fields of a CTF event. Those of its context that tell its thread are the event's own. */
#pragma once

#include "convert/model/value_list.h"

#include <babeltrace2/babeltrace.h>

void ctf_values_describe(const bt_event *source, struct schema *schema);
/* Sets the event's CPU, thread and payload. */
void ctf_values_read(const bt_event *source, struct value_list *values, struct event *event);
