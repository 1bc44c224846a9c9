/* The functions and variables that ELF symbol tables list. All zeroes is an empty table. Names are borrowed from the
 * files. */
#pragma once

#include "base/vector.h"
#include "convert/resolve/elf/elf_file.h"

struct symbol {
	uint64_t start, end;
	const char *name;
	const char *file; /* the source's name, which the table gives for local symbols; or NULL */
	uint8_t binding;
	bool is_sized;
	bool is_indirect; /* it chooses, when the program is loaded, the function that is called by its name */
};

struct symbol_list {
	VECTOR(struct symbol) entries; /* once sorted, with one name for each address */
	bool is_sorted;
};

struct symbols {
	struct symbol_list functions, variables;
	byte_vector unpacked; /* MiniDebugInfo */
	Elf *unpacked_elf;
};

/* From .symtab, .dynsym and MiniDebugInfo. */
void symbols_add(struct symbols *symbols, Elf *elf);
/* The next function does this by itself. */
void symbols_sort(struct symbol_list *list);
const struct symbol *symbols_find(struct symbol_list *list, uint64_t address);
void symbols_free(struct symbols *symbols);

/* As in "memcpy@@GLIBC_2.14". The name may be NULL. */
static inline struct bytes symbol_without_version(const char *name)
{
	const char *at = name && *name ? strchrnul(name + 1, '@') : name;

	return (struct bytes){(const uint8_t *)name, at ? at - name : 0};
}
