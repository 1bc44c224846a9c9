/* A stream is one kind of perf event on a target, with the per-CPU rings that the kernel writes its records to. */
#pragma once

#include "base/cursor.h"
#include "capture/request.h"

#include <linux/perf_event.h>

struct perf_ring {
	int cpu;
	int fd; /* of an event that only owns the ring, and so outlives the targets */
	struct perf_event_mmap_page *page;
	size_t mapped_size;
	uint64_t tail;
	uint64_t cpu_life;     /* which of the CPU's times online its event is from */
	uint64_t full_at;      /* for a sampler: the last position at which it was seen to be full; or 0 */
	uint64_t crowded_from; /* for the watcher: reports after this position may have found it full; or 0 */
};

/* One kind of event, opened as often as the target needs, with a ring per CPU, online or not. */
struct perf_stream {
	const char *name;
	struct perf_event_attr attributes;
	VECTOR(struct perf_ring) rings;
	/* For a cgroup or the system, one for each ring, which is -1 until its CPU is online. */
	int_vector events;
	int program_fd; /* borrowed: a BPF program that each event runs; or 0 */
	bool is_per_cpu;
	int cgroup_fd; /* borrowed; -1 for the system */
	/* A thread that was born while the events were being opened may have inherited one and been given another. */
	bool may_repeat;
	uint64_t reported_lost, closed_lost; /* the second is of events that were replaced */
	byte_vector joined;		     /* a record that wraps around its ring's end */
};

/* Disabled, and on the monotonic clock. */
struct perf_event_attr perf_attributes(uint32_t type, uint64_t config);
int perf_event_open(struct perf_event_attr *attributes, int pid, int cpu, unsigned long flags);

/* The size is a power of two. A ring's descriptor is readable each time that wakeup_size more bytes are in it. */
struct error *perf_stream_open_rings(struct perf_stream *stream, size_t ring_size, uint32_t wakeup_size);
/* A target that is a cgroup is left to perf_stream_attach_to_cpus(). */
struct error *perf_stream_attach(struct perf_stream *stream, const struct capture_request *request);
/* For more processes of the same target, which may have inherited its events already. */
struct error *perf_stream_add_processes(struct perf_stream *stream, const struct user *owner, const int_vector *pids);
/* Opens an event on each online CPU, in place of any earlier one: for a cgroup, or with -1 for every task. */
struct error *perf_stream_attach_to_cpus(struct perf_stream *stream, int cgroup_fd, bool enabled);
/* The kernel ends a CPU's events for good when it goes offline. Returns the number of CPUs that got new ones. */
size_t perf_stream_follow_cpus(struct perf_stream *stream, bool enabled);
/* Undoes perf_stream_attach_to_cpus(). */
void perf_stream_leave_cpus(struct perf_stream *stream);
/* For a task of the target from which the kernel has taken its events. */
struct error *perf_stream_attach_again(struct perf_stream *stream, int pid, bool enabled);
void perf_stream_enable(struct perf_stream *stream, bool enabled);

/* The next record, header included, which stays valid and is given again until perf_ring_advance(). */
bool perf_ring_peek(struct perf_stream *stream, struct perf_ring *ring, struct bytes *out);
void perf_ring_advance(struct perf_ring *ring, struct bytes record);
/* The position up to which the kernel has written. */
uint64_t perf_ring_head(const struct perf_ring *ring);
/* The number in a PERF_RECORD_LOST. */
uint64_t perf_stream_take_lost(struct perf_stream *stream, struct bytes record);
/* The kernel reports a loss only in front of the next record that fits. This gives what no such report has told. */
uint64_t perf_stream_take_unreported_lost(struct perf_stream *stream);
/* Of all that the events have counted, sampled or not. */
uint64_t perf_stream_total(const struct perf_stream *stream);
void perf_stream_close(struct perf_stream *stream);
