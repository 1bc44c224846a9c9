/* Where functions start and end, from .eh_frame, which stripping leaves in place. */
#pragma once

#include "base/vector.h"
#include "convert/resolve/elf/elf_file.h"

struct function_extent {
	uint64_t start, end;
};

typedef VECTOR(struct function_extent) function_extents;

void function_extents_read(Elf *elf, function_extents *out);
/* The address itself when it is in no function. */
uint64_t function_extents_start(const function_extents *extents, uint64_t address);

static inline bool function_extent_has(struct function_extent extent, uint64_t address)
{
	return address >= extent.start && address < extent.end;
}
