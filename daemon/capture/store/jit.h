/* Stores the files in which JIT compilers name their code: /tmp/perf-PID.map and jit-PID.dump. They grow while the
 * process lives, so they are held from its first generated code on and copied when it or a segment ends, and
 * at a sync. */
#pragma once

#include "spool/file_index.h"
#include "spool/record.h"

/* All zeroes, but for the session's owner, is an empty one. */
struct stored_jit {
	const struct user *owner;
	VECTOR(struct jit_source) sources;
};

/* Says whether the mapping is of a jitdump file, and so no binary. */
bool stored_jit_note_mapping(struct stored_jit *jit, const struct change_record *mapping, const char *path);
void stored_jit_note_end(struct stored_jit *jit, int pid, uint64_t time_ns);
void stored_jit_note_sync(struct stored_jit *jit);
/* Says whether there was one to look at. */
bool stored_jit_store_next(struct stored_jit *jit, struct file_index *index);
/* Lists the latest copy of each, or makes it due if the store lacks that. */
void stored_jit_list_again(struct stored_jit *jit, struct file_index *index);
void stored_jit_free(struct stored_jit *jit);
