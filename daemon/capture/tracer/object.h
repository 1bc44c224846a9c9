/* The BPF object, which is built into the daemon, and its parts by their names. It does the job of a skeleton from
 * bpftool. That program is not needed for building, since some systems have it only for the running kernel. */
#pragma once

#include "capture/tracer/bpf/shared.h"

#include <bpf/libbpf.h>

/* Those that the daemon uses. Opening the object fails if it lacks one. */
#define TRACER_MAPS(X)         \
	X(comparisons)         \
	X(doorbell)            \
	X(endings)             \
	X(known_kernel_stacks) \
	X(marks)               \
	X(open_calls)          \
	X(open_requests)       \
	X(operands)            \
	X(probe_sites)         \
	X(python_codes)        \
	X(python_processes)    \
	X(rings)               \
	X(target_cgroup)

#define TRACER_PROGRAMS(X) \
	X(any_probe)       \
	X(any_tracepoint)  \
	X(close_waits)     \
	X(disk_completion) \
	X(disk_request)    \
	X(enter_handler)   \
	X(enter_softirq)   \
	X(enter_timer)     \
	X(follow_exec)     \
	X(follow_fork)     \
	X(follow_new_task) \
	X(guard_exec)      \
	X(leave_handler)   \
	X(leave_softirq)   \
	X(leave_timer)     \
	X(note_sender)     \
	X(note_waits)      \
	X(open_waits)      \
	X(python_sample)   \
	X(save_sleepers)   \
	X(seed_targets)    \
	X(syscall_enter)   \
	X(syscall_exit)    \
	X(task_birth)      \
	X(task_exec)       \
	X(task_return)     \
	X(task_switch)     \
	X(task_waking)

#define TRACER_MAP_MEMBER(name) struct bpf_map *name;
#define TRACER_PROGRAM_MEMBER(name) struct bpf_program *name;

struct tracer_bpf {
	struct bpf_object_skeleton *skeleton;
	struct bpf_object *object;
	struct bpf_link *no_link; /* libbpf wants a place for one, though the daemon attaches programs by itself */
	struct {
		TRACER_MAPS(TRACER_MAP_MEMBER)
		struct bpf_map *settings, *tables, *shared;
	} maps;
	struct {
		TRACER_PROGRAMS(TRACER_PROGRAM_MEMBER)
	} progs;
	/* The first two can be written only until the object is loaded. */
	struct tracer_settings *settings;
	struct tracer_tables *tables;
	struct tracer_shared *shared;
};

/* Both set errno when they fail. The first then gives NULL, and the second something other than 0. */
struct tracer_bpf *tracer_bpf_open(void);
int tracer_bpf_load(struct tracer_bpf *bpf);
void tracer_bpf_free(struct tracer_bpf *bpf);
