/* Regular expressions in the syntax of RE2, which pprof's users know. They are rewritten for the C library's matcher.
 * What cannot be rewritten with the same meaning, such as a Unicode class, is refused. */
#pragma once

#include "base/error.h"

#include <regex.h>

/* The result is for regexec() on valid UTF-8, in the C locale. It is to be freed only after a success. */
struct error *pattern_compile(const char *text, regex_t *out);
