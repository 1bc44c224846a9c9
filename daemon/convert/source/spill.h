/* Sorts records that come in any order of time, in constant memory: what does not fit goes to a file, in sorted
 * blocks. All zeroes but the source is an empty one. */
#pragma once

#include "convert/source/sorter.h"
#include "convert/source/source.h"

struct spill {
	const struct source *source;
	byte_vector data; /* the records that are in memory */
	struct sorter_batch *batch;
	bool has_file;
	int fd;
	uint64_t file_size;
	byte_vector block;
	VECTOR(struct spill_block) blocks;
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
