/* The live processes of a target with their threads and executable mappings, so that each segment can open with them.
 * Every change goes to the spool, and every mapping to the copier. Owned by the drain thread. */
#pragma once

#include "capture/processes/table.h"
#include "capture/request.h"
#include "capture/runtimes/runtimes.h"
#include "capture/stacks/reducer.h"
#include "capture/store/copier.h"

/* The spool's watermark stays this far behind: a perf record takes a while from its time stamp to its ring. */
#define WATERMARK_LAG_NS 10000000ULL

struct processes {
	const struct capture_request *request;
	struct spool_writer *writer;
	struct copier *copier;
	struct process_table table;
	struct runtimes runtimes; /* the owner sets its sources and its inspector */
	/* What is read from /proc counts from this time. The owner advances it, and keeps it at or above the spool's
	 * watermark. */
	uint64_t time_ns;
	uint64_t next_due_ns; /* when processes_maintain() has work that should not wait; UINT64_MAX for never */
	/* These are 0 while no report has been lost. After a loss, the newest reading is ahead of the records. */
	uint64_t lost_until_ns, newest_reading_ns;
	uint64_t start_ns, next_sweep_ns, next_roll_call_ns;
	struct process *recent;
	int_vector detached;
	byte_vector scratch;
};

/* In a cgroup or the whole system, the daemon and its children are followed but not recorded. A process that the
 * request's owner may not inspect is withheld from then on, and so are its later children. */
void processes_init(struct processes *processes, const struct capture_request *request, struct spool_writer *writer,
		    struct copier *copier, uint64_t start_ns);
/* Changes must come in time order. */
void processes_apply(struct processes *processes, struct change_record change, const char *text);
/* These three read a process from /proc unless it is known. */
void processes_require(struct processes *processes, int pid);
/* Says whether its sample of this time belongs in the session. */
bool processes_admit(struct processes *processes, int pid, uint64_t time_ns);
/* Changes may have been lost from this time, or from `time_ns` if that is later, up to now. The caller
 * then applies those that did arrive, and calls processes_reread(). */
void processes_note_loss(struct processes *processes, uint64_t from_ns);
void processes_reread(struct processes *processes);
/* Looks at the command lines that are due, and forgets processes that ended a while ago. */
void processes_maintain(struct processes *processes, uint64_t now_ns);
/* For each process that the kernel has stopped reporting on: calls the function, then reads the process anew. */
void processes_recover_detached(struct processes *processes, void (*attach)(void *context, int pid), void *context);
/* It has no mappings for a process that is not known. Other threads may call it while the drain thread waits. */
struct process_code processes_code(const struct processes *processes, int pid, uint64_t time_ns);
const char *processes_thread_name(const struct processes *processes, int pid, int tid);
void processes_free(struct processes *processes);

/* Every record of a task goes into the spool this way. */
static inline void processes_spool_record(struct processes *processes, const struct event_record *record)
{
	if (processes->runtimes.has_followers)
		runtimes_note_record(&processes->runtimes, record);
	spool_writer_add_event(processes->writer, record);
}
