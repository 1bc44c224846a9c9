/* The file's first record, which describes the session and its clock. */
#pragma once

#include "convert/import/etl/file/records.h"
#include "convert/source/input.h"

struct etl_header {
	uint32_t buffer_size, windows_build;
	uint32_t written_count; /* of buffers, with any that were overwritten since */
	uint64_t size_max;	/* of the file, or 0 */
	bool is_circular;
	bool is_in_series; /* its session goes on in a new file whenever one is full */
	uint32_t lost_events, lost_buffers;
	uint8_t pointer_size;
	bool is_coarse; /* its clock is the time of day, which stands still for milliseconds */
	int64_t start_ticks, zero_ticks;
	uint64_t ticks_per_second;
	int64_t wall_offset_ns;
};

bool etl_header_is_there(const struct input *input);
struct error *etl_header_read(struct etl_header *header, struct bytes content);
/* By the recorder's own clock. */
int64_t etl_header_time_ns(const struct etl_header *header, int64_t ticks);
