/* The copier is a thread that puts into the store what a session's stacks will need for their names: binaries, JIT
 * maps, the vDSO and the kernel's symbols, all as opaque bytes. The drain thread only queues notes for it, so copying
 * costs no records. Old segments may be dropped, so each segment's list names all that the segment needs. */
#pragma once

#include "capture/store/binaries.h"
#include "spool/writer.h"

struct copier;

/* The name, the owner and the folders must outlast copier_finish(). Even after an error there is a
 * copier to free. */
struct error *copier_start(const char *session_name, const struct spool_destination *destination,
			   const struct user *owner, bool with_kernel_symbols, struct copier **out);
/* These four only queue. The mapping's parent_pid is a second way to its process's root folder. */
void copier_note_mapping(struct copier *copier, const struct change_record *mapping, const char *path);
void copier_note_end(struct copier *copier, int pid, uint64_t time_ns);
/* Takes the files that are mapped now, and forgets all others. Unless it is 0, this segment starts here. */
void copier_note_live_files(struct copier *copier, live_file_vector files, uint32_t new_segment);
/* Has the copier try again what it had no space for. */
void copier_note_space(struct copier *copier);
/* Returns when all that was noted is stored, with JIT maps and the symbols of modules as they are now. */
void copier_sync(struct copier *copier);
/* Syncs for the last time. A later sync returns at once. */
void copier_finish(struct copier *copier);
void copier_free(struct copier *copier);
