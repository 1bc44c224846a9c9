/*
 * Sets the breakpoints of probes: for a target of processes in those and their later children alone, and else in every
 * process that maps the file.
 *
 * A child can inherit only a probe that is defined in tracefs. Those have names that start with TRACEFS_OWN_PREFIX,
 * and are removed at the end, or by the next capture if the daemon has died.
 */
#pragma once

#include "capture/request.h"

/* A perf event that fires at one place, or at several with the same site. */
struct uprobe {
	const struct probe *probe;
	const struct probe_site *site;
	int fd;
	uint32_t id; /* in tracefs; or 0 */
};

/* All zeroes is an empty one. */
struct uprobes {
	VECTOR(struct uprobe) list;
	char *system;	   /* their name in tracefs; NULL where they are set in every process */
	int_vector events; /* that follow the target's other threads, and their children */
	VECTOR(struct process_events) processes;
	char *warning;
};

/* For those of the request's probes that are in the list. Even after a failure, they are to be closed. */
struct error *uprobes_open(struct uprobes *uprobes, const struct capture_request *request,
			   const struct probe *const *probes, size_t count);
/* For a process of the target that has not inherited them, or from which the kernel has taken them. */
struct error *uprobes_attach(struct uprobes *uprobes, int pid);
/* To be told of each process that begins or ends in the target. */
void uprobes_note_process(struct uprobes *uprobes, int pid, bool is_alive);
/* The BPF programs must have been detached. */
void uprobes_close(struct uprobes *uprobes);
