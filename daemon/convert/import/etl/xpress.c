#include "convert/import/etl/xpress.h"

#include <sys/param.h>

enum { MATCH_SIZE_MIN = 3, FLAG_COUNT = 32, NO_HALF_BYTE = -1, WORD_SIZE = 8 };

/* Each field that is full continues in a wider one. Two matches share the byte of the second. */
static uint64_t read_match_size(struct cursor *in, uint16_t match, int *spare_half_byte)
{
	uint64_t size = match & 7;

	if (size < 7)
		return size + MATCH_SIZE_MIN;
	if (*spare_half_byte == NO_HALF_BYTE) {
		uint8_t byte = cursor_u8(in);

		size += byte & 15;
		*spare_half_byte = byte >> 4;
	} else {
		size += *spare_half_byte;
		*spare_half_byte = NO_HALF_BYTE;
	}
	if (size == 7 + 15)
		size += cursor_u8(in);
	if (size == 7 + 15 + UINT8_MAX)
		size = cursor_u16(in) ?: cursor_u32(in);
	return size + MATCH_SIZE_MIN;
}

/* Most are short, so whole words are copied where there is room for the excess. */
static void copy_match(uint8_t *to, size_t distance, size_t size, size_t room)
{
	if (distance >= WORD_SIZE && size + WORD_SIZE <= room) {
		for (size_t done = 0; done < size; done += WORD_SIZE)
			memcpy(to + done, to + done - distance, WORD_SIZE);
		return;
	}
	for (size_t done = 0; done < size; done++)
		to[done] = *(to + done - distance);
}

size_t xpress_unpack(struct bytes packed, uint8_t *out, size_t size)
{
	struct cursor in = cursor_over(packed);
	int spare_half_byte = NO_HALF_BYTE;
	uint32_t flags = 0;
	size_t count = 0;

	for (unsigned step = 0; count < size; step++, flags <<= 1) {
		if (step % FLAG_COUNT == 0)
			flags = cursor_u32(&in);
		if (!in.left)
			break;
		if (!(flags >> (FLAG_COUNT - 1))) {
			out[count++] = cursor_u8(&in);
			continue;
		}
		uint16_t match = cursor_u16(&in);
		size_t distance = (match >> 3) + 1, match_size = read_match_size(&in, match, &spare_half_byte);

		if (in.overrun || distance > count)
			break;
		match_size = MIN(match_size, size - count);
		copy_match(out + count, distance, match_size, size - count);
		count += match_size;
	}
	return count;
}
