/* Decompresses an ELF file's debug sections. Left to libdw, that would take most of a short conversion's time: it
 * decompresses them all, with zlib, and rewrites their headers in bytes that others still need. */
#pragma once

#include "base/cursor.h"

#include <gelf.h>

/* Gives the file itself if nothing in it is compressed. Otherwise closes it, and gives a copy, or NULL. */
Elf *elf_unpack(Elf *elf, struct bytes content);
