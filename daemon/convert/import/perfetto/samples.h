/* Sampled call stacks: those of traced_perf, and of Chrome's own sampler. */
#pragma once

#include "convert/import/perfetto/call_stacks.h"
#include "convert/import/perfetto/clocks.h"
#include "convert/import/perfetto/tasks.h"

/* All zeroes but the first four members is an empty one. */
struct samples {
	struct records *records;
	struct clocks *clocks;
	struct tasks *tasks;
	struct call_stacks *stacks;
	uint64_t skipped_count, untimed_count;
	bool is_stopped; /* before the trace's end */
};

/* Adds the fields of a sample. */
void samples_describe(struct schema *schema);
void samples_read_perf(struct samples *samples, struct sequence *sequence, int64_t time_ns, struct bytes message);
void samples_read_stream(struct samples *samples, struct sequence *sequence, struct bytes packet);
/* As its record is sent: sets the weight and the stack of an event, if it is a sample. */
void samples_complete(struct samples *samples, struct event *event);
