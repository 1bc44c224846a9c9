/* One value of an EventHeader payload, by its encoding, which tells its size, and its format, which tells its meaning.
 */
#pragma once

#include "convert/model/schema.h"

enum eventheader_encoding {
	ENCODING_STRUCT = 1,
	ENCODING_VALUE_8,	   /* and 16, 32, 64 and 128 bits */
	ENCODING_TERMINATED_8 = 7, /* and 16 and 32 bits */
	ENCODING_COUNTED_8 = 10,   /* likewise */
	ENCODING_BINARY = 13,
};

/* Appends the value's bytes to `text`, and leaves those of the result unset. Overruns the cursor on a bad value. */
struct value eventheader_read_value(struct cursor *in, uint8_t encoding, uint8_t format, byte_vector *text);
/* Of a value of the usual size. */
enum value_kind eventheader_value_kind(uint8_t encoding, uint8_t format);
/* Whether its numbers come with a meaning. */
bool eventheader_format_explains(uint8_t format);
