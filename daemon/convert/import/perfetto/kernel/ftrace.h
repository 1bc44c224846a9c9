/* The kernel's events, which come in a bundle for each CPU. */
#pragma once

#include "convert/import/perfetto/clocks.h"
#include "convert/import/perfetto/kernel/compact.h"
#include "convert/import/perfetto/sequence.h"
#include "convert/import/perfetto/tasks.h"

/* All zeroes but the first three members is an empty one. */
struct ftrace {
	struct records *records;
	struct clocks *clocks;
	struct tasks *tasks;
	MAP(struct known_kind) kinds; /* by number */
	id_vector numbers_of_schemas;
	struct compact compact;
	uint64_t gap_count, bad_page_count, unknown_count;
	uint64_t dropped_at_start, dropped_count;
};

void ftrace_read_bundle(struct ftrace *ftrace, struct sequence *sequence, struct bytes message);
void ftrace_read_statistics(struct ftrace *ftrace, struct bytes statistics);
void ftrace_describe_losses(const struct ftrace *ftrace);
/* As its record is sent: tells the tasks what the event says of them. */
void ftrace_follow_tasks(const struct ftrace *ftrace, const struct event *event);
/* No bytes unless it is a write to the trace marker. */
struct bytes ftrace_marker_text(const struct ftrace *ftrace, const struct event *event);
void ftrace_free(struct ftrace *ftrace);
