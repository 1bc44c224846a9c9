/* The functions that ELF symbol tables list. All zeroes is an empty table. Names are borrowed from the files. */
#pragma once

#include "base/vector.h"
#include "convert/resolve/elf_file.h"

struct symbol {
	uint64_t start, end;
	const char *name;
	const char *file; /* the source's name, which the table gives for local symbols; or NULL */
	uint8_t binding;
	bool is_sized;
};

struct symbols {
	VECTOR(struct symbol) functions;
	bool is_sorted;
	byte_vector unpacked; /* MiniDebugInfo */
	Elf *unpacked_elf;
};

/* From .symtab, .dynsym and MiniDebugInfo. */
void symbols_add(struct symbols *symbols, Elf *elf);
const struct symbol *symbols_find(struct symbols *symbols, uint64_t address);
void symbols_free(struct symbols *symbols);
