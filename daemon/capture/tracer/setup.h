/* Tells the BPF programs what to capture, and attaches them. */
#pragma once

#include "capture/events/filter.h"
#include "capture/perf/uprobes.h"
#include "capture/tracer/object.h"
#include "capture/tracer/wait_period.h"

struct tracer {
	struct tracer_bpf *bpf;
	int_vector attachments; /* descriptors that hold the programs in place */
	struct ring_buffer *doorbell;
	uint8_t *ring_memory;
	size_t ring_count, ring_stride;
	struct rings *rings;
	struct open_records *open_records;
	struct uprobes uprobes;
	size_t event_count;
	uint64_t reported_skipped, reported_filtered;
	uint32_t last_epoch;
	struct wait_period wait_period;
};

struct tracer_plan {
	const capture_event_vector *events;
	const struct capture_request *request;
	const struct filter *filter;
	bool only_counts; /* its records are not kept, so waits need no wakers */
	/* For a tracer without events, which takes the samples of Python processes: that event's index plus one. */
	uint32_t sampled_event;
};

/* Configures the programs before they are loaded, and leaves the rings to the caller. */
struct error *tracer_configure(struct tracer_bpf *bpf, const struct tracer_plan *plan);
struct error *tracer_attach(struct tracer *tracer, const struct tracer_plan *plan);
/* Until the first call, nothing of a cgroup is captured. */
struct error *tracer_set_cgroup(struct tracer *tracer, int cgroup_fd);
/* Marks the tasks that the target has now. The processes count only for a target of processes. */
struct error *tracer_add_processes(struct tracer *tracer, const int_vector *pids);
/* Runs one of the programs that go over all tasks. */
struct error *tracer_visit_tasks(int program_fd);
