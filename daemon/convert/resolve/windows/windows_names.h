/* Public symbols as Microsoft's compilers decorate them. */
#pragma once

#include "base/cursor.h"

/* "?Run@Shop@@QEAAXXZ" gives "Shop::Run": without parameters, as a procedure symbol has it. NULL for a template, a
 * local name or a rare operator, whose names are made of types. The caller frees the result. */
char *windows_name_demangle(const char *name);
/* On 32-bit x86, C's names tell how they are called: "_open", "_open@8" and "@open@8". */
struct bytes windows_name_without_convention(struct bytes name);
