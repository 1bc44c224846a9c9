#include "convert/import/nettrace/rows.h"

#include "convert/decode/layout.h"
#include "convert/decode/windows_values.h"

#include <sys/param.h>

enum {
	BLOCK_IS_COMPRESSED = 1,
	HAS_METADATA = 1,
	HAS_CAPTURE = 2,
	HAS_THREAD = 4,
	HAS_STACK = 8,
	HAS_ACTIVITY = 16, /* in version 6, labels */
	HAS_RELATED_ACTIVITY = 32,
	HAS_SIZE = 128,
	ROW_ALIGNMENT = 4,
};

struct nettrace_rows nettrace_rows_start(const struct nettrace_header *header, struct bytes block)
{
	struct nettrace_rows rows = {
		.header = header,
		.in = cursor_over(block),
		.start = block.data,
		.end = block.data,
		.is_serialized = header->version < NETTRACE_PLAIN_VERSION,
	};
	size_t size = cursor_u16(&rows.in);

	rows.is_compressed = cursor_u16(&rows.in) & BLOCK_IS_COMPRESSED;
	cursor_take(&rows.in, size - 2 * sizeof(uint16_t));
	return rows;
}

static void read_compressed(struct cursor *in, bool is_serialized, struct nettrace_row *row)
{
	uint8_t flags = cursor_u8(in);

	if (flags & HAS_METADATA)
		row->metadata = cursor_varint(in);
	if (flags & HAS_CAPTURE) {
		row->sequence += cursor_varint(in);
		row->capture_thread = cursor_varint(in);
		row->cpu = cursor_varint(in);
	}
	row->sequence++;
	if (flags & HAS_THREAD)
		row->thread = cursor_varint(in);
	if (flags & HAS_STACK)
		row->stack = cursor_varint(in);
	row->ticks += cursor_varint(in);
	if (flags & HAS_ACTIVITY && !is_serialized)
		row->labels = cursor_varint(in);
	if (flags & HAS_ACTIVITY && is_serialized)
		row->activity = cursor_take(in, GUID_SIZE).data;
	if (flags & HAS_RELATED_ACTIVITY && is_serialized)
		row->related_activity = cursor_take(in, GUID_SIZE).data;
	row->payload = cursor_take(in, flags & HAS_SIZE ? cursor_varint(in) : row->payload.size);
}

static void read_plain(struct nettrace_rows *rows, struct nettrace_row *row)
{
	struct cursor in = cursor_split(&rows->in, cursor_u32(&rows->in));

	row->metadata = cursor_u32(&in) & INT32_MAX; /* the top bit says that no older row follows */
	row->sequence = cursor_u32(&in);
	row->thread = cursor_u64(&in);
	row->capture_thread = cursor_u64(&in);
	row->cpu = cursor_u32(&in);
	row->stack = cursor_u32(&in);
	row->ticks = cursor_u64(&in);
	if (rows->is_serialized) {
		row->activity = cursor_take(&in, GUID_SIZE).data;
		row->related_activity = cursor_take(&in, GUID_SIZE).data;
	} else {
		row->labels = cursor_u32(&in);
	}
	row->payload = cursor_take(&in, cursor_u32(&in));
	size_t padding = rows->is_serialized ? (size_t)(rows->start - rows->in.next) % ROW_ALIGNMENT : 0;

	cursor_take(&rows->in, in.overrun ? SIZE_MAX : MIN(padding, rows->in.left));
}

bool nettrace_rows_next(struct nettrace_rows *rows)
{
	struct cursor in = rows->in;

	if (!in.left)
		return false;
	if (!*in.next && nettrace_is_zeroed(rows->header, in.next)) {
		cursor_take(&rows->in, SIZE_MAX);
	} else if (rows->is_compressed) {
		read_compressed(&in, rows->is_serialized, &rows->row);
		rows->in = in;
	} else {
		read_plain(rows, &rows->row);
	}
	if (!rows->in.overrun)
		rows->end = rows->in.next;
	return !rows->in.overrun;
}
