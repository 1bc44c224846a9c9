/* A program runs without section headers, and tools such as sstrip remove them. Its program headers still lead to its
 * dynamic symbols and its call-frame information. This makes section headers for those, so that all other code can read
 * such a file like any other. */
#pragma once

#include "base/vector.h"
#include "convert/resolve/elf/elf_file.h"

/* Gives the bytes to append to a 64-bit file, and changes its header to refer to them. */
void section_headers_rebuild(Elf *elf, struct bytes content, Elf64_Ehdr *header, byte_vector *out);
