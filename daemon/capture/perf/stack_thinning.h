/* An unwinder follows only addresses of code and of the stack. All else in a copy of registers and stack is most of
 * its compressed size, and can be made 0. */
#pragma once

#include "base/range_map.h"

/* The words are the registers, in DWARF's order, then the stack from the stack pointer up. */
void stack_thin(uint64_t *words, size_t count, const range_map *code);
