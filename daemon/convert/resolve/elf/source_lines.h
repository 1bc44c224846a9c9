/* Files, lines and inlined functions, from DWARF. Units are indexed as addresses reach them. */
#pragma once

#include "base/intern.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

/* Strings are borrowed from the DWARF data, and may be NULL. */
struct source_frame {
	const char *function; /* its linkage name where it has one */
	const char *folder, *file;
	uint32_t line, start_line;
};

typedef VECTOR(struct source_frame) source_frame_vector;
typedef VECTOR(struct code_range) code_range_vector;

/* All zeroes but `dwarf` is a new one. */
struct source_lines {
	Dwarf *dwarf;
	bool is_indexed;
	code_range_vector unit_ranges;
	MAP(struct source_unit) units;
};

/* Appends the innermost function first, and last the one that the others were inlined into. */
void source_lines_find(struct source_lines *lines, uint64_t address, source_frame_vector *out);
/* The outermost. */
bool source_lines_function(struct source_lines *lines, uint64_t address, Dwarf_Die *out);
void source_lines_free(struct source_lines *lines);
