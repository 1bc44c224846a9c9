/* Finds on the host the binaries and the kernel's symbols that a recording only names. */
#pragma once

#include "convert/resolve/code_file.h"

struct kernel_query {
	const char *build_id, *release, *anchor_name; /* each may be empty */
	uint64_t anchor_address;
};

/* Gives no bytes unless something shows that the file is the one that was running. */
struct bytes host_find_binary(const struct code_file *file);
/* In the form of kallsyms, though perhaps for another boot. `made` may get the bytes. */
struct bytes host_find_kernel_symbols(const struct file_finder *finder, struct kernel_query kernel, byte_vector *made);
