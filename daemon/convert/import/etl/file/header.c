#include "convert/import/etl/file/header.h"

#include "convert/import/etl/file/buffers.h"
#include "convert/source/recording.h"

enum { CLOCK_RAW, CLOCK_COUNTER, CLOCK_TIME_OF_DAY, CLOCK_CYCLES };
enum {
	MODE_CIRCULAR = 2,
	MODE_NEW_FILE = 8,
	MODE_SIZE_IN_KIB = 0x2000,
	TIME_ZONE_SIZE = 176,
	FILE_TIME_PER_SECOND = 10000000,
	HZ_PER_MHZ = 1000000
};

struct before_names {
	uint32_t buffer_size, version, windows_build, cpu_count;
	uint64_t end_time;
	uint32_t timer_resolution, file_size_max, mode, buffer_count, start_buffers, pointer_size, lost_events, cpu_mhz;
};

struct behind_time_zone {
	uint64_t boot_time, counter_frequency, start_time;
	uint32_t clock, lost_buffers;
};

bool etl_header_is_there(const struct input *input)
{
	struct cursor in = cursor_at(input->content, ETL_BUFFER_HEADER_SIZE);
	uint32_t marker = cursor_u32(&in) & ~UINT8_MAX;

	cursor_u16(&in);
	return (marker == 0xc0010000 || marker == 0xc0020000) && !cursor_u16(&in);
}

static struct error *set_clock(struct etl_header *header, const struct before_names *first,
			       const struct behind_time_zone *second)
{
	if (second->clock > CLOCK_CYCLES)
		return error_new("its header names the unknown clock %u", second->clock);
	header->is_coarse = second->clock == CLOCK_TIME_OF_DAY;
	header->ticks_per_second = header->is_coarse ? FILE_TIME_PER_SECOND : second->counter_frequency;
	if (second->clock == CLOCK_CYCLES)
		header->ticks_per_second = (uint64_t)first->cpu_mhz * HZ_PER_MHZ;
	if (!header->ticks_per_second)
		return error_new("its header gives its clock no frequency");
	/* Nanoseconds since 1601 are too many, so this clock too counts from the boot. */
	if (header->is_coarse)
		header->zero_ticks = (int64_t)MIN(second->boot_time ?: UINT64_MAX, (uint64_t)header->start_ticks);
	int64_t start_unix_ns = file_time_unix_ns(second->start_time);

	if (start_unix_ns > 0 && start_unix_ns < INT64_MAX)
		header->wall_offset_ns = start_unix_ns - etl_header_time_ns(header, header->start_ticks);
	return NULL;
}

struct error *etl_header_read(struct etl_header *header, struct bytes content)
{
	struct cursor in = cursor_at(content, ETL_BUFFER_HEADER_SIZE);
	struct behind_time_zone second;
	struct before_names first;
	struct etl_record record;

	if (!etl_record_next(&in, &record))
		return error_new("its header is damaged, or cut short at byte %s", count_text(content.size).text);
	in = cursor_over(record.payload);
	cursor_read(&in, &first, sizeof(first));
	cursor_take(&in, 2 * record.key.pointer_size + TIME_ZONE_SIZE);
	if (!cursor_read(&in, &second, sizeof(second)))
		return error_new("its header at byte %d has only %zu bytes", ETL_BUFFER_HEADER_SIZE,
				 record.payload.size);
	*header = (struct etl_header){
		.buffer_size = first.buffer_size,
		.windows_build = first.windows_build,
		.written_count = first.buffer_count,
		.size_max = (uint64_t)first.file_size_max << (first.mode & MODE_SIZE_IN_KIB ? 10 : 20),
		.is_circular = first.mode & MODE_CIRCULAR,
		.is_in_series = first.mode & MODE_NEW_FILE,
		.lost_events = first.lost_events,
		.lost_buffers = second.lost_buffers,
		.pointer_size = first.pointer_size == 4 ? 4 : 8,
		.start_ticks = record.ticks,
	};
	return set_clock(header, &first, &second);
}

int64_t etl_header_time_ns(const struct etl_header *header, int64_t ticks)
{
	return recording_clamp_time(ticks_to_ns(MAX(ticks - header->zero_ticks, 0), header->ticks_per_second));
}
