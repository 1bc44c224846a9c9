/* Opens an ELF file in memory, and decompresses its debug sections. Left to libdw, that would take most of a short
 * conversion's time: it decompresses them all, with zlib, and rewrites their headers in bytes that others need. A file
 * without section headers gets them. */
#pragma once

#include "convert/resolve/elf/elf_file.h"

/* NULL for anything but ELF. The bytes must outlast the result. */
Elf *elf_open(struct bytes content);
/* The same without a copy, for a look at its build id or the names of its sections. */
Elf *elf_open_as_it_is(struct bytes content);
/* Whether elf_open() has had to leave one out, because it is damaged or there was no room to unpack it. */
bool elf_lacks_debug_sections(Elf *elf);
