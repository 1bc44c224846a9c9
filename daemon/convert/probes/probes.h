/* Where a probe goes in a binary's file, and where its arguments are there. docs/reference/protocol.md describes the
 * result. */
#pragma once

#include "base/json.h"
#include "convert/resolve/elf/binary.h"

enum { PROBE_FIELDS_MAX = 12, PROBE_SITES_MAX = 256 };

/* These append to the "fields" and "sites" of `out`. */
struct error *probes_find_function(const struct file_finder *finder, struct binary *binary, const char *name,
				   bool is_timed, json_t *out);
struct error *probes_find_static(const struct file_finder *finder, struct binary *binary, const char *provider,
				 const char *name, json_t *out);

/* These append the names by which the others find the probes: SYMBOL, and PROVIDER:NAME. Some may repeat. */
void probes_list_functions(struct binary *binary, string_vector *out);
void probes_list_static(struct binary *binary, string_vector *out);
