/* Keeps what a session's stacks will need for their names: binaries, JIT maps, the vDSO and the kernel's symbols, all
 * as opaque bytes. It has a thread of its own, so that copying costs no records. Old segments may be dropped, so each
 * segment's list names all that the segment needs. */
#pragma once

#include "capture/capture.h"
#include "capture/kept_binaries.h"

struct keeper;

/* The owner, and all that the home refers to, must outlast keeper_finish(). Even after an error there is a
 * keeper to free. */
struct error *keeper_start(const struct capture_home *home, const struct user *owner, bool with_kernel_symbols,
			   struct keeper **out);
/* These four only queue. The mapping's parent_pid is a second way to its process's root folder. */
void keeper_note_mapping(struct keeper *keeper, const struct change_record *mapping, const char *path);
void keeper_note_end(struct keeper *keeper, int pid, uint64_t time_ns);
/* Takes the files that are mapped now, and forgets all others. Unless it is 0, this segment starts here. */
void keeper_note_live_files(struct keeper *keeper, live_file_vector files, uint32_t new_segment);
/* What there was no room for is worth another try. */
void keeper_note_room(struct keeper *keeper);
/* Returns when all that was noted is stored, with JIT maps and the symbols of modules as they are now. */
void keeper_sync(struct keeper *keeper);
/* Syncs for the last time. A later sync returns at once. */
void keeper_finish(struct keeper *keeper);
void keeper_free(struct keeper *keeper);
