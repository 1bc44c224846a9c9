/* Decodes a function's machine code, as far as is needed to tell where it can end. */
#pragma once

#include "base/vector.h"
#include "convert/resolve/elf/function_extents.h"
#include "convert/resolve/machine_code.h"

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_RETURN,
	INSTRUCTION_INDIRECT_JUMP,
	/* These have a target. */
	INSTRUCTION_CALL,
	INSTRUCTION_JUMP,
	INSTRUCTION_CONDITIONAL_JUMP,
};

struct instruction {
	uint64_t address, target;
	enum instruction_kind kind;
	uint8_t size;
	bool can_be_probed; /* the kernel can carry it out in a breakpoint's place */
};

typedef VECTOR(struct instruction) instruction_vector;

/* Replaces the list. Fails where the code has data in it, or anything else that leaves in doubt where instructions
 * start: a breakpoint inside one would change it. */
bool instructions_decode(Elf *elf, const struct processor *processor, struct function_extent extent,
			 instruction_vector *out);
