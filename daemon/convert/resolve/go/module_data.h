/* Finds the pclntab in a Go program's ELF file. The runtime reaches it through a variable, its module data, which also
 * says where the code and the trees of inlined calls start. A stripped program has a symbol for neither, and an
 * external linker may merge the table into another section, so both are found by their content. */
#pragma once

#include "convert/resolve/go/pclntab.h"

#include <gelf.h>

/* Whether Go's linker has left its marks in the file. */
bool module_data_is_expected(Elf *elf);
bool module_data_find_table(Elf *elf, struct pclntab *out);
