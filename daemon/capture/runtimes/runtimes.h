/*
 * Follows the language runtimes in a target, so that their frames get the language's own names. Each runtime is a
 * follower, in a folder of its own. It is opened when a process first maps one of its files, and so costs other
 * captures nothing. It puts what the converter will need into the spool, as notes about its processes.
 *
 * All of this belongs to the drain thread.
 */
#pragma once

#include "capture/processes/table.h"
#include "capture/request.h"
#include "capture/runtimes/inspector.h"
#include "spool/writer.h"

struct runtimes;

/* Each function but the first gets what that has returned. Those after `note_end` may be NULL. */
struct runtime_follower {
	const char *files; /* a glob for the name of its program or library, with ksh's @(a|b) */
	void *(*open)(struct runtimes *runtimes);
	void (*free)(void *self);
	/* It may be told of one mapping several times. */
	void (*note_mapping)(void *self, const struct change_record *mapping, const char *path);
	/* For any process that has ended or is no longer known to run the same program. Its last records may follow. */
	void (*note_end)(void *self, int pid, uint64_t time_ns);
	/* Before a command starts that `commands`, a glob, says will likely run this runtime. */
	const char *commands;
	void (*expect)(void *self);
	void (*note_fork)(void *self, int parent_pid, int pid, uint64_t time_ns);
	/* For every record of any process, just before it is spooled. */
	void (*note_record)(void *self, const struct event_record *record);
	/* Whether the process's samples of that time come another way, so that perf's own are left out. */
	bool (*takes_samples)(void *self, int pid, uint64_t time_ns);
	/* Old segments may be dropped, so each needs the notes for its own records. */
	void (*note_segment)(void *self);
	/* After each round of draining. Gives the time by which it wants the next one, or UINT64_MAX. With `is_sync`, a
	 * reader is waiting, and all that the records so far need is to be asked for now. */
	uint64_t (*maintain)(void *self, uint64_t now_ns, bool is_sync);
};

extern const struct runtime_follower python_follower, hotspot_follower;

enum { RUNTIME_FOLLOWERS_MAX = 8 };

struct runtimes {
	const struct capture_request *request;
	struct spool_writer *writer;
	struct process_table *table;
	struct sources *sources;
	struct inspector *inspector;
	uint64_t next_due_ns;
	void *followers[RUNTIME_FOLLOWERS_MAX]; /* those that are open */
	bool has_followers;
	byte_vector scratch;
};

/* Writes a note, which replaces the process's earlier one with that runtime and key from the given time on. That time
 * may be long past. The content is cut at RUNTIME_NOTE_SIZE_MAX. */
void runtimes_write_note(struct runtimes *runtimes, enum runtime_id runtime, int pid, uint64_t key, uint64_t time_ns,
			 struct bytes content);

/* These call the followers' functions of the same names. */
void runtimes_expect(struct runtimes *runtimes);
void runtimes_note_mapping(struct runtimes *runtimes, const struct change_record *mapping, const char *path);
void runtimes_note_end(struct runtimes *runtimes, int pid, uint64_t time_ns);
void runtimes_note_fork(struct runtimes *runtimes, int parent_pid, int pid, uint64_t time_ns);
void runtimes_note_record(struct runtimes *runtimes, const struct event_record *record);
bool runtimes_take_samples(struct runtimes *runtimes, int pid, uint64_t time_ns);
void runtimes_note_segment(struct runtimes *runtimes);
/* With `is_sync`, it waits for the inspector. */
void runtimes_maintain(struct runtimes *runtimes, uint64_t now_ns, bool is_sync);
void runtimes_free(struct runtimes *runtimes);
