#include "convert/import/nettrace/blocks.h"

#include "base/quantity.h"
#include "convert/decode/layout.h"
#include "convert/decode/windows_values.h"

#define MAGIC "Nettrace"
#define SERIALIZER "!FastSerialization.1"
#define VERSIONS_READ "tracectl reads versions 4 to 6"

enum {
	TAG_NULL = 1,
	TAG_SHARED_OBJECT = 4,
	TAG_OBJECT = 5,
	TAG_END = 6,
	TYPE_NAME_SIZE_MAX = 256,
	OLDEST_VERSION = 4,
	BLOCK_VERSION = 2,
	BLOCK_ALIGNMENT = 4,
	BLOCK_SIZE_BITS = 24,
	USUAL_PERIOD_NS = 1000000,
	ZEROED_SIZE_MIN = 128,
};

struct object_type {
	uint32_t version, oldest_reader;
	struct bytes name;
};

struct bytes nettrace_take_string(struct cursor *in)
{
	return cursor_take_array(in, cursor_varint(in), 1);
}

bool nettrace_is_zeroed(const struct nettrace_header *header, const uint8_t *place)
{
	static const uint8_t zeroes[ZEROED_SIZE_MIN];
	struct cursor in = cursor_at(header->content, place - header->content.data);

	return in.left >= sizeof(zeroes) && !memcmp(in.next, zeroes, sizeof(zeroes));
}

/* These two are false only for what is wrong, and not for what is missing. */
static bool take_tag(struct cursor *in, uint8_t wanted)
{
	uint8_t tag = cursor_u8(in);

	return in->overrun || tag == wanted || (wanted == TAG_OBJECT && tag == TAG_SHARED_OBJECT);
}

static bool read_type(struct cursor *in, struct object_type *out)
{
	static const uint8_t opening[] = {TAG_OBJECT, TAG_OBJECT, TAG_NULL};

	for (size_t index = 0; index < ARRAY_LENGTH(opening); index++)
		if (!take_tag(in, opening[index]))
			return false;
	out->version = cursor_u32(in);
	out->oldest_reader = cursor_u32(in);
	uint32_t size = cursor_u32(in);

	out->name = cursor_take(in, size);
	return size <= TYPE_NAME_SIZE_MAX && take_tag(in, TAG_END);
}

/* Heap dumps and other files have the same serializer. Gives 0 for those. */
static uint32_t netperf_version(struct bytes content)
{
	struct cursor in = cursor_over(content);
	struct object_type type;

	if (!bytes_equal(cursor_take(&in, cursor_u32(&in)), SERIALIZER) || !read_type(&in, &type))
		return 0;
	bool is_trace =
		bytes_equal(type.name, "Trace") || bytes_equal(type.name, "Microsoft.DotNet.Runtime.EventPipeFile");

	return is_trace ? type.version : 0;
}

bool nettrace_has_signature(const struct input *input)
{
	return bytes_start_with(input->content, MAGIC) || netperf_version(input->content);
}

static struct error *read_clock(struct cursor *in, struct nettrace_header *out)
{
	out->sync_unix_ns = system_time_read_unix_ns(in);
	out->sync_ticks = cursor_u64(in);
	out->ticks_per_second = cursor_u64(in);
	uint32_t pointer_size = cursor_u32(in);

	out->pointer_size = pointer_size;
	if (in->overrun)
		return NULL;
	if (pointer_size != sizeof(uint32_t) && pointer_size != sizeof(uint64_t))
		return error_new("its header is damaged: it gives pointers %u bytes", pointer_size);
	if ((int64_t)out->ticks_per_second <= 0)
		return error_new("its header is damaged: its clock has no frequency");
	return NULL;
}

static struct error *read_serialized_header(struct cursor *in, uint32_t serializer_size, struct nettrace_header *out)
{
	struct bytes serializer = cursor_take(in, serializer_size);
	struct object_type type;
	bool has_type = read_type(in, &type);

	if (in->overrun && has_type && serializer_size == strlen(SERIALIZER))
		return NULL;
	if (!bytes_equal(serializer, SERIALIZER) || !has_type || !bytes_equal(type.name, "Trace"))
		return error_new("it starts as a nettrace file does, but has no header of any known version");
	if (type.version < OLDEST_VERSION)
		return error_new("it is a nettrace file of version %u; " VERSIONS_READ, type.version);
	if (type.oldest_reader >= NETTRACE_PLAIN_VERSION)
		return error_new("it is a nettrace file of version %u, which needs a reader of version %u in the "
				 "layout of versions 4 and 5; " VERSIONS_READ,
				 type.version, type.oldest_reader);
	out->version = type.version < NETTRACE_PLAIN_VERSION ? type.version : NETTRACE_PLAIN_VERSION - 1;
	TRY(read_clock(in, out));
	out->pid = (int32_t)cursor_u32(in);
	cursor_u32(in); /* the number of processors */
	out->sample_period_ns = cursor_u32(in);
	return take_tag(in, TAG_END) ? NULL : error_new("its header is damaged: it does not end where it should");
}

static void read_setting(struct cursor *in, struct nettrace_header *out)
{
	struct bytes key = nettrace_take_string(in);
	AUTO_FREE char *value = text_clean(nettrace_take_string(in), TEXT_PLAIN);
	uint64_t number = strtoull(value, NULL, 10);

	if (bytes_equal(key, "ProcessId") && number <= INT32_MAX)
		out->pid = (int32_t)number;
	if (bytes_equal(key, "ExpectedCPUSamplingRate") && number <= UINT32_MAX)
		out->sample_period_ns = number;
}

static struct error *read_plain_header(struct cursor *in, struct nettrace_header *out)
{
	out->version = cursor_u32(in);
	uint32_t minor = cursor_u32(in);

	if (!in->overrun && out->version != NETTRACE_PLAIN_VERSION)
		return error_new("it is a nettrace file of version %u.%u; " VERSIONS_READ, out->version, minor);
	uint32_t size = cursor_integer(in, BLOCK_SIZE_BITS / 8), kind = cursor_u8(in);
	struct cursor block = cursor_split(in, size);

	if (in->overrun)
		return NULL;
	if (kind != BLOCK_TRACE)
		return error_new("its header is damaged: its first block does not describe the trace");
	TRY(read_clock(&block, out));
	for (uint32_t count = cursor_u32(&block); count && !block.overrun; count--)
		read_setting(&block, out);
	return block.overrun ? error_new("its header is damaged: it does not end where it should") : NULL;
}

struct error *nettrace_header_read(struct bytes content, struct nettrace_header *out)
{
	struct cursor in = cursor_at(content, strlen(MAGIC));
	uint32_t serializer_size = cursor_u32(&in);

	*out = (struct nettrace_header){content, .pid = ID_UNKNOWN};
	if (!bytes_start_with(content, MAGIC))
		return error_new(
			"it is a netperf file, version %u of EventPipe's format, as .NET Core 2 wrote; " VERSIONS_READ
			", of .NET Core 3.0 and later",
			netperf_version(content));
	TRY(serializer_size ? read_serialized_header(&in, serializer_size, out) : read_plain_header(&in, out));
	if (in.overrun)
		return error_new("it ends at byte %s, inside its header", count_text(content.size).text);
	out->size = content.size - in.left;
	out->pid = out->pid < 0 ? ID_UNKNOWN : out->pid;
	out->sample_period_ns = out->sample_period_ns ?: USUAL_PERIOD_NS;
	return NULL;
}

static enum nettrace_block_kind kind_of_type(struct bytes name)
{
	static const char *const names[] = {[BLOCK_EVENTS] = "EventBlock", "MetadataBlock", "SPBlock", "StackBlock"};

	for (enum nettrace_block_kind kind = BLOCK_EVENTS; kind < ARRAY_LENGTH(names); kind++)
		if (bytes_equal(name, names[kind]))
			return kind;
	return BLOCK_UNKNOWN;
}

static void take_data(struct cursor *in, enum nettrace_block_kind kind, size_t size, struct nettrace_block *out)
{
	if (in->overrun)
		return;
	*out = (struct nettrace_block){kind, cursor_rest(in), size > in->left};
	out->data.size = out->is_cut ? out->data.size : size;
	cursor_take(in, size);
}

static struct error *next_object(struct nettrace_blocks *blocks, struct nettrace_block *out)
{
	struct cursor *in = &blocks->in, ahead = *in;
	struct object_type type;

	if (cursor_u8(&ahead) == TAG_NULL) {
		*in = ahead;
		blocks->ending = NETTRACE_WHOLE;
		return NULL;
	}
	if (!read_type(in, &type)) {
		blocks->ending = NETTRACE_DAMAGED;
		return NULL;
	}
	enum nettrace_block_kind kind = kind_of_type(type.name);
	uint32_t size = cursor_u32(in);

	if (!in->overrun && kind != BLOCK_UNKNOWN &&
	    (type.version < BLOCK_VERSION || type.oldest_reader > BLOCK_VERSION))
		return error_new("its %.*s at byte %s is of version %u; tracectl reads version %d", (int)type.name.size,
				 type.name.data, count_text(blocks->end_offset).text, type.version, BLOCK_VERSION);
	cursor_take(in, (in->left - blocks->header->content.size) % BLOCK_ALIGNMENT);
	take_data(in, kind, size, out);
	if (!take_tag(in, TAG_END)) {
		out->kind = BLOCK_END;
		blocks->ending = NETTRACE_DAMAGED;
	}
	return NULL;
}

static void next_plain_block(struct nettrace_blocks *blocks, struct nettrace_block *out)
{
	uint32_t word = cursor_u32(&blocks->in), kind = word >> BLOCK_SIZE_BITS;

	take_data(&blocks->in, kind < BLOCK_UNKNOWN ? kind : BLOCK_UNKNOWN, word % (1 << BLOCK_SIZE_BITS), out);
	if (kind == BLOCK_END && !blocks->in.overrun)
		blocks->ending = NETTRACE_WHOLE;
}

struct error *nettrace_blocks_next(struct nettrace_blocks *blocks, struct nettrace_block *out)
{
	size_t size = blocks->header->content.size;

	*out = (struct nettrace_block){BLOCK_END};
	if (blocks->ending)
		return NULL;
	blocks->end_offset = size - blocks->in.left;
	if (blocks->header->version < NETTRACE_PLAIN_VERSION)
		TRY(next_object(blocks, out));
	else
		next_plain_block(blocks, out);
	if (!blocks->ending && blocks->in.overrun)
		blocks->ending = NETTRACE_CUT;
	if (blocks->ending == NETTRACE_WHOLE || (out->kind && !out->is_cut))
		blocks->end_offset = size - blocks->in.left;
	return NULL;
}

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
	/* Member by member: a copy of the whole would wait for the stores of the call before. */
	struct cursor in = {.next = rows->in.next, .left = rows->in.left};

	if (!in.left)
		return false;
	if (!*in.next && nettrace_is_zeroed(rows->header, in.next)) {
		cursor_take(&rows->in, SIZE_MAX);
	} else if (rows->is_compressed) {
		read_compressed(&in, rows->is_serialized, &rows->row);
		rows->in.next = in.next;
		rows->in.left = in.left;
		rows->in.overrun = in.overrun;
	} else {
		read_plain(rows, &rows->row);
	}
	if (!rows->in.overrun)
		rows->end = rows->in.next;
	return !rows->in.overrun;
}
