/* Turns the name that the linker knows a function by into the one that its source has. */
#pragma once

/* The caller frees the result, which is NULL for a name that is not mangled. */
char *demangle(const char *linkage_name);
