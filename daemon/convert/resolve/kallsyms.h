/* The symbols in a copy of /proc/kallsyms, by address. A kernel has over 100,000, so their index is cached. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

struct kallsyms_symbol {
	uint64_t address;
	uint32_t offset, size; /* of the rest of its line in the text: "T name\t[module]" */
};

/* All zeroes is an empty one. */
struct kallsyms {
	struct bytes text; /* borrowed */
	const struct kallsyms_symbol *items;
	size_t count;
	/* The items are in one of these. */
	VECTOR(struct kallsyms_symbol) own;
	struct bytes cached;
};

struct kallsyms_line {
	char type;
	struct bytes name, module; /* the module is empty for the kernel's core */
};

struct kallsyms kallsyms_read(struct bytes text);
struct kallsyms_line kallsyms_line_of(const struct kallsyms *list, const struct kallsyms_symbol *symbol);
/* Of the core's symbol with this name; or 0. */
uint64_t kallsyms_address_of(const struct kallsyms *list, const char *name);
/* Keeps only the core's symbols from one address on, and moves them so that they start at another. */
void kallsyms_move_core(struct kallsyms *list, uint64_t from, uint64_t to);
void kallsyms_free(struct kallsyms *list);
