/* Where a probe goes in a binary's file, and where its arguments are there. docs/protocol.md describes the result. */
#pragma once

#include "base/json.h"
#include "convert/resolve/elf/binary.h"

enum { PROBE_FIELDS_MAX = 12 };

/* These append to the "fields" and "sites" of `out`. */
struct error *probes_find_function(const struct file_finder *finder, struct binary *binary, const char *name,
				   json_t *out);
struct error *probes_find_static(const struct file_finder *finder, struct binary *binary, const char *provider,
				 const char *name, json_t *out);
