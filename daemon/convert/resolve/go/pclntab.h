/* Go's table of functions, the pclntab, in the formats of Go 1.18 and later. The runtime needs it for its own stack
 * traces, so stripping leaves it in place. For each instruction it gives the function, the file and line, the inlined
 * calls, and the size of the frame. Go's runtime/symtab.go defines it.
 *
 * All of it is untrusted. Bytes and texts are borrowed from the program's file. */
#pragma once

#include "base/cursor.h"
#include "convert/resolve/elf/source_lines.h"

struct pclntab {
	bool has_start_lines; /* since Go 1.20 */
	uint8_t instruction_unit;
	uint32_t function_count;
	uint64_t names_offset;
	struct bytes names, unit_files, files, values, functions;
	/* The table does not give these two. The program's module data does. */
	uint64_t text_start;
	struct bytes function_data; /* holds the trees of inlined calls; empty if it was not found */
};

enum {
	GO_FLAG_TOP_FRAME = 1, /* Go's own stack traces end here */
	GO_FLAG_WRITES_SP = 2, /* it sets the stack pointer to a value that the table cannot describe */
	GO_FLAG_ASSEMBLY = 4,
};

struct go_function {
	uint64_t start, end;
	const char *name;
	uint32_t start_line, first_unit_file;
	uint8_t flags;
	/* These are offsets in `values`, and 0 for none, as for the C functions that Go's own linker has linked in. */
	uint32_t frame_sizes, files, lines, inlined_calls;
	uint32_t inline_tree; /* an offset in `function_data` */
};

/* The bytes may go on past the table's end. Fails unless they start with a header of a known format. */
bool pclntab_open(struct bytes bytes, struct pclntab *out);
/* Whether the first trees of inlined calls make sense when they are read from these bytes. */
bool pclntab_fits_function_data(const struct pclntab *table, struct bytes function_data);
/* The index is below `function_count`. */
bool pclntab_read_function(const struct pclntab *table, uint64_t index, struct go_function *out);
bool pclntab_find(const struct pclntab *table, uint64_t address, struct go_function *out);
/* How far the function has lowered the stack pointer. Fails in the padding after a function. */
bool pclntab_frame_size(const struct pclntab *table, const struct go_function *function, uint64_t address,
			uint32_t *out);
/* Appends the innermost inlined call first, and the function itself last. */
void pclntab_source_frames(const struct pclntab *table, const struct go_function *function, uint64_t address,
			   source_frame_vector *out);
