/* Turns the kernel's reports of forks, execs, names, mappings and exits into changes of the process table. */
#pragma once

#include "capture/perf/stream.h"
#include "capture/processes/processes.h"

struct watcher {
	struct perf_stream stream;
	struct perf_stream kernel_code; /* BPF programs and trampolines, whoever loads them */
	/* If set, it is called with each change's time before that is applied. */
	void (*before_change)(void *context, uint64_t time_ns);
	/* It is called when a process begins, and when its main thread ends. */
	void (*on_process)(void *context, int pid, bool is_alive);
	void *context;
};

struct error *watcher_open(struct watcher *watcher, const struct capture_request *request, bool with_kernel_code);
/* Applies, in time order, the changes from before the given time. */
void watcher_drain(struct watcher *watcher, uint64_t before_ns, struct processes *processes,
		   struct spool_writer *writer);
void watcher_close(struct watcher *watcher);
