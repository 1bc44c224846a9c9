#include "convert/import/perfetto/sequence.h"

enum { ENTRY_ID = 1, ENTRY_TEXT = 2 };
enum { DEFAULT_TRACK_EVENT = 11, DEFAULT_SAMPLE = 12, DEFAULT_CLOCK = 58 };
enum { DEFAULT_TRACK = 11, DEFAULT_COUNTER_TRACKS = 31, DEFAULT_REAL_COUNTER_TRACKS = 45, DEFAULT_TIMEBASE = 1 };

static struct interned *entry_of(struct sequence *sequence, enum interned_kind kind, uint64_t id)
{
	uint64_t key[] = {kind, id};

	return map_slot(&sequence->entries, key);
}

void sequence_read_interned(struct sequence *sequence, struct bytes data)
{
	for (struct wire_field field = wire_begin(data); wire_next(&field);)
		*entry_of(sequence, field.number, wire_number(field.bytes, ENTRY_ID)) =
			(struct interned){intern(&sequence->messages, field.bytes.data, field.bytes.size)};
}

void sequence_read_defaults(struct sequence *sequence, struct bytes defaults)
{
	struct bytes events = wire_bytes(defaults, DEFAULT_TRACK_EVENT);
	struct wire_field samples = wire_find(defaults, DEFAULT_SAMPLE);
	struct bytes timebase = wire_bytes(samples.bytes, DEFAULT_TIMEBASE);

	sequence->clock = wire_number(defaults, DEFAULT_CLOCK);
	sequence->has_track = wire_find(events, DEFAULT_TRACK).number;
	sequence->track = wire_number(events, DEFAULT_TRACK);
	wire_list_numbers(&sequence->counter_tracks, events, DEFAULT_COUNTER_TRACKS, WIRE_VARINT);
	wire_list_numbers(&sequence->real_counter_tracks, events, DEFAULT_REAL_COUNTER_TRACKS, WIRE_VARINT);
	sequence->timebase.count = 0;
	byte_vector_append(&sequence->timebase, timebase.data, timebase.size);
}

struct interned *sequence_find(struct sequence *sequence, enum interned_kind kind, uint64_t id)
{
	uint64_t key[] = {kind, id};
	struct interned *entry = map_find(&sequence->entries, key);

	sequence->missing_count += !entry && id;
	return entry;
}

struct bytes sequence_message(struct sequence *sequence, enum interned_kind kind, uint64_t id)
{
	const struct interned *entry = sequence_find(sequence, kind, id);

	if (!entry || sequence->fetched_size > SEQUENCE_FETCHED_MAX)
		return (struct bytes){0};
	sequence->fetched_size += sequence->messages.keys.items[entry->message].size;
	return sequence->messages.keys.items[entry->message];
}

struct bytes sequence_text(struct sequence *sequence, enum interned_kind kind, uint64_t id)
{
	return wire_bytes(sequence_message(sequence, kind, id), ENTRY_TEXT);
}

uint32_t sequence_string(struct sequence *sequence, struct pool *pool, enum interned_kind kind, uint64_t id)
{
	struct interned *entry = sequence_find(sequence, kind, id);

	if (entry && !entry->result)
		entry->result = pool_add_bytes(pool, sequence_text(sequence, kind, id));
	return entry ? entry->result : 0;
}

uint64_t *sequence_sum(struct sequence *sequence, enum interned_kind kind, uint64_t id)
{
	return &entry_of(sequence, kind, id)->result;
}

void sequence_clear(struct sequence *sequence)
{
	intern_table_free(&sequence->messages);
	map_free(&sequence->entries);
	vector_free(&sequence->counter_tracks);
	vector_free(&sequence->real_counter_tracks);
	vector_free(&sequence->timebase);
	sequence->is_broken = sequence->has_track = false;
	sequence->clock = 0;
}
