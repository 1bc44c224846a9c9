/* ELF files inside another file, such as the libraries that are stored in a zip file so that they can be mapped from
 * there. Such a file's path is "ARCHIVE!/MEMBER", as on Android. Outside a zip file, the member's name is its offset.
 */
#pragma once

#include "base/cursor.h"

#define EMBEDDED_FILE_SEPARATOR "!/"

/* The name of the ELF file that has code in the page at this offset, or NULL. The caller frees it. */
char *embedded_file_at(struct bytes archive, uint64_t offset, uint64_t *start);
/* From the member's start to the archive's end. Gives no bytes if there is no such member. */
struct bytes embedded_file_find(struct bytes archive, const char *member);
