/* Finds session headings that are probably misspelt. Sections with the same heading are merged, so a slip in a heading
 * is no error: it defines a second session, and leaves the intended one unchanged. */
#pragma once

#include "protocol/config_files.h"

/* Appends a warning, with its file and line, for each such heading. */
void headings_find_misspelt(const struct config_files *files, string_vector *warnings);
