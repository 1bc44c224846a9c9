/* The "plain LZ77" of Microsoft's specification MS-XCA. libfwnt has it too, but Debian 12's reads and writes past its
 * buffers on damaged data, and refuses matches of more than 32 KiB. */
#pragma once

#include "base/cursor.h"

/* Gives the number of bytes written, which is less than `size` when the data is cut short or damaged. */
size_t xpress_unpack(struct bytes packed, uint8_t *out, size_t size);
