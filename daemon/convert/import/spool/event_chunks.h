/* Gives the chunks of events that a reading needs, in the order of the spool. The workers decompress each, list its
 * records for the sorter, and take the fingerprints of their stacks. */
#pragma once

#include "convert/import/spool/survey.h"
#include "convert/source/read_ahead.h"
#include "convert/source/sorter.h"

/* Says whether the reading needs this chunk of events, which has this number among those in the range. */
typedef bool event_chunk_filter(const void *context, const struct surveyed_segment *segment,
				const struct chunk_header *header, uint64_t number);

/* All zeroes but the first three members is a new one. */
struct event_chunks {
	const struct survey *survey;
	event_chunk_filter *is_needed;
	const void *context;
	size_t opened_count; /* of the segments */
	struct segment_reader reader;
	uint64_t count; /* of the chunks of events in the range that have been passed */
	struct read_ahead ahead;
};

/* The next chunk, or NULL if that is damaged. Its details are a fingerprint for each item. The caller sets the tag. */
struct sorter_batch *event_chunks_next(struct event_chunks *chunks);
void event_chunks_free(struct event_chunks *chunks);

/* Takes the data. Gives NULL unless it consists of records. */
struct sorter_batch *records_list(uint8_t *data, size_t size, int64_t clock_origin_ns);
