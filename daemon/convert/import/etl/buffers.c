#include "convert/import/etl/buffers.h"

#include "convert/import/etl/xpress.h"
#include "convert/source/input.h"

#include <sys/param.h>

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
	return (struct bytes){storage->items, storage->count};
}

void etl_buffer_release(struct bytes content, size_t offset, size_t size)
{
	input_release(content, offset - MIN(offset, NEIGHBOURHOOD_SIZE), MIN(offset + size, content.size));
}
