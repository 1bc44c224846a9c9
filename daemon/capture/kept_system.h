/* Keeps the code and symbols that come from the kernel and are in no file. */
#pragma once

#include "spool/file_index.h"

void keep_vdso(struct file_index *index);
/* The kernel's own symbols are the same for a whole boot, so they are stored apart from those of modules and BPF
 * programs, and shared between sessions. */
void keep_kernel_symbols(struct file_index *index, bool with_core);
