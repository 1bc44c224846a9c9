/* Finds what a record of a JVM needs notes for: the addresses of generated code, and the interpreted frames. It does
 * not unwind, so it also finds some that have returned. */
#pragma once

#include "capture/processes/table.h"
#include "capture/runtimes/hotspot/questions.h"

enum { SCANNED_STACKS = 256 };

/* All zeroes is a new one. */
struct record_scanner {
	byte_vector expanded;
	/* Tracepoints meet the same few stacks over and over. */
	struct scanned_stack {
		uint32_t hash, size;
		uint64_t time_ns;
	} scanned[SCANNED_STACKS];
};

void record_scanner_scan(struct record_scanner *scanner, const struct process_table *table,
			 const struct event_record *record, struct questions *out);
/* For a new segment. */
void record_scanner_forget(struct record_scanner *scanner);
void record_scanner_free(struct record_scanner *scanner);
