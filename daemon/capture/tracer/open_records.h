/* Holds the record of a function's call or a disk request until its ending has come, which may also be read before it.
 * The record then gets its duration and its result, and the filter judges it. It keeps the time of its start. */
#pragma once

#include "capture/events/filter.h"

struct record_sink {
	void (*take)(void *context, const struct event_record *record);
	void *context;
};

struct open_records;

/* The descriptor is that of the BPF programs' buffer of endings. Gives NULL, with errno, if it cannot be mapped. */
struct open_records *open_records_new(int endings_fd, const struct filter *filter);
/* To be called before each reading of the rings. */
void open_records_take_endings(struct open_records *records, struct record_sink sink);
/* For a record with RECORD_AWAITS_ENDING. */
void open_records_add(struct open_records *records, const struct event_record *record, struct record_sink sink);
/* The rings have been read up to this time. UINT64_MAX is the capture's end, at which all records are let go. */
void open_records_advance(struct open_records *records, uint64_t watermark_ns, struct record_sink sink);
uint64_t open_records_count_filtered(const struct open_records *records);
void open_records_free(struct open_records *records);
