#include "convert/import/etl/file/records.h"

#include "convert/model/event.h"

#define PADDING_MARKER UINT32_MAX

enum { MARKER_EVENT = 0xc0, MARKER_MESSAGE = 0x90 };

enum header_type {
	HEADER_SYSTEM_32 = 1,
	HEADER_SYSTEM_64,
	HEADER_COMPACT_32,
	HEADER_COMPACT_64,
	HEADER_CLASSIC_32 = 10,
	HEADER_INSTANCE_32,
	HEADER_ERROR = 13,
	HEADER_BRIEF_32 = 16,
	HEADER_BRIEF_64,
	HEADER_EVENT_32,
	HEADER_EVENT_64,
	HEADER_CLASSIC_64,
	HEADER_INSTANCE_64,
};

enum { VERSION_HAS_PEBS_INDEX = 0x8000, VERSION_COUNTERS_SHIFT = 8, VERSION_COUNTERS_MASK = 7 };
enum { EVENT_IS_EXTENDED = 1, EVENT_IS_32_BIT = 0x20, EVENT_IS_64_BIT = 0x40, EVENT_IS_CLASSIC = 0x100 };
enum { CPU_TIME_SIZE = 8, INSTANCE_SIZE = 24, BRIEF_HEADER_SIZE = 16 };

enum message_option {
	MESSAGE_SEQUENCE = 1,
	MESSAGE_GUID = 2,
	MESSAGE_COMPONENT = 4,
	MESSAGE_TIME = 8 | 16,
	MESSAGE_THREAD = 0x20,
	MESSAGE_32_BIT = 0x40,
};

enum extended_item {
	ITEM_STACK_32 = 5,
	ITEM_STACK_64,
	ITEM_DESCRIPTION = 11,
	ITEM_PROVIDER_TRAITS,
	ITEM_STACK_KEY_32 = 17,
	ITEM_STACK_KEY_64,
};

static void read_thread(struct cursor *in, struct etl_record *out)
{
	int32_t tid = (int32_t)cursor_u32(in), pid = (int32_t)cursor_u32(in);

	out->tid = MAX(tid, ID_UNKNOWN);
	out->pid = MAX(pid, ID_UNKNOWN);
}

/* Hardware counters may lie between the header and the payload. */
static void read_kernel_header(struct cursor *in, enum header_type type, uint16_t version, struct etl_record *out)
{
	cursor_u16(in);
	out->key.id = cursor_u16(in);
	out->key.version = version & UINT8_MAX;
	if (type <= HEADER_COMPACT_64)
		read_thread(in, out);
	out->ticks = etl_ticks_read(in);
	cursor_take(in, type <= HEADER_SYSTEM_64 ? CPU_TIME_SIZE : 0);
	cursor_take_array(
		in, !!(version & VERSION_HAS_PEBS_INDEX) + (version >> VERSION_COUNTERS_SHIFT & VERSION_COUNTERS_MASK),
		sizeof(uint64_t));
}

static void read_origin(struct cursor *in, struct etl_record *out)
{
	read_thread(in, out);
	out->ticks = etl_ticks_read(in);
	cursor_read(in, out->key.provider, GUID_SIZE);
}

static void read_classic_header(struct cursor *in, bool is_instance, struct etl_record *out)
{
	out->key.family = FAMILY_CLASSIC;
	out->key.id = cursor_u16(in) & UINT8_MAX;
	out->key.version = cursor_u16(in);
	read_origin(in, out);
	cursor_take(in, CPU_TIME_SIZE + (is_instance ? INSTANCE_SIZE : 0));
}

static void read_extended_data(struct cursor *in, struct etl_record *out)
{
	struct {
		uint16_t size, type, has_next, data_size;
	} item = {.has_next = 1};

	while (item.has_next & 1 && cursor_read(in, &item, sizeof(item))) {
		struct cursor data = cursor_split(in, item.data_size);

		cursor_take(in, MIN(ALIGN_8(item.data_size) - item.data_size, in->left));
		if (item.type == ITEM_DESCRIPTION) {
			out->description = cursor_rest(&data);
		} else if (item.type == ITEM_PROVIDER_TRAITS) {
			out->provider_traits = cursor_rest(&data);
		} else if (item.type == ITEM_STACK_32 || item.type == ITEM_STACK_64 || item.type == ITEM_STACK_KEY_32 ||
			   item.type == ITEM_STACK_KEY_64) {
			cursor_u64(&data);
			out->stack = cursor_rest(&data);
			out->stack_pointer_size = item.type == ITEM_STACK_32 || item.type == ITEM_STACK_KEY_32 ? 4 : 8;
			out->has_stack_key = item.type >= ITEM_STACK_KEY_32;
		}
	}
}

static void read_event_header(struct cursor *in, struct etl_record *out)
{
	uint16_t flags = cursor_u32(in);
	struct {
		uint16_t id;
		uint8_t version, channel, level, opcode;
		uint16_t task;
		uint64_t keywords, cpu_time;
		uint8_t activity[GUID_SIZE];
	} event;

	read_origin(in, out);
	cursor_read(in, &event, sizeof(event));
	out->key.family = flags & EVENT_IS_CLASSIC ? FAMILY_CLASSIC : FAMILY_MANIFEST;
	out->key.id = flags & EVENT_IS_CLASSIC ? event.opcode : event.id;
	out->key.version = event.version;
	if (flags & (EVENT_IS_32_BIT | EVENT_IS_64_BIT))
		out->key.pointer_size = flags & EVENT_IS_32_BIT ? 4 : 8;
	if (flags & EVENT_IS_EXTENDED)
		read_extended_data(in, out);
}

static void read_message_header(struct cursor *in, struct etl_record *out)
{
	out->key.family = FAMILY_MESSAGE;
	out->key.id = cursor_u16(in);
	uint16_t options = cursor_u16(in);

	out->key.pointer_size = options & MESSAGE_32_BIT ? 4 : 8;
	cursor_take(in, options & MESSAGE_SEQUENCE ? sizeof(uint32_t) : 0);
	if (options & (MESSAGE_COMPONENT | MESSAGE_GUID))
		cursor_read(in, out->key.provider, options & MESSAGE_COMPONENT ? sizeof(uint32_t) : GUID_SIZE);
	if (options & MESSAGE_TIME)
		out->ticks = etl_ticks_read(in);
	if (options & MESSAGE_THREAD)
		read_thread(in, out);
}

static bool is_kernel_header(enum header_type type)
{
	return (type >= HEADER_SYSTEM_32 && type <= HEADER_COMPACT_64) || type == HEADER_BRIEF_32 ||
	       type == HEADER_BRIEF_64;
}

static bool read_header(struct cursor *in, uint32_t marker, struct etl_record *out)
{
	const uint32_t narrow_types = 1 << HEADER_SYSTEM_32 | 1 << HEADER_COMPACT_32 | 1 << HEADER_CLASSIC_32 |
				      1 << HEADER_INSTANCE_32 | 1 << HEADER_BRIEF_32 | 1 << HEADER_EVENT_32;
	enum header_type type = marker >> 16 & UINT8_MAX;

	*out = (struct etl_record){
		.key.pointer_size = narrow_types >> type % 32 & 1 ? 4 : 8, .pid = ID_UNKNOWN, .tid = ID_UNKNOWN};
	cursor_u32(in);
	if (marker >> 24 == MARKER_MESSAGE)
		read_message_header(in, out);
	else if (marker >> 24 != MARKER_EVENT)
		return false;
	else if (is_kernel_header(type))
		read_kernel_header(in, type, marker, out);
	else if (type == HEADER_EVENT_32 || type == HEADER_EVENT_64 || type == HEADER_ERROR)
		read_event_header(in, out);
	else if (type == HEADER_CLASSIC_32 || type == HEADER_CLASSIC_64 || type == HEADER_INSTANCE_32 ||
		 type == HEADER_INSTANCE_64)
		read_classic_header(in, type == HEADER_INSTANCE_32 || type == HEADER_INSTANCE_64, out);
	else
		in->overrun = true;
	return !in->overrun;
}

bool etl_record_next(struct cursor *in, struct etl_record *out)
{
	struct cursor start = *in, rest = *in;
	uint32_t marker = cursor_u32(&start);
	bool has_size_behind = marker >> 24 == MARKER_EVENT && is_kernel_header(marker >> 16 & UINT8_MAX);
	uint16_t size = has_size_behind ? cursor_u16(&start) : marker;
	struct cursor record = cursor_split(&rest, size);

	if (marker == PADDING_MARKER)
		cursor_take(in, in->left);
	if (!read_header(&record, marker, out))
		return false;
	out->payload = cursor_rest(&record);
	cursor_take(in, MIN(ALIGN_8(size), in->left));
	return true;
}

void etl_record_write(byte_vector *out, uint16_t id, uint16_t version, int64_t ticks, struct bytes payload)
{
	uint16_t start[] = {version, MARKER_EVENT << 8 | HEADER_BRIEF_64, BRIEF_HEADER_SIZE + payload.size, id};

	byte_vector_append(out, start, sizeof(start));
	byte_vector_append(out, &ticks, sizeof(ticks));
	byte_vector_append(out, payload.data, payload.size);
	byte_vector_append(out, &(uint64_t){0}, ALIGN_8(payload.size) - payload.size);
}
