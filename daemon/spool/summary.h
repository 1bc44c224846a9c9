/* What a segment holds, in brief. A segment that was ended in order closes with its summary, so that one of a long
 * session can be chosen, counted or dropped without reading it. */
#pragma once

#include "base/timeline.h"
#include "spool/segment.h"

enum { BOOT_ID_SIZE = 37 };

/* Times are the session's. */
struct segment_summary {
	uint32_t run; /* the first segment of the capture that wrote it; 0 when the segment does not say */
	char boot_id[BOOT_ID_SIZE];
	int64_t origin_ns;
	int64_t earlier_records; /* in all segments before it, dropped or not */
	json_t *earlier_counts;	 /* the totals of spool/expiry.h before it; NULL when the segment does not say */
	int64_t start_ns, end_ns;
	int64_t oldest_ns; /* before the start, where a filter kept an enter until its exit */
	clock_pieces clocks;
	json_t *counts; /* as a description has them */
	bool is_closed;
};

/* Sums up chunks as they are written or read. */
struct summary_draft {
	struct segment_summary summary;
	struct tally tally;
	string_vector event_names;
};

void summary_draft_begin(struct summary_draft *draft, const json_t *opening, const struct chunk_header *header);
void summary_draft_add(struct summary_draft *draft, const struct chunk *chunk);
/* The closing chunk, which lasts until the encoder's next. */
struct bytes summary_draft_close(struct summary_draft *draft, struct chunk_encoder *encoder);
void summary_draft_free(struct summary_draft *draft);

/* From the closing chunk, or else from all the headers. */
void segment_summarize(struct bytes segment, struct segment_summary *out);
/* The first that is not damaged, or NULL. */
json_t *segment_read_opening(struct bytes segment, struct chunk_header *header);
void segment_summary_free(struct segment_summary *summary);

static inline int64_t summary_time(const struct segment_summary *summary, uint64_t monotonic_ns)
{
	return (int64_t)(monotonic_ns - summary->origin_ns);
}

/* Whether a chunk has records in the windows or, having none, counts losses there. */
bool summary_chunk_touches(const struct segment_summary *summary, const struct chunk_header *header,
			   const windows *list);
