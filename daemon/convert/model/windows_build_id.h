/* What ties a Windows image to its PDB file: a GUID and an age, written as the folders of a symbol server are named. */
#pragma once

#include "base/cursor.h"
#include "base/memory.h"

#include <inttypes.h>

/* Reads the GUID. The caller frees the result. */
static inline char *windows_build_id_read(struct cursor *in, uint32_t age)
{
	uint32_t first = cursor_u32(in);
	uint16_t second = cursor_u16(in), third = cursor_u16(in);

	return string_format("%08X%04X%04X%016" PRIX64 "%X", first, second, third, __builtin_bswap64(cursor_u64(in)),
			     age);
}
