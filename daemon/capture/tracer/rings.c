#include "capture/tracer/rings.h"

#include "base/clock.h"
#include "capture/reader_threads.h"
#include "spool/segment.h"

#include <sys/param.h>

enum {
	/* For less than this in a ring, it is not worth waking another thread. */
	BACKLOG_SIZE_MIN = 64 * 1024,
	REDUCED_SIZE_MAX = 128 * 1024,
};

struct ring_state {
	struct ring *ring;
	uint64_t watermark_ns;
	byte_vector reduced; /* records that have left the ring, and wait for the drain thread */
	/* The last record that was reduced, and the position behind it in the ring. The next may repeat its stack. */
	byte_vector last_reduced;
	uint64_t last_reduced_end;
};

struct rings {
	VECTOR(struct ring_state) states;
	size_t size;
	bool reduces;
	bool repeats_stacks;		 /* the exit of a system call may have the stack of its enter */
	VECTOR(struct reducer) reducers; /* one for each thread */
	struct reader_threads *threads;	 /* NULL if the drain thread reads alone */
	struct open_records *open_records;
	/* Of the round of reading that is going on. */
	struct processes *processes;
	uint64_t before_ns;
	size_t next_ring;
};

static const struct event_record *record_at(const struct rings *rings, const struct ring *ring, uint64_t position)
{
	return (const struct event_record *)(ring->data + RING_SCRATCH_SIZE + (position & (rings->size - 1)));
}

static uint64_t load_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
}

static void add_to_spool(void *processes, const struct event_record *record)
{
	processes_spool_record(processes, record);
}

static void spool_record(struct rings *rings, const struct event_record *record)
{
	if (record->flags & RECORD_AWAITS_ENDING)
		open_records_add(rings->open_records, record, (struct record_sink){add_to_spool, rings->processes});
	else
		processes_spool_record(rings->processes, record);
}

static void spool_reduced(struct rings *rings, struct ring_state *state)
{
	struct cursor in = cursor_over((struct bytes){state->reduced.items, state->reduced.count});

	for (struct bytes record; chunk_next_record(&in, &record);)
		spool_record(rings, (const struct event_record *)record.data);
	state->reduced.count = 0;
}

static void append_reduced(const struct rings *rings, struct ring_state *state, struct reducer *reducer,
			   uint64_t position, struct process_code code)
{
	const struct event_record *record = record_at(rings, state->ring, position);
	size_t start = state->reduced.count;

	reducer_append(reducer, record, code, &state->reduced);
	if (!rings->repeats_stacks)
		return;
	state->last_reduced.count = 0;
	byte_vector_append(&state->last_reduced, state->reduced.items + start, state->reduced.count - start);
	state->last_reduced_end = position + record->size;
}

/* Appends a record with the stack of the one before it. If that one was dropped, this one counts as shed. */
static void append_with_last_stack(struct ring_state *state, const struct event_record *record, uint64_t position)
{
	const struct event_record *last = (const struct event_record *)state->last_reduced.items;
	bool has_last = last && state->last_reduced_end == position;
	const struct event_record *source = has_last ? last : record;
	size_t head_size = event_record_head_size(record), stack_size = source->size - event_record_head_size(source);
	struct event_record *whole = memcpy(vector_extend(&state->reduced, head_size + stack_size), record, head_size);

	memcpy((uint8_t *)whole + head_size, (const uint8_t *)source + source->size - stack_size, stack_size);
	whole->size = head_size + stack_size;
	whole->user_frame_count = source->user_frame_count;
	whole->flags &= ~RECORD_STACK_REPEATED;
	whole->flags |= has_last ? last->flags & (RECORD_HAS_REGISTERS | RECORD_STACK_REDUCED | RECORD_STACK_CUT)
				 : RECORD_STACK_SHED | RECORD_STACK_CUT;
}

/* Without a writer it changes nothing that another thread may read. It then fails for a record whose process has yet to
 * be read from /proc. */
static bool take_record(struct rings *rings, struct ring_state *state, struct reducer *reducer, uint64_t position,
			struct spool_writer *writer)
{
	const struct event_record *record = record_at(rings, state->ring, position);
	bool is_of_target = record->pid > 0 && !(record->flags & RECORD_FOREIGN);

	if (writer && is_of_target)
		processes_require(rings->processes, record->pid);
	struct process_code code = processes_code(rings->processes, record->pid, record->time_ns);

	if (is_of_target && (!code.mappings || code.is_withheld))
		return code.mappings;
	if (rings->reduces && record->flags & RECORD_HAS_REGISTERS)
		append_reduced(rings, state, reducer, position, code);
	else if (record->flags & RECORD_STACK_REPEATED)
		append_with_last_stack(state, record, position);
	else if (writer)
		spool_record(rings, record);
	else
		byte_vector_append(&state->reduced, record, record->size);
	if (writer)
		spool_reduced(rings, state);
	return true;
}

static void read_ring(struct rings *rings, struct ring_state *state, struct reducer *reducer,
		      struct spool_writer *writer)
{
	struct ring *ring = state->ring;
	uint64_t head = load_head(ring), tail = ring->tail, released = tail;
	/* A record that is being written may have any time since the one before it. */
	bool is_complete = !(head & RING_BUSY);

	while (tail < (head & ~(uint64_t)RING_BUSY)) {
		const struct event_record *record = record_at(rings, ring, tail);

		if (record->time_ns >= rings->before_ns || state->reduced.count >= REDUCED_SIZE_MAX ||
		    !take_record(rings, state, reducer, tail, writer)) {
			is_complete = record->time_ns >= rings->before_ns;
			break;
		}
		state->watermark_ns = MAX(state->watermark_ns, record->time_ns);
		tail += record->size;
		/* Seldom, since each store takes the cache line from the writer. */
		if (tail - released >= rings->size / 16)
			__atomic_store_n(&ring->tail, released = tail, __ATOMIC_RELEASE);
	}
	if (tail != released)
		__atomic_store_n(&ring->tail, tail, __ATOMIC_RELEASE);
	if (is_complete)
		state->watermark_ns = rings->before_ns;
}

static void reduce_some_rings(void *context, size_t thread)
{
	struct rings *rings = context;

	for (size_t index; (index = __atomic_fetch_add(&rings->next_ring, 1, __ATOMIC_RELAXED)) < rings->states.count;)
		read_ring(rings, &rings->states.items[index], &rings->reducers.items[thread], NULL);
}

struct rings *rings_new(uint8_t *memory, size_t count, size_t stride, const struct tracer_settings *settings,
			struct open_records *open_records)
{
	struct rings *rings = NEW(struct rings);

	rings->open_records = open_records;
	rings->size = settings->ring_size;
	rings->reduces = settings->stacks == STACKS_AUTO;
	rings->repeats_stacks = settings->pairs_calls;
	for (size_t index = 0; index < count; index++)
		vector_push(&rings->states, {.ring = (struct ring *)(memory + index * stride)});
	vector_slot(&rings->reducers, rings->reduces ? reader_threads_wanted() - 1 : 0);
	if (rings->reducers.count > 1)
		rings->threads = reader_threads_new(rings->reducers.count, reduce_some_rings, rings);
	return rings;
}

static bool has_work_for_threads(const struct rings *rings)
{
	size_t busy_count = 0;

	vector_for_each(state, &rings->states)
		busy_count += state->watermark_ns < rings->before_ns &&
			      load_head(state->ring) - state->ring->tail >= BACKLOG_SIZE_MIN;
	return busy_count > 1;
}

static void drain_with_threads(struct rings *rings)
{
	for (bool has_advanced = true; has_advanced && has_work_for_threads(rings);) {
		rings->next_ring = 0;
		reader_threads_run(rings->threads);
		has_advanced = false;
		vector_for_each(state, &rings->states) {
			has_advanced |= state->reduced.count > 0;
			spool_reduced(rings, state);
		}
	}
}

uint64_t rings_drain(struct rings *rings, uint64_t before_ns, struct processes *processes, struct spool_writer *writer)
{
	struct record_sink sink = {add_to_spool, processes};
	uint64_t watermark_ns = before_ns;

	open_records_take_endings(rings->open_records, sink);
	rings->processes = processes;
	rings->before_ns = before_ns;
	vector_for_each(reducer, &rings->reducers)
		reducer_forget(reducer);
	if (rings->threads)
		drain_with_threads(rings);
	vector_for_each(state, &rings->states) {
		read_ring(rings, state, rings->reducers.items, writer);
		watermark_ns = MIN(watermark_ns, state->watermark_ns);
	}
	open_records_advance(rings->open_records, before_ns == UINT64_MAX ? before_ns : watermark_ns, sink);
	return watermark_ns;
}

struct record_count {
	size_t event_count;
	uint64_t count, first_ns;
};

static void count_record(void *context, const struct event_record *record)
{
	struct record_count *counted = context;

	if (record->event >= counted->event_count || record->flags & RECORD_LATE_STRINGS)
		return;
	counted->first_ns = MIN(counted->first_ns, record->time_ns);
	counted->count++;
}

uint64_t rings_discard(struct rings *rings, size_t event_count, uint64_t *first_ns)
{
	struct record_count counted = {.event_count = event_count, .first_ns = *first_ns};
	struct record_sink sink = {count_record, &counted};

	open_records_take_endings(rings->open_records, sink);
	vector_for_each(state, &rings->states) {
		uint64_t head = load_head(state->ring) & ~(uint64_t)RING_BUSY;

		for (uint64_t tail = state->ring->tail; tail < head;) {
			const struct event_record *record = record_at(rings, state->ring, tail);

			if (record->flags & RECORD_AWAITS_ENDING)
				open_records_add(rings->open_records, record, sink);
			else
				count_record(&counted, record);
			tail += record->size;
		}
		__atomic_store_n(&state->ring->tail, head, __ATOMIC_RELEASE);
	}
	open_records_advance(rings->open_records, clock_now_ns(), sink);
	*first_ns = counted.first_ns;
	return counted.count;
}

uint64_t rings_count_filtered(const struct rings *rings)
{
	uint64_t count = open_records_count_filtered(rings->open_records);

	vector_for_each(state, &rings->states)
		count += __atomic_load_n(&state->ring->filtered, __ATOMIC_RELAXED) +
			 __atomic_load_n(&state->ring->unsampled, __ATOMIC_RELAXED);
	return count;
}

void rings_free(struct rings *rings)
{
	if (!rings)
		return;
	reader_threads_free(rings->threads);
	vector_for_each(state, &rings->states) {
		vector_free(&state->reduced);
		vector_free(&state->last_reduced);
	}
	vector_for_each(reducer, &rings->reducers)
		reducer_free(reducer);
	vector_free(&rings->states);
	vector_free(&rings->reducers);
	free(rings);
}
