#include "convert/import/etl/file/buffers.h"

#include "convert/source/input.h"

/* The "plain LZ77" of Microsoft's specification MS-XCA. libfwnt has it too, but Debian 12's reads and writes past its
 * buffers on damaged data, and refuses matches of more than 32 KiB. */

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

/* Gives the number of bytes written, which is less than `size` when the data is cut short or damaged. */
static size_t xpress_unpack(struct bytes packed, uint8_t *out, size_t size)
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

enum { FLAG_EVENTS_LOST = 2, FLAG_BUFFER_LOST = 4, FLAG_WIDE_CPU = 0x20, FLAG_COMPRESSED = 0x40 };
enum {
	/* Windows allows 16 MiB. */
	BUFFER_SIZE_MAX = 17 << 20,
	WIDE_CPU_MASK = 0x7ff,
	/* With a page that is read, the kernel maps its neighbours, also those that were released before. */
	NEIGHBOURHOOD_SIZE = 128 << 10,
};

struct buffer_header {
	uint32_t size, saved_size;
	uint64_t in_memory[2], sequence, clock;
	uint16_t cpu, logger;
	uint32_t state, filled_size;
	uint16_t flags, type;
	uint64_t reference_time[2];
};

bool etl_buffer_at(struct bytes content, size_t offset, struct etl_buffer *out)
{
	struct cursor in = cursor_at(content, offset);
	struct buffer_header header;

	if (!cursor_read(&in, &header, sizeof(header)) || header.size < sizeof(header) || header.size > BUFFER_SIZE_MAX)
		return false;
	uint32_t limit = header.flags & FLAG_COMPRESSED ? BUFFER_SIZE_MAX : header.size;
	/* Writers differ in which of the two they keep up to date. */
	uint32_t used = MAX(header.saved_size <= limit ? header.saved_size : 0,
			    header.filled_size <= limit ? header.filled_size : 0);

	*out = (struct etl_buffer){
		.offset = offset,
		.size = header.size,
		.sequence = header.sequence,
		.records_size = used - sizeof(header),
		.cpu = header.cpu & (header.flags & FLAG_WIDE_CPU ? WIDE_CPU_MASK : UINT8_MAX),
		.is_compressed = header.flags & FLAG_COMPRESSED,
		.is_cut = header.size - sizeof(header) > in.left,
		.follows_loss = header.flags & (FLAG_EVENTS_LOST | FLAG_BUFFER_LOST),
	};
	out->stored = cursor_take(&in, MIN(header.size - sizeof(header), in.left));
	return used >= sizeof(header);
}

struct bytes etl_buffer_records(const struct etl_buffer *buffer, byte_vector *storage)
{
	if (!buffer->is_compressed)
		return (struct bytes){buffer->stored.data, MIN(buffer->stored.size, buffer->records_size)};
	vector_reserve(storage, buffer->records_size);
	storage->count = xpress_unpack(buffer->stored, storage->items, buffer->records_size);
	return vector_bytes(storage);
}

void etl_buffer_release(struct bytes content, size_t offset, size_t size)
{
	input_release(content, offset - MIN(offset, NEIGHBOURHOOD_SIZE), MIN(offset + size, content.size));
}
