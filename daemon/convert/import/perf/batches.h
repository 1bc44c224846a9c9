/* The batches of a file's records, as the first pass has found them. The second pass takes them in the order of their
 * oldest records, and not in that of the file. The sorter so holds only those that span the present moment, which are
 * about one for each CPU, however large perf's buffers were. */
#pragma once

#include "convert/import/perf/header.h"
#include "convert/import/perf/stream.h"
#include "convert/source/input.h"

struct perf_listed_batch {
	int64_t oldest_ns;
	int64_t time_before_ns; /* of the last record with a time before it */
	uint64_t place;		/* the size of all batches before it */
	const uint8_t *records; /* NULL if they are compressed */
	uint8_t *unpacked;	/* such records, if they had to be unpacked before their turn */
	uint32_t size, part;
};

/* All zeroes but the first two members is an empty list. */
struct perf_batches {
	const struct input *input;
	const struct perf_header *header;
	VECTOR(struct perf_listed_batch) list; /* in the file's order */
	VECTOR(struct perf_part) parts;	       /* a folder has several files */
	VECTOR(struct perf_listed_batch *) by_time;
	size_t resident_size;
};

size_t perf_batches_part_count(const struct perf_batches *batches);
/* The caller frees it. */
struct perf_stream perf_batches_open_part(const struct perf_batches *batches, size_t part);
/* Lists the next batch of a part, and leaves its times to the caller. The result lasts until the next call. */
struct perf_listed_batch *perf_batches_add(struct perf_batches *batches, size_t part, const struct perf_batch *batch);
/* Fills in `by_time`, which leaves out the empty ones. */
void perf_batches_sort(struct perf_batches *batches);
/* Gives a batch's records, once. If they are not in the file, they are also given in `copy`, for the caller to free. */
struct cursor perf_batches_take(struct perf_batches *batches, struct perf_listed_batch *batch, uint8_t **copy);
void perf_batches_free(struct perf_batches *batches);
