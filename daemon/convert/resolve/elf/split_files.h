/* Finds the .dwo and .dwp files of a binary with split DWARF. A file is used only if it has a unit with the wanted id.
 */
#pragma once

#include "convert/resolve/code_file.h"
#include "convert/resolve/elf/split_unit.h"

/* The owner sets the first two members. Without a finder, nothing is found. */
struct split_files {
	const struct file_finder *finder;
	const char *binary_path;
	bool has_sought_packages, has_warned;
	VECTOR(struct split_package) packages;
	VECTOR(Elf *) objects; /* the .dwo files in use */
};

/* NULL, after a warning, when no file has the unit. The caller frees the result before the files. */
struct split_unit *split_files_find(struct split_files *files, Dwarf_Die *skeleton);
void split_files_free(struct split_files *files);
