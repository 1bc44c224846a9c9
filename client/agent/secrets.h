/* Tokens, passwords and keys, which come from files since anyone can read a command line. */
#pragma once

#include "base/error.h"

/* These replace what `out` holds. */
struct error *secret_read_file(const char *path, char **out);
/* The file's one line, without the blanks and line ends around it. */
struct error *secret_read_line(const char *path, char **out);
