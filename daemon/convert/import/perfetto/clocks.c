#include "convert/import/perfetto/clocks.h"

#include "convert/import/perfetto/wire.h"
#include "convert/source/recording.h"

enum { SNAPSHOT_CLOCK = 1, SNAPSHOT_MAIN_CLOCK = 2 };
enum { READING_ID = 1, READING_TIME, READING_IS_INCREMENTAL, READING_UNIT_NS };
enum { SEQUENCE_CLOCK_FIRST = 64, SEQUENCE_CLOCK_LAST = 127 };

struct clock {
	uint64_t unit_ns, last;
	bool is_incremental;
	clock_pieces pieces; /* from its own time to the main clock's */
};

static uint64_t key_of(uint32_t sequence, uint32_t id)
{
	return id >= SEQUENCE_CLOCK_FIRST && id <= SEQUENCE_CLOCK_LAST ? (uint64_t)sequence << 32 | id : id;
}

static struct clock *find(const struct clocks *clocks, uint32_t sequence, uint32_t id)
{
	uint64_t key = key_of(sequence, id);

	return map_find(&clocks->clocks, key);
}

static int64_t nanoseconds_of(uint64_t time, uint64_t unit_ns)
{
	return recording_clamp_time(__builtin_mul_overflow(time, unit_ns ?: 1, &time) ? UINT64_MAX : time);
}

static int64_t reading_ns(struct bytes reading)
{
	return nanoseconds_of(wire_number(reading, READING_TIME), wire_number(reading, READING_UNIT_NS));
}

static int64_t to_main(const struct clock *clock, int64_t time_ns)
{
	size_t count = vector_count_up_to(&clock->pieces, start_ns, time_ns);

	return MIN(MAX(time_ns + clock->pieces.items[count - (count > 0)].offset_ns, 0), RECORDING_TIME_MAX_NS);
}

/* What the main clock read at the snapshot: by its own reading, by a clock that is related to it, or else by the one
 * that is most like it. */
static int64_t main_time_of(const struct clocks *clocks, uint32_t sequence, struct bytes snapshot)
{
	int64_t time_ns = 0;
	int best = 0;

	for (struct wire_field field = wire_begin(snapshot); wire_next_of(&field, SNAPSHOT_CLOCK);) {
		uint32_t id = wire_number(field.bytes, READING_ID);
		const struct clock *known =
			id < SEQUENCE_CLOCK_FIRST || id > SEQUENCE_CLOCK_LAST ? find(clocks, 0, id) : NULL;
		int rank = id >= CLOCK_ID_MONOTONIC && id <= CLOCK_ID_BOOTTIME ? 2 : 1;

		if (id == clocks->main_id || known)
			rank = id == clocks->main_id ? 4 : 3;
		if (rank <= best)
			continue;
		time_ns = rank == 3 ? to_main(known, reading_ns(field.bytes)) : reading_ns(field.bytes);
		best = rank;
	}
	return time_ns;
}

void clocks_read_snapshot(struct clocks *clocks, uint32_t sequence, struct bytes snapshot)
{
	clocks->main_id = clocks->main_id ?: wire_number(snapshot, SNAPSHOT_MAIN_CLOCK) ?: CLOCK_ID_BOOTTIME;
	int64_t main_ns = main_time_of(clocks, sequence, snapshot);

	for (struct wire_field field = wire_begin(snapshot); wire_next_of(&field, SNAPSHOT_CLOCK);) {
		uint64_t key = key_of(sequence, wire_number(field.bytes, READING_ID));
		struct clock *clock = map_slot(&clocks->clocks, key);
		struct clock_piece piece = {reading_ns(field.bytes), main_ns - reading_ns(field.bytes)};

		clock->unit_ns = wire_number(field.bytes, READING_UNIT_NS);
		clock->last = wire_number(field.bytes, READING_TIME);
		clock->is_incremental = wire_number(field.bytes, READING_IS_INCREMENTAL);
		/* It was set back. */
		while (clock->pieces.count && clock->pieces.items[clock->pieces.count - 1].start_ns >= piece.start_ns)
			clock->pieces.count--;
		if (!clock->pieces.count || clock->pieces.items[clock->pieces.count - 1].offset_ns != piece.offset_ns)
			vector_push(&clock->pieces, piece);
	}
}

int64_t clocks_convert(struct clocks *clocks, uint32_t sequence, uint32_t id, uint64_t time)
{
	id = id ?: clocks->main_id;
	struct clock *clock = id == clocks->main_id ? NULL : find(clocks, sequence, id);

	if (!clock) {
		clocks->unrelated_count += clocks->main_id && id != clocks->main_id;
		return recording_clamp_time(time);
	}
	if (clock->is_incremental)
		time = clock->last += time;
	return to_main(clock, nanoseconds_of(time, clock->unit_ns));
}

int64_t clocks_wall_offset_ns(const struct clocks *clocks)
{
	const struct clock *wall = find(clocks, 0, CLOCK_ID_REALTIME);

	return wall ? -wall->pieces.items[0].offset_ns : 0;
}

void clocks_free(struct clocks *clocks)
{
	vector_for_each(clock, &clocks->clocks)
		vector_free(&clock->pieces);
	map_free(&clocks->clocks);
}
