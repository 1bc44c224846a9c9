/* Single values as text, mostly as Windows and .NET write them. */
#pragma once

#include "base/text.h"

enum { GUID_SIZE = 16, SYSTEM_TIME_SIZE = 16 };

/* A signed varint has its sign in the lowest bit. */
#define zigzag_decode(number) ((number) >> 1 ^ -((number)&1))

/* A string of units this wide, up to its terminator, which is consumed, or to the end. With no bytes at all, the cursor
 * is overrun. */
static inline struct bytes terminated_take(struct cursor *in, size_t width)
{
	struct cursor ahead = *in;
	size_t size = 0;

	while (cursor_integer(&ahead, width))
		size += width;
	struct bytes text = cursor_take(in, size);

	cursor_take(in, in->left || !size ? width : 0);
	return text;
}

struct bytes utf16_take(struct cursor *in);
/* As UTF-8. Half a pair becomes U+FFFD. */
void utf16_append(byte_vector *out, struct bytes text);
void uuid_append(byte_vector *out, struct bytes uuid);
/* The same, but its first three groups are little-endian. */
void guid_append(byte_vector *out, struct bytes guid);
/* A security identifier, whose start tells its size. */
struct bytes sid_take(struct cursor *in);
/* Like "S-1-5-18". */
void sid_append(byte_vector *out, struct bytes sid);
/* Like "48 6f". */
void hex_bytes_append(byte_vector *out, struct bytes bytes);
/* Of IPv4 or IPv6, by its size. */
void address_append(byte_vector *out, struct bytes address);
/* A float or a double, as JSON. */
void real_append(byte_vector *out, uint64_t bits, bool is_single);
/* From units of 100 ns since 1601, saturating. */
int64_t file_time_unix_ns(uint64_t file_time);
/* Reads a SYSTEMTIME in UTC. 0 when it is no date that nanoseconds can hold. */
int64_t system_time_read_unix_ns(struct cursor *in);
/* A clock's ticks as nanoseconds, saturating. The frequency is not 0. */
uint64_t ticks_to_ns(uint64_t ticks, uint64_t ticks_per_second);
/* Turns backslashes into slashes, by which a module's name is told from its folder. */
void windows_path_normalize(byte_vector *path);
