/* An array of 64-bit words of which most are 0, stored without those. The header is followed by the other words, and
 * then by a varint for each of them: the number of zeroes before it. The whole is padded to 8 bytes. */
#pragma once

#include "base/varint.h"

#include <string.h>

enum { SPARSE_WORDS_MAX = 1 << 20 };

struct sparse_header {
	uint32_t word_count, kept_count;
};

/* Replaces what `out` holds with the whole array. It is left empty if the bytes are no such array. */
static inline void sparse_words_expand(struct bytes sparse, byte_vector *out)
{
	struct cursor in = cursor_over(sparse);
	struct sparse_header header;

	out->count = 0;
	if (!cursor_read(&in, &header, sizeof(header)) || !header.word_count || header.word_count > SPARSE_WORDS_MAX)
		return;
	struct cursor words = cursor_over(cursor_take_array(&in, header.kept_count, sizeof(uint64_t)));
	size_t size = header.word_count * sizeof(uint64_t);

	memset(vector_extend(out, size), 0, size);
	for (uint64_t place = 0; words.left; place++) {
		uint64_t gap = cursor_varint(&in);

		if (in.overrun || gap >= header.word_count - place) {
			out->count = 0;
			return;
		}
		place += gap;
		cursor_read(&words, out->items + place * sizeof(uint64_t), sizeof(uint64_t));
	}
}
