#include "convert/import/perfetto/kernel/compact.h"

#include "convert/import/perfetto/kernel/ftrace_kinds.h"

enum {
	SWITCH_TIME = 1,
	SWITCH_STATE,
	SWITCH_TID,
	SWITCH_PRIORITY,
	NAMES,
	SWITCH_NAME,
	WAKING_TIME,
	WAKING_TID,
	WAKING_CPU,
	WAKING_PRIORITY,
	WAKING_NAME,
	WAKING_FLAGS, /* older traces lack it */
};

static void read_columns(struct compact *compact, struct bytes data)
{
	compact->names.count = 0;
	for (size_t index = 0; index < COMPACT_COLUMNS; index++)
		compact->columns[index].count = 0;
	for (struct wire_field field = wire_begin(data); wire_next(&field);) {
		if (field.number == NAMES)
			vector_push(&compact->names, field.bytes);
		else if (field.number < COMPACT_COLUMNS)
			wire_add_numbers(&compact->columns[field.number], &field, WIRE_VARINT);
	}
}

/* Of the rows that have all their columns. Turns the first, of differences, into times. */
static size_t count_rows(struct compact *compact, uint32_t first, uint32_t last, uint64_t *broken_count)
{
	size_t least = SIZE_MAX, most = 0;
	uint64_t *times = compact->columns[first].items;

	for (uint32_t column = first; column <= last; column++) {
		least = column == NAMES ? least : MIN(least, compact->columns[column].count);
		most = MAX(most, compact->columns[column].count);
	}
	for (size_t row = 1; row < least; row++)
		times[row] += times[row - 1];
	*broken_count += most - least;
	return least;
}

static struct bytes name_at(const struct compact *compact, uint32_t column, size_t row)
{
	uint64_t index = compact->columns[column].items[row];

	return index < compact->names.count ? compact->names.items[index] : (struct bytes){0};
}

static void write_switch(struct compact *compact, struct running *running, size_t row)
{
	byte_vector *out = &compact->message;
	struct bytes name = name_at(compact, SWITCH_NAME, row);

	if (running->is_known) {
		wire_append_bytes(out, 1, (struct bytes){running->name, running->name_size});
		wire_append_number(out, 2, running->tid);
		wire_append_number(out, 3, running->priority);
	}
	*running =
		(struct running){true, compact->columns[SWITCH_TID].items[row],
				 compact->columns[SWITCH_PRIORITY].items[row], MIN(name.size, sizeof(running->name))};
	cursor_read(&(struct cursor){name.data, name.size}, running->name, running->name_size);
	wire_append_number(out, 4, compact->columns[SWITCH_STATE].items[row]);
	wire_append_bytes(out, 5, name);
	wire_append_number(out, 6, running->tid);
	wire_append_number(out, 7, running->priority);
}

static void write_waking(struct compact *compact, size_t row)
{
	byte_vector *out = &compact->message;

	wire_append_bytes(out, 1, name_at(compact, WAKING_NAME, row));
	wire_append_number(out, 2, compact->columns[WAKING_TID].items[row]);
	wire_append_number(out, 3, compact->columns[WAKING_PRIORITY].items[row]);
	wire_append_number(out, 5, compact->columns[WAKING_CPU].items[row]);
}

uint64_t compact_read(struct compact *compact, int32_t cpu, struct bytes data, compact_receiver *receive, void *context)
{
	struct running *running = map_slot(&compact->running, cpu);
	uint64_t broken_count = !wire_is_whole(data);

	read_columns(compact, data);
	size_t switch_count = count_rows(compact, SWITCH_TIME, SWITCH_NAME, &broken_count),
	       waking_count = count_rows(compact, WAKING_TIME, WAKING_NAME, &broken_count);
	const uint64_t *switch_times = compact->columns[SWITCH_TIME].items,
		       *waking_times = compact->columns[WAKING_TIME].items;

	for (size_t switches = 0, wakings = 0; switches < switch_count || wakings < waking_count;) {
		bool is_waking = switches == switch_count ||
				 (wakings < waking_count && waking_times[wakings] <= switch_times[switches]);
		int32_t tid = running->is_known ? MAX((int32_t)running->tid, -1) : -1;
		const number_vector *all_flags = &compact->columns[WAKING_FLAGS];
		uint64_t flags = is_waking && wakings < all_flags->count ? all_flags->items[wakings] : 0;

		compact->message.count = 0;
		if (is_waking)
			write_waking(compact, wakings);
		else
			write_switch(compact, running, switches);
		receive(context, is_waking ? waking_times[wakings++] : switch_times[switches++], tid,
			is_waking ? FTRACE_WAKING : FTRACE_SWITCH, vector_bytes(&compact->message), flags);
	}
	return broken_count;
}

uint64_t compact_first_time(struct bytes data)
{
	struct cursor times = cursor_over(wire_bytes(data, SWITCH_TIME));

	return cursor_varint(&times);
}

void compact_free(struct compact *compact)
{
	map_free(&compact->running);
	for (size_t index = 0; index < COMPACT_COLUMNS; index++)
		vector_free(&compact->columns[index]);
	vector_free(&compact->names);
	vector_free(&compact->message);
}
