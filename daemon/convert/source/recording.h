/* What all importers of other tools' timed events share. Opening one takes a pass over it, which counts its schemas'
 * records and notes their times, by the recorder's own clock. */
#pragma once

#include "convert/source/source.h"

/* Times are kept this small, so that no difference of two overflows. */
#define RECORDING_TIME_MAX_NS (INT64_MAX / 2)

enum { RECORDING_EVENTS_MAX = 16384, RECORDING_FIELDS_MAX = 1024 };

/* May be called for each part of an archive; the first names the format. */
void recording_begin(struct source *source, const char *format);

static inline int64_t recording_clamp_time(uint64_t clock_ns)
{
	return clock_ns < RECORDING_TIME_MAX_NS ? (int64_t)clock_ns : RECORDING_TIME_MAX_NS;
}

static inline void recording_note_time(struct source *source, int64_t clock_ns)
{
	struct window *times = &source->recording.times;

	times->start_ns = clock_ns < times->start_ns ? clock_ns : times->start_ns;
	times->end_ns = clock_ns > times->end_ns ? clock_ns : times->end_ns;
}

/* The time for which a thread was off its CPU. */
static inline struct span span_of_wait(enum span_state state, int64_t start_ns, uint64_t duration_ns)
{
	return (struct span){
		.state = state, .start_ns = start_ns, .duration_ns = duration_ns, .blocked_ns = duration_ns};
}

/* An error when the schema with this id is one too many. */
struct error *recording_check_schema(uint32_t id);
/* Invalidates pointers to other schemas. Its payloads are value lists, unless the caller says otherwise. */
uint32_t recording_add_schema(struct trace *trace, const char *name);
/* The schema `off-cpu`. Derived waits are made of other records, and a view must ask for them. */
uint32_t recording_add_waits(struct trace *trace, bool is_derived, uint64_t count);
/* A name that the schema has already gets a number. */
struct field *schema_add_raw_field(struct schema *schema, struct bytes name, enum value_kind kind);
#define schema_add_field(schema, name, kind) schema_add_raw_field(schema, bytes_of_string(name), kind)
/* A tracepoint's period is 1 unless it measures something, as sched_stat_runtime does. It then becomes its weight. */
void schema_note_period(struct schema *schema, uint64_t period);
/* Puts a number into the description. */
void recording_count(struct source *source, const char *key, uint64_t count);
/* The name is NULL when it is not known which event's they were. */
void recording_count_lost(struct source *source, const char *event, uint64_t count);
/* Fixes the source's start, which is its first record, and describes it. A folder has the size 0. */
struct error *recording_finish(struct source *source, uint64_t size);
