/* GCC spells the types among a template's arguments in its own way, as in "Box<const long int*>". Debuggers and the
 * demangler agree on another, "Box<long const*>", which gives a type one name in all frames. */
#pragma once

#include "base/text.h"

/* A name with a lambda among its arguments stays as it is, as it does in gdb. */
void type_spelling_append(byte_vector *out, const char *name);
