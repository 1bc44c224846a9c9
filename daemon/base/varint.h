/* Integers of seven bits a byte, the lowest first, as in protobuf. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

enum { VARINT_SIZE_MAX = 10 };

static inline __attribute__((always_inline)) uint64_t cursor_varint(struct cursor *in)
{
	uint64_t value = 0;

	if (__builtin_expect(in->left && *in->next < 0x80, true)) {
		in->left--;
		return *in->next++;
	}
	for (size_t size = 0; size < in->left && size < VARINT_SIZE_MAX; size++) {
		value |= (uint64_t)(in->next[size] & 0x7f) << 7 * size;
		if (in->next[size] < 0x80) {
			in->next += size + 1;
			in->left -= size + 1;
			return value;
		}
	}
	cursor_take(in, SIZE_MAX);
	return 0;
}

static inline void varint_append(byte_vector *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		vector_push(out, (uint8_t)(value | 0x80));
	vector_push(out, (uint8_t)value);
}
