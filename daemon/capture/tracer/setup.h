/* Tells the BPF programs what to capture, and attaches them. */
#pragma once

#include "capture/events/filter.h"
#include "capture/request.h"

struct tracer_bpf;

struct tracer_plan {
	const capture_event_vector *events;
	const struct capture_request *request;
	const struct filter *filter;
};

/* Before they are loaded. It leaves the rings to the caller. */
struct error *tracer_configure(struct tracer_bpf *bpf, const struct tracer_plan *plan);
/* Appends descriptors, which hold the programs in place. */
struct error *tracer_attach(struct tracer_bpf *bpf, const struct tracer_plan *plan, int_vector *attachments);
struct error *tracer_aim_at_cgroup(struct tracer_bpf *bpf, int cgroup_fd);
/* Marks the tasks that the target has now. The processes count only for a target of processes. */
struct error *tracer_seed_targets(struct tracer_bpf *bpf, const int_vector *pids);
/* Runs one of the programs that go over all tasks. */
struct error *tracer_visit_tasks(int program_fd);
