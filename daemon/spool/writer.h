/* Gathers records into chunks and appends them to a session's segments. One thread writes; any may ask for the
 * description. A chunk that cannot be written is counted as lost, and the writer goes on. Until one can be
 * written again, it keeps the counts in the outage file. */
#pragma once

#include "spool/allowance.h"
#include "spool/record.h"
#include "spool/summary.h"

enum { SEGMENT_TARGET_SIZE = 16 << 20 };

/* Where a capture starts to write. */
struct spool_position {
	uint32_t segment;
	char boot_id[BOOT_ID_SIZE];
	int64_t origin_ns; /* the session's start on this boot's monotonic clock */
	int64_t earlier_records;
	const json_t *earlier_counts; /* the totals of spool/expiry.h so far, or NULL. A new writer copies them */
};

struct spool_destination {
	int folder;	  /* the session's */
	int store_folder; /* shared by all sessions */
	struct spool_position position;
	struct allowance *allowance;
	/* A segment ends at these, or at the format's own limits if those are less. 0 is no limit. */
	uint64_t segment_size, segment_span_ns;
	bool is_rolling; /* its oldest segments may be dropped to free space */
};

struct spool_writer;

/* That of a session which starts now. */
struct spool_position spool_first_position(void);

/* Every segment starts with `opening` and the position. The folder must outlast the writer. */
struct spool_writer *spool_writer_new(const struct spool_destination *destination, json_t *opening);
/* Dates a time as the next chunk will. Another reading of the clocks would give a slightly different date. */
int64_t spool_writer_unix_ns(const struct spool_writer *writer, int64_t time_ns);
/* Flushes, then starts the next segment with these change records as its snapshot. */
struct error *spool_writer_begin_segment(struct spool_writer *writer, struct bytes snapshot, uint32_t *number);
/* The segment is full or old, a failed write has spoilt it, or it has to end so that it can be dropped. */
bool spool_writer_wants_segment(const struct spool_writer *writer);

void spool_writer_add_event(struct spool_writer *writer, const struct event_record *record);
void spool_writer_add_change(struct spool_writer *writer, struct bytes record);
/* Says whether it could. */
bool spool_writer_write_marks(struct spool_writer *writer, const json_t *marks);
void spool_writer_count(struct spool_writer *writer, enum counter_kind kind, uint32_t event, uint64_t value);
/* Promises that no record older than this will be added. */
void spool_writer_advance(struct spool_writer *writer, uint64_t watermark_ns);
void spool_writer_flush(struct spool_writer *writer);
/* Says whether a write has failed since the last call. */
bool spool_writer_take_failure(struct spool_writer *writer);
/* The next flush writes a chunk even without records, by which a reader knows how late it is. */
void spool_writer_tell_time(struct spool_writer *writer);
/* Flushes, closes the segment, and makes all survive a loss of power. */
struct error *spool_writer_finish(struct spool_writer *writer);

/* Adds the counts and the size as of the last flush, and sets "problem" and "outages" if a write has failed. */
void spool_writer_describe(struct spool_writer *writer, json_t *description);
void spool_writer_free(struct spool_writer *writer);
