/* CPython's tables from a place in the bytecode to its line. Its Objects/lnotab_notes.txt describes those of 3.9 and
 * 3.10, and its InternalDocs/code_objects.md that from 3.11 on. */
#pragma once

#include "base/cursor.h"

/* The unit is the number of a 2-byte unit of bytecode. Gives 0 where there is no line. */
uint32_t python_line_of(struct bytes table, unsigned minor_version, int32_t first_line, uint64_t unit);
