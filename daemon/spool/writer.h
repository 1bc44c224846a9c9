/* Gathers records into chunks and appends them to a session's segments. One thread writes; any may ask for the
 * description. A chunk that cannot be written is counted as lost, and the writer goes on. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "spool/record.h"
#include "spool/tally.h"

struct spool_writer;

/* Every segment starts with `opening`. The folder must outlast the writer. */
struct spool_writer *spool_writer_new(int folder, const json_t *opening);
/* Flushes, then starts the next segment with these change records as its snapshot. */
struct error *spool_writer_begin_segment(struct spool_writer *writer, struct bytes snapshot);
/* The segment is full, or a failed write has left it without changes that its events need. */
bool spool_writer_wants_segment(const struct spool_writer *writer);

void spool_writer_add_event(struct spool_writer *writer, const struct event_record *record);
void spool_writer_add_change(struct spool_writer *writer, struct bytes record);
void spool_writer_write_marks(struct spool_writer *writer, const json_t *marks);
void spool_writer_count(struct spool_writer *writer, enum counter_kind kind, uint32_t event, uint64_t value);
/* Promises that no record older than this will be added. */
void spool_writer_advance(struct spool_writer *writer, uint64_t watermark_ns);
void spool_writer_flush(struct spool_writer *writer);
/* Flushes, and makes all segments survive a loss of power. */
struct error *spool_writer_finish(struct spool_writer *writer);

/* Sets the counts and the size as of the last flush, and "problem" if a write has failed. */
void spool_writer_describe(struct spool_writer *writer, json_t *description);
void spool_writer_free(struct spool_writer *writer);

/* Appends a change record with its text, filling in the sizes. */
void change_record_append(byte_vector *out, struct change_record record, struct bytes text);
