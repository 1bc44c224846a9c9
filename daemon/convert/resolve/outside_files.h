/* Finds on this machine the binaries and the kernel's symbols that a recording only names. */
#pragma once

#include "convert/model/trace.h"

/* Gives no bytes unless something shows that the file is the one that was running. */
struct bytes outside_binary_find(struct trace *trace, const struct module_key *key);
/* In the form of kallsyms, though perhaps for another boot. `made` may get the bytes. */
struct bytes outside_kernel_symbols_find(struct trace *trace, byte_vector *made);
