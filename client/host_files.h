/* The files of this machine that the converter may ask for. What it asks comes from a trace, so each kind must lie in
 * its own place or start as its own format does. Each function gives a descriptor, or -1. */
#pragma once

#include "base/json.h"

/* What the converter needs to know to ask. */
json_t *host_describe(void);
int host_open_elf_file(const json_t *parameters);
int host_open_jitdump(const json_t *parameters);
int host_open_pdb(const json_t *parameters);
int host_open_perf_map(const json_t *parameters);
int host_open_kernel_symbols(const json_t *parameters, bool *is_running);
