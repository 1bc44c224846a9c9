#include "capture/tracer/open_records.h"

#include "base/intern.h"

#include <bpf/libbpf.h>

/* Past this, the oldest records go on without their endings. Calls that an exception has left never get one. */
enum { HELD_SIZE_MAX = 8 << 20 };

struct held_record {
	struct ending_key key;
	struct event_record *record;
};

struct pending_ending {
	struct ending ending;	 /* the last */
	uint64_t known_until_ns; /* the operation has lasted until then; or 0 */
	bool is_used;
};

typedef MAP(struct pending_ending) ending_map;

struct open_records {
	struct ring_buffer *buffer;
	const struct filter *filter;
	ending_map endings;		 /* by their keys */
	VECTOR(struct held_record) held; /* oldest first */
	size_t held_size;
	uint64_t filtered_count;
};

static int note_ending(void *context, void *data, size_t size)
{
	const struct ending *ending = data;
	struct pending_ending *slot = map_slot(&((struct open_records *)context)->endings, ending->key);

	slot->ending = *ending;
	if (ending->kind != ENDING_ABANDONED)
		slot->known_until_ns = ending->time_ns;
	return 0;
}

struct open_records *open_records_new(int endings_fd, const struct filter *filter)
{
	AUTO_FREE struct open_records *records = NEW(struct open_records);

	records->filter = filter;
	records->buffer = ring_buffer__new(endings_fd, note_ending, records, NULL);
	return records->buffer ? TAKE(records) : NULL;
}

static uint64_t *duration_of(struct event_record *record)
{
	return (uint64_t *)((uint8_t *)(record + 1) + record->payload_size) - 1;
}

/* Says whether the record is complete. */
static bool apply_ending(struct open_records *records, const struct held_record *held)
{
	struct pending_ending *found = map_find(&records->endings, held->key);
	struct event_record *record = held->record;
	uint64_t *null_fields = (uint64_t *)(record + 1), *duration_ns = duration_of(record);

	if (!found)
		return false;
	const struct ending *ending = &found->ending;

	found->is_used = true;
	if (found->known_until_ns) {
		*duration_ns = found->known_until_ns - record->time_ns;
		*null_fields &= ~(uint64_t)(OPERATION_IS_UNTIMED | OPERATION_IS_CLIPPED | ending->known_fields);
		*null_fields |= ending->kind == ENDING_WHOLE ? 0 : OPERATION_IS_CLIPPED;
	}
	memcpy(duration_ns - ending->value_count, ending->values, ending->value_count * sizeof(*ending->values));
	return ending->kind != ENDING_SO_FAR;
}

static void let_go(struct open_records *records, struct event_record *record, struct record_sink sink)
{
	if (filter_takes_record(records->filter, record, (const char *)record + event_record_comm_offset(record)))
		sink.take(sink.context, record);
	else
		records->filtered_count++;
	records->held_size -= record->size;
	free(record);
}

static void let_go_of_oldest(struct open_records *records, size_t size_left, struct record_sink sink)
{
	size_t count = 0;

	while (records->held_size > size_left)
		let_go(records, records->held.items[count++].record, sink);
	records->held.count -= count;
	if (count)
		memmove(records->held.items, records->held.items + count, vector_bytes(&records->held).size);
}

void open_records_take_endings(struct open_records *records, struct record_sink sink)
{
	size_t kept = 0;

	if (ring_buffer__consume(records->buffer) <= 0)
		return;
	vector_for_each(held, &records->held) {
		if (apply_ending(records, held))
			let_go(records, held->record, sink);
		else
			records->held.items[kept++] = *held;
	}
	records->held.count = kept;
}

void open_records_add(struct open_records *records, const struct event_record *record, struct record_sink sink)
{
	struct held_record held = {.record = memory_copy(record, record->size)};

	held.key = (struct ending_key){*duration_of(held.record), record->event};
	held.record->flags &= ~RECORD_AWAITS_ENDING;
	*duration_of(held.record) = 0;
	records->held_size += record->size;
	if (apply_ending(records, &held))
		let_go(records, held.record, sink);
	else
		vector_push(&records->held, held);
	if (records->held_size > HELD_SIZE_MAX)
		let_go_of_oldest(records, HELD_SIZE_MAX / 2, sink);
}

void open_records_advance(struct open_records *records, uint64_t watermark_ns, struct record_sink sink)
{
	ending_map kept = {0};

	/* The record of an ending from before the watermark has been read, or never will be. */
	vector_for_each(pending, &records->endings)
		if (!pending->is_used && pending->ending.time_ns >= watermark_ns)
			*map_slot(&kept, pending->ending.key) = *pending;
	map_free(&records->endings);
	records->endings = kept;
	if (watermark_ns == UINT64_MAX)
		let_go_of_oldest(records, 0, sink);
}

uint64_t open_records_count_filtered(const struct open_records *records)
{
	return records->filtered_count;
}

void open_records_free(struct open_records *records)
{
	if (!records)
		return;
	ring_buffer__free(records->buffer);
	map_free(&records->endings);
	vector_for_each(held, &records->held)
		free(held->record);
	vector_free(&records->held);
	free(records);
}
