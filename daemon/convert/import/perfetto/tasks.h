/* Which process a thread is in, and what both are called. The kernel's events have only a thread's id, and a task is
 * often described long after its first event: so its first description holds from the start. */
#pragma once

#include "convert/import/perfetto/records.h"

/* Ids are ID_UNKNOWN and strings 0 where it does not say. Without a tid it is of the process. */
struct task_description {
	int32_t pid, tid, parent_pid, uid;
	uint32_t name, executable, command_line;
	uint32_t stated_name; /* one that does not come from the command line, and so is the better */
};

/* All zeroes but the first two members is an empty one. */
struct tasks {
	struct records *records;
	struct pool *pool;
	MAP(struct known_task) known;
	/* Chrome's sandboxes, and programs that make ids up, use one tid in several processes. */
	MAP(uint32_t) thread_names; /* by pid and tid */
	struct stage *sink;
};

/* While the packets are read. */
void tasks_read_tree(struct tasks *tasks, int64_t time_ns, struct bytes tree);
/* Of the descriptors that tracks have. */
void tasks_read_process(struct tasks *tasks, int64_t time_ns, struct bytes descriptor);
void tasks_describe_thread(struct tasks *tasks, int64_t time_ns, int32_t pid, int32_t tid, struct bytes name);
void tasks_name_process(struct tasks *tasks, int64_t time_ns, int32_t pid, struct bytes name);
/* For an event that tells a thread's process in passing. */
void tasks_note_thread(struct tasks *tasks, int64_t time_ns, int32_t pid, int32_t tid);
void tasks_note_creation(struct tasks *tasks, int64_t time_ns, int32_t tid);

/* While the records are sent. Times count from the source's start. */
void tasks_start(struct tasks *tasks, struct stage *sink);
void tasks_apply(struct tasks *tasks, int64_t time_ns, struct bytes payload);
void tasks_create(struct tasks *tasks, int64_t time_ns, int32_t creator_tid, int32_t tid, bool is_thread);
void tasks_rename(struct tasks *tasks, int64_t time_ns, int32_t tid, struct bytes name);
/* Only the first counts, of a thread's exit and its release. */
void tasks_end(struct tasks *tasks, int64_t time_ns, int32_t tid);
/* Fills in the event's pid and comm. */
void tasks_identify(struct tasks *tasks, struct event *event);
void tasks_free(struct tasks *tasks);
