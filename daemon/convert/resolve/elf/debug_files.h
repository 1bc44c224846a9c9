/* Finds a binary's separate debug file. A file is used only if its build id, or else its checksum, is the wanted one.
 */
#pragma once

#include "convert/resolve/code_file.h"
#include "convert/resolve/elf/elf_file.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

struct debug_file_query {
	const char *binary_path;
	const char *build_id;  /* or NULL */
	const char *link_name; /* or NULL */
	uint32_t link_checksum;
};

/* Its content, or no bytes when there is none. */
struct bytes debug_file_find(const struct file_finder *finder, const struct debug_file_query *query);
