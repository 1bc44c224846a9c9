#include "convert/import/spool/event_chunks.h"

#include "spool/repeats.h"

enum {
	/* The daemon's chunks have about 1 MiB. Far larger ones are not held in memory before their turn. */
	AHEAD_SIZE_MAX = 8 << 20,
	STORED_STACKS = 1024,
	STACK_FLAGS = RECORD_HAS_REGISTERS | RECORD_STACK_CUT | RECORD_STACK_SHED | RECORD_STACK_REDUCED |
		      RECORD_HAS_RUNTIME_FRAMES,
};

struct slot {
	struct chunk chunk;
	int64_t clock_origin_ns;
	ZSTD_DCtx *decompressor;
	struct sorter_batch *batch;
};

/* A stack in the chunk that later records may refer to, and how they read it. */
struct stored_stack {
	struct bytes bytes;
	uint64_t layout;
	struct fingerprint fingerprint;
};

struct sorter_batch *records_list(uint8_t *data, size_t size, int64_t clock_origin_ns)
{
	struct sorter_batch *batch = NEW(struct sorter_batch);
	struct cursor in = cursor_over((struct bytes){data, size});

	batch->data = data;
	for (struct bytes record; chunk_next_record(&in, &record);)
		vector_push(&batch->items,
			    {(int64_t)(chunk_record_time(record) - clock_origin_ns), record.data - data});
	if (in.overrun)
		sorter_batch_free(TAKE(batch));
	return batch;
}

/* A copy that was not reduced has the values of variables, and so hardly ever repeats. It gets none. */
static struct fingerprint take_fingerprint(const uint8_t *chunk, uint32_t offset, struct stored_stack *stored_stacks)
{
	const struct event_record *record = (const struct event_record *)(chunk + offset);
	struct bytes user;

	if (!repeats_find_stack(chunk, (struct bytes){chunk + offset, record->size}, &user) ||
	    (record->flags & (RECORD_HAS_REGISTERS | RECORD_STACK_REDUCED)) == RECORD_HAS_REGISTERS)
		return (struct fingerprint){0};
	uint64_t layout = (uint64_t)(record->flags & STACK_FLAGS) << 32 | (uint32_t)record->kernel_frame_count << 16 |
			  record->user_frame_count;
	struct stored_stack *stored =
		&stored_stacks[((user.data - chunk) * 0x9e3779b97f4a7c15ULL >> 40) % STORED_STACKS];

	if (stored->bytes.data != user.data || stored->bytes.size != user.size || stored->layout != layout)
		*stored = (struct stored_stack){.bytes = user,
						.layout = layout,
						.fingerprint = fingerprint_extend((struct fingerprint){layout}, user)};
	/* The kernel's frames and the runtime's are in each record. */
	size_t start = event_record_runtime_offset(record) - record->kernel_frame_count * sizeof(uint64_t);
	struct bytes own = {chunk + offset + start, event_record_head_size(record) - start};

	return own.size ? fingerprint_extend(stored->fingerprint, own) : stored->fingerprint;
}

static void decode(struct slot *slot)
{
	struct stored_stack stored_stacks[STORED_STACKS] = {0};
	uint8_t *raw = NULL;

	slot->decompressor = slot->decompressor ?: ZSTD_createDCtx();
	error_free(chunk_decode(&slot->chunk, slot->decompressor, &raw));
	struct sorter_batch *batch = raw ? records_list(raw, slot->chunk.header.raw_size, slot->clock_origin_ns) : NULL;

	if (!batch)
		return;
	struct fingerprint *fingerprints = memory_resize(NULL, batch->items.count, sizeof(*fingerprints));

	for (size_t index = 0; index < batch->items.count; index++)
		fingerprints[index] = take_fingerprint(raw, batch->items.items[index].offset, stored_stacks);
	batch->details = fingerprints;
	slot->batch = batch;
}

static bool is_large(const struct slot *slot)
{
	return (uint64_t)slot->chunk.header.raw_size + slot->chunk.header.times_size > AHEAD_SIZE_MAX;
}

static void prepare(void *slot)
{
	if (!is_large(slot))
		decode(slot);
}

static bool fill(void *context, void *place)
{
	struct event_chunks *chunks = context;
	const struct survey *survey = chunks->survey;
	struct slot *slot = place;

	for (;;) {
		while (!segment_next_chunk(&chunks->reader, &slot->chunk)) {
			if (chunks->opened_count == survey->segments.count)
				return false;
			chunks->reader =
				segment_reader_over(survey->segments.items[chunks->opened_count++].listed->content);
		}
		const struct surveyed_segment *segment = &survey->segments.items[chunks->opened_count - 1];
		const struct chunk_header *header = &slot->chunk.header;

		if (header->kind != CHUNK_EVENTS ||
		    !summary_chunk_touches(&segment->listed->summary, header, &survey->reach) ||
		    !chunks->is_needed(chunks->context, segment, header, chunks->count++))
			continue;
		slot->clock_origin_ns = json_get_integer(survey->runs.items[segment->run].opening, "origin_ns");
		return true;
	}
}

static void free_slot(void *place)
{
	struct slot *slot = place;

	ZSTD_freeDCtx(slot->decompressor);
	sorter_batch_free(slot->batch);
}

struct sorter_batch *event_chunks_next(struct event_chunks *chunks)
{
	static const struct read_ahead_methods methods = {
		.slot_size = sizeof(struct slot), .fill = fill, .prepare = prepare, .free = free_slot};

	chunks->ahead.methods = &methods;
	chunks->ahead.context = chunks;
	struct slot *slot = read_ahead_next(&chunks->ahead);

	if (slot && is_large(slot))
		decode(slot);
	return slot ? TAKE(slot->batch) : NULL;
}

void event_chunks_free(struct event_chunks *chunks)
{
	read_ahead_free(&chunks->ahead);
}
