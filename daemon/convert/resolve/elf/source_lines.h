/* Files, lines and inlined functions, from DWARF. Units are indexed as addresses reach them. */
#pragma once

#include "convert/resolve/elf/scoped_names.h"
#include "convert/resolve/elf/split_files.h"

/* Strings are borrowed from the DWARF data, and may be NULL. */
struct source_frame {
	const char *function; /* its linkage name, or else its name with its scopes */
	const char *folder, *file;
	uint32_t line, start_line;
};

typedef VECTOR(struct source_frame) source_frame_vector;
typedef VECTOR(struct code_range) code_range_vector;

/* All zeroes but the first two members is a new one. */
struct source_lines {
	Dwarf *dwarf;
	struct split_files split_files;
	bool is_indexed;
	code_range_vector unit_ranges;
	MAP(struct source_unit) units;
	struct scoped_names names;
};

/* Appends the innermost function first, and last the one that the others were inlined into. Says whether
 * that follows from the DWARF data alone, and not from which split files are there. */
bool source_lines_find(struct source_lines *lines, uint64_t address, source_frame_vector *out);
/* The outermost. */
bool source_lines_function(struct source_lines *lines, uint64_t address, Dwarf_Die *out);
void source_lines_free(struct source_lines *lines);
