/* Questions about an open ELF file: its sections, its build id, and where its parts are loaded. */
#pragma once

#include "base/cursor.h"

#include <gelf.h>

/* In hexadecimal, or NULL. */
char *elf_file_build_id(Elf *elf);
/* NULL when it is absent, or has no content in this file. */
Elf_Scn *elf_file_section(Elf *elf, const char *name);
const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header);
struct bytes elf_file_section_bytes(Elf_Scn *section);
bool elf_file_has_dwarf(Elf *elf);
/* Between offsets in the file and the addresses that its symbols use. */
bool elf_file_address_of(Elf *elf, uint64_t file_offset, uint64_t *out);

bool elf_file_offset_of(Elf *elf, uint64_t address, uint64_t *out);
/* What was added to those addresses in a process that has the file's code from this offset on at this address. */
bool elf_file_load_bias(Elf *elf, uint64_t mapped_at, uint64_t file_offset, uint64_t *out);
/* Whether the address lies in what is loaded, .bss included. */
bool elf_file_loads(Elf *elf, uint64_t address);

static inline void elf_file_close(Elf **elf)
{
	elf_end(*elf);
	*elf = NULL;
}
