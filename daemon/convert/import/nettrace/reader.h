/* One pass over a file: it follows the blocks that define ids, and gives the events in the file's order. */
#pragma once

#include "convert/import/nettrace/labels.h"
#include "convert/import/nettrace/stacks.h"

/* From a file's ids to ours, plus one. */
struct id_table {
	struct numbering numbering;
	id_vector values;
};

struct nettrace_reader {
	struct nettrace_kinds *kinds;
	struct nettrace_stacks *stacks;
	struct nettrace_blocks blocks;
	struct nettrace_block block;
	struct nettrace_rows rows;
	struct nettrace_threads threads;
	struct id_table kind_ids, stack_ids, label_ids;
	VECTOR(struct nettrace_labels) labels;
	size_t released_size;

	uint64_t unknown_blocks, damaged_blocks;
	size_t first_damage; /* its offset */
	uint64_t records_without_metadata, records_without_stack, records_without_labels;
};

/* The first pass adds to these three. The second only finds there what that has added, and so can run on a worker. */
struct nettrace_reader *nettrace_reader_new(struct nettrace_kinds *kinds, struct nettrace_stacks *stacks,
					    struct intern_table *thread_names);
/* Fills the empty vector with the next batch, which is the same in each pass. It stays empty at the end. */
struct error *nettrace_reader_next(struct nettrace_reader *reader, nettrace_records *out);
/* After the last batch: reports all that was lost or could not be read. */
void nettrace_reader_describe(const struct nettrace_reader *reader);
void nettrace_reader_free(struct nettrace_reader *reader);
