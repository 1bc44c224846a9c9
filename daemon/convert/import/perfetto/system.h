/* What is polled from the system: /proc's counters, the GPU's, Android's log, and its timeline of frames. */
#pragma once

#include "convert/import/perfetto/clocks.h"
#include "convert/import/perfetto/sequence.h"
#include "convert/import/perfetto/tasks.h"

/* All zeroes but the first three members is an empty one. */
struct system {
	struct records *records;
	struct clocks *clocks;
	struct tasks *tasks;
	struct intern_table gpu_descriptors;  /* those that were interned */
	MAP(struct gpu_counter) gpu_counters; /* by a scope and a counter's id */
	uint64_t lost_log_count, unread_count;
};

void system_read_statistics(struct system *system, int64_t time_ns, struct bytes statistics);
void system_read_processes(struct system *system, int64_t time_ns, struct bytes statistics);
void system_read_gpu_counters(struct system *system, struct sequence *sequence, int64_t time_ns, struct bytes event);
void system_read_gpu_memory(struct system *system, int64_t time_ns, struct bytes event);
void system_read_log(struct system *system, int64_t time_ns, struct bytes packet);
void system_read_frame(struct system *system, int64_t time_ns, struct bytes event);
void system_free(struct system *system);
