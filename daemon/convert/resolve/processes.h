/* Processes, their threads and their address spaces, as they are at the time that the stream has reached. */
#pragma once

#include "base/range_map.h"
#include "convert/resolve/naming.h"
#include "convert/resolve/runtime/jit.h"
#include "convert/resolve/runtime/notes.h"

struct process {
	uint32_t serial;
	int32_t pid;
	uint32_t name, executable, command_line, cgroup;
	uint32_t thread_count;
	bool is_in_exec;  /* its registers may still be those of the program before */
	int64_t image_ns; /* of its fork or exec */
	/* Changes whenever an address may come to mean something else, and is never the same in two processes. */
	uint64_t generation;
	size_t known_size;	       /* of the stacks that the resolver remembers under this generation */
	int64_t methods_until_ns;      /* when the managed methods that this generation has found may be gone */
	range_map mappings;	       /* ids are modules */
	bool has_unconfirmed_mappings; /* see doubtful_mappings.h */
	struct jit jit;
	struct runtime_notes notes;
};

/* All zeroes but `naming` is an empty one. */
struct processes {
	const struct naming *naming;
	struct intern_table pids, tids;
	VECTOR(struct process) processes;
	VECTOR(struct thread) threads;
	VECTOR(struct ended_process) ended;
	size_t forgotten_count;
	size_t stale_size; /* of the stacks that it remembers under generations that have passed */
	uint32_t last_serial;
	uint64_t last_generation;
	bool has_lost_reports;
	int64_t lost_until_ns; /* the end of the latest loss */
};

/* Says whether that has changed anything: a source may list the same mappings again. */
bool mappings_add(range_map *mappings, const struct process_change *change);
void processes_apply(struct processes *processes, const struct process_change *change);
/* The result lasts until the next call. */
const struct process *processes_find(struct processes *processes, int32_t pid);
/* Sets the event's task. The result lasts until the next call. */
struct process *processes_identify(struct processes *processes, struct event *event);
/* Whether changes of this time may be missing. */
bool processes_lack_reports(const struct processes *processes, int64_t time_ns);
void processes_renew_generation(struct processes *processes, struct process *process);
/* Serials and generations go on from where they were. */
void processes_forget(struct processes *processes);
void processes_free(struct processes *processes);
