/* Reads a trace's packets, in the order of the file, and hands what each holds to the reader of its kind. */
#pragma once

#include "convert/import/perfetto/kernel/ftrace.h"
#include "convert/import/perfetto/system.h"
#include "convert/import/perfetto/track/track_events.h"

struct packets {
	struct records records;
	struct clocks clocks;
	struct tasks tasks;
	struct tracks tracks;
	struct call_stacks stacks;
	struct descriptors descriptors;
	struct ftrace ftrace;
	struct track_events track_events;
	struct samples samples;
	struct system system;

	MAP(struct sequence) sequences;
	int64_t last_time_ns;
	uint64_t packed_size, unpacked_size;
	uint64_t damaged_count, unknown_count, stateless_count, gap_count, lost_chunk_count, remote_count;
};

bool packets_start(struct bytes content);
/* The packets must not move. */
void packets_init(struct packets *packets, struct source *source);
/* Reads them all, and describes what was lost or left out. */
struct error *packets_read(struct packets *packets, struct bytes content);
void packets_free(struct packets *packets);
