/* The text of the files that a system call's record describes, spelled as `strace -yy` spells them. */
#pragma once

#include "convert/model/schema.h"

/* Gives the schema of a call's enter the field `file` and, for a second descriptor, `other_file`. It must have the
 * decoder of its tracefs format. */
void file_names_attach(struct schema *schema, size_t file_count);
