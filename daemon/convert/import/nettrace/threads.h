/* A file's threads, and the records that each has lost: a thread numbers all that it tries to write. */
#pragma once

#include "convert/import/nettrace/blocks.h"
#include "convert/import/nettrace/numbering.h"
#include "convert/model/trace.h"

struct nettrace_task {
	int32_t pid, tid;
	uint32_t name; /* an id of a string */
};

struct nettrace_threads {
	struct trace *trace;
	const struct nettrace_header *header;
	struct numbering numbering; /* of their ids, or in version 6 their indexes */
	VECTOR(struct nettrace_thread) threads;
	uint64_t lost_count;
};

struct nettrace_task nettrace_threads_find(struct nettrace_threads *threads, uint64_t id);
void nettrace_threads_count_row(struct nettrace_threads *threads, uint64_t id, uint32_t sequence);
/* Each of these reads the block of that name. */
void nettrace_threads_read_new(struct nettrace_threads *threads, struct cursor *in);
void nettrace_threads_read_ended(struct nettrace_threads *threads, struct cursor *in);
/* Says whether the metadata is to be forgotten. */
bool nettrace_threads_read_sequence_point(struct nettrace_threads *threads, struct cursor *in);
/* Forgets all but the losses. */
void nettrace_threads_clear(struct nettrace_threads *threads);
