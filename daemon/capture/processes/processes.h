/* The live processes of a target with their threads and executable mappings, so that each segment can open with them.
 * Every change goes to the spool, and every mapping to the copier. Owned by the drain thread. */
#pragma once

#include "base/range_map.h"
#include "capture/request.h"
#include "capture/store/copier.h"
#include "spool/writer.h"

/* The spool's watermark stays this far behind: a perf record takes a while from its time stamp to its ring. */
#define WATERMARK_LAG_NS 10000000ULL

struct processes;

/* In a cgroup or the whole system, the daemon and its children are followed but not recorded. A process that the
 * request's owner may not inspect is withheld from then on, and so are its later children. */
struct processes *processes_new(const struct capture_request *request, struct spool_writer *writer,
				struct copier *copier, uint64_t start_ns);
/* What is read from /proc from now on counts from this time, which must not be below the spool's watermark. */
void processes_set_time(struct processes *processes, uint64_t time_ns);
/* Changes must come in time order. */
void processes_apply(struct processes *processes, struct change_record change, const char *text);
/* These three read a process from /proc unless it is known. */
void processes_require(struct processes *processes, int pid);
/* Whether its sample of this time belongs in the session. */
bool processes_admit(struct processes *processes, int pid, uint64_t time_ns);
/* Whether its record of this time is not for the owner's eyes. */
bool processes_withhold(struct processes *processes, int pid, uint64_t time_ns);
/* Changes may have been lost from this time, or from that of processes_set_time() if it is later, up to now. The caller
 * then applies those that did arrive, and calls processes_reread(). */
void processes_note_loss(struct processes *processes, uint64_t from_ns);
void processes_reread(struct processes *processes);
/* The time of the newest change that has been spooled. After a loss it is ahead of the records. */
uint64_t processes_newest_reading_ns(const struct processes *processes);
/* Looks at the command lines that are due, and forgets processes that ended a while ago. */
void processes_maintain(struct processes *processes, uint64_t now_ns);
/* When processes_maintain() next has work that should not wait; UINT64_MAX for never. */
uint64_t processes_next_due_ns(const struct processes *processes);
void processes_snapshot(const struct processes *processes, byte_vector *out);
/* The files that the snapshot refers to. */
live_file_vector processes_list_files(const struct processes *processes);
/* For each process that the kernel has stopped reporting on: calls the function, then reads the process anew. */
void processes_recover_detached(struct processes *processes, void (*attach)(void *context, int pid), void *context);
/* They cover all that the process had mapped for execution at that time. NULL if that is no longer known. */
const range_map *processes_code(const struct processes *processes, int pid, uint64_t time_ns);
const char *processes_thread_name(const struct processes *processes, int pid, int tid);
void processes_free(struct processes *processes);
