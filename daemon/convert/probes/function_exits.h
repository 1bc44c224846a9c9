/* The instructions at which the calls of a function end. They are in the function, in its parts that the compiler has
 * put elsewhere, and in the functions to which it jumps in place of a last call. Where such a jump leaves the file,
 * they are those to which the function's callers in the file return. */
#pragma once

#include "convert/resolve/elf/binary.h"

typedef VECTOR(uint64_t) address_vector;

struct function_exit {
	uint64_t address;
	const char *role; /* as docs/reference/protocol.md names them */
};

typedef VECTOR(struct function_exit) function_exits;

/* The starts are those of all functions with the probed name. */
struct error *function_exits_find(struct binary *binary, const struct processor *processor,
				  const address_vector *starts, function_exits *out);
