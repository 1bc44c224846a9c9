/* A symbolizer names the code at an offset in a file. Each knows one kind of symbol data, and the first in the list
 * that has an answer gives it. */
#pragma once

#include "convert/resolve/code_file.h"
#include "convert/resolve/elf/source_lines.h"

/* Its texts last as long as the file. */
struct code_name {
	struct bytes function;	  /* the linkage name of the outermost function; empty if it has none */
	uint64_t function_offset; /* where a function without a name starts */
	/* The functions that were inlined, the innermost first, and last the outermost. It may be empty. */
	source_frame_vector frames;
};

struct symbolizer {
	/* Says whether the file is of its kind and has code there. It may keep what it has read in `state`. */
	bool (*find)(struct code_file *file, void **state, uint64_t offset, struct code_name *out);
	void (*free)(void *state); /* may be NULL */
};

extern const struct symbolizer go_symbolizer, elf_symbolizer, pdb_symbolizer;

/* The caller frees the frames. */
struct code_name symbolizers_find(struct code_file *file, uint64_t offset);
/* For a symbolizer whose data also serves unwinding. It must be in the list. */
void **symbolizers_state(struct code_file *file, const struct symbolizer *symbolizer);
void symbolizers_free(struct code_file *file);
