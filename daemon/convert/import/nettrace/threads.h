/* A file's threads, and the records that each has lost: a thread numbers all that it tries to write. */
#pragma once

#include "convert/import/nettrace/blocks.h"
#include "convert/import/nettrace/numbering.h"
#include "convert/source/source.h"

struct nettrace_task {
	int32_t pid, tid;
	uint32_t name;	 /* an id of the threads' names, plus one; or 0 */
	uint32_t number; /* the same for all that agree in the rest, counted from 0 */
};

struct nettrace_threads {
	struct intern_table *names;
	const struct nettrace_header *header;
	struct numbering numbering; /* of their ids, or in version 6 their indexes */
	VECTOR(struct nettrace_thread) threads;
	struct intern_table tasks;
	uint64_t lost_count;
};

/* Counts what its writer has lost before it, and gives the task that it is about. */
const struct nettrace_task *nettrace_threads_take_row(struct nettrace_threads *threads, const struct nettrace_row *row);
/* Each of these reads the block of that name. */
void nettrace_threads_read_new(struct nettrace_threads *threads, struct cursor *in);
void nettrace_threads_read_ended(struct nettrace_threads *threads, struct cursor *in);
/* Says whether the metadata is to be forgotten. */
bool nettrace_threads_read_sequence_point(struct nettrace_threads *threads, struct cursor *in);
void nettrace_threads_free(struct nettrace_threads *threads);
