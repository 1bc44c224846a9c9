/* Sorts records that come in any order of time, in constant memory: what does not fit goes to a file, in sorted
 * blocks. A worker sorts and writes those, and later merges them. All zeroes but the source is an empty one. */
#pragma once

#include "convert/model/workers.h"
#include "convert/source/sorter.h"
#include "convert/source/source.h"

/* Records in memory. */
struct spill_memory {
	byte_vector data;
	struct sorter_batch *batch;
};

/* It belongs to the worker for as long as that is at work. */
struct spill_file {
	int fd;
	uint64_t size;
	VECTOR(struct spill_block) blocks;
	struct error *error;
	/* While it is written. */
	struct spill_memory full;
	byte_vector pending;
	bool has_open_block;
	/* While it is read. */
	size_t read_count; /* of the blocks */
	struct sorter sorter;
	byte_vector merged;
};

struct spill {
	const struct source *source;
	struct spill_memory memory;
	bool has_file;
	struct spill_file file;
	struct work work;
};

struct spill_receiver {
	struct error *(*on_record)(void *context, int64_t time_ns, struct bytes record);
	void *context;
};

/* The record is the two parts, of less than 2 GiB together. */
struct error *spill_add(struct spill *spill, int64_t time_ns, struct bytes head, struct bytes body);
/* Once, after the last was added. Records of equal time keep their order. */
struct error *spill_replay(struct spill *spill, struct spill_receiver receiver);
void spill_free(struct spill *spill);
