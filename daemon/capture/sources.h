/* The sources are all that a capture has open in the kernel: the process watcher, the samplers and the tracers. They
 * stay attached to the target as CPUs and a unit's cgroup come and go. The drain thread owns them. */
#pragma once

#include "capture/perf/sampler.h"
#include "capture/perf/watcher.h"
#include "capture/processes/unit.h"
#include "capture/tracer/trigger.h"

#include <poll.h>
#include <pthread.h>

typedef VECTOR(struct pollfd) poll_vector;

struct sources {
	const struct capture_request *request;
	/* With --children, `request` is this shallow copy, which owns a longer list of processes. */
	struct capture_request family;
	size_t forbidden_count; /* of the descendants that the owner may not capture */
	string_vector warnings; /* they are all there once sources_open() has returned */
	capture_event_vector events;
	struct filter filter;
	bool with_kernel_frames;
	struct watcher watcher;
	VECTOR(struct sampler) samplers;
	struct tracer *tracer;
	struct trigger trigger;
	struct unit_watch unit;
	_Atomic bool awaits_unit;
	/* Where the records go. The caller sets them before sources_start(). */
	struct processes *processes;
	struct spool_writer *writer;

	pthread_mutex_t lock; /* guards the streams' lists of events, and the members below */
	bool is_watching, is_recording;
};

/* Chooses the events, and opens nothing. Even after a failure, the sources are to be freed. */
struct error *sources_plan(struct sources *sources, const struct capture_request *request);
/* Attaches the events, which do not record yet. */
struct error *sources_open(struct sources *sources);
/* Starts to watch the target's processes, and reads those that are running. */
void sources_start(struct sources *sources);
/* Adds the descriptors that are readable when there is work. That of a unit's watch, or -1, comes first. */
void sources_list_wakeups(const struct sources *sources, poll_vector *out);
/* Spools what is from before the given time, or all for UINT64_MAX. Returns the time up to which no more can come. */
uint64_t sources_drain(struct sources *sources, uint64_t before_ns);

/* Any thread may call these two. Each call must change the state; the first does not start what waits for an exec. */
void sources_set_recording(struct sources *sources, bool is_recording, bool is_first_time);
/* These are as the tracer's functions of like names, for all tracers. */
void sources_clear_wakeups(struct sources *sources);
void sources_count_losses(struct sources *sources);
/* The descriptor of the cgroup that is the target now; or -1. */
int sources_target_cgroup(const struct sources *sources);
/* As tracer_note_open_waits(). */
bool sources_note_open_waits(struct sources *sources, bool is_first_part);
void sources_stop_watching(struct sources *sources);
/* Attaches to a unit's new cgroup, and to CPUs that have come back. It belongs right after a drain. */
void sources_follow_target(struct sources *sources);
/* Detaching can take seconds. */
void sources_free(struct sources *sources);
