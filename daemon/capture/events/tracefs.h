/* The running kernel's tracepoints. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

/* Starts the names of the probes that captures define. They are not listed. */
#define TRACEFS_OWN_PREFIX "tracectl_"

/* Mounts tracefs if it is not mounted. */
struct error *tracefs_open(int *out);
/* Appends each tracepoint as "system:name". */
struct error *tracefs_list(int tracefs, string_vector *out);
struct error *tracefs_read_format(int tracefs, const char *event, char **format, uint32_t *id);
