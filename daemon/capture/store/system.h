/* Stores the code and symbols that come from the kernel and are in no file. The kernel's own symbols are the same for a
 * whole boot, so they are stored apart from those of modules and BPF programs, and shared between sessions. */
#pragma once

#include "spool/file_index.h"

/* All zeroes is an empty one. */
struct stored_system {
	bool with_kernel_symbols;
	json_t *vdso, *notes, *core, *modules; /* their latest entries */
	uint64_t modules_read_ns;
};

/* Lists all, and stores what the store lacks. */
void stored_system_list(struct stored_system *system, struct file_index *index);
/* Stores the symbols of modules anew, if they were read longer ago than this. */
void stored_system_refresh(struct stored_system *system, struct file_index *index, uint64_t age_max_ns);
void stored_system_free(struct stored_system *system);
