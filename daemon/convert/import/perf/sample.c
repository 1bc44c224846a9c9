#include "convert/import/perf/sample.h"

#include "convert/source/recording.h"

#define WORD sizeof(uint64_t)
/* perf gives such times to the records that it wants sorted last, like the totals of --off-cpu. */
#define MADE_UP_TIMES_START (UINT64_MAX << 32)

enum {
	READ_TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
	BEFORE_ID = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
	AFTER_ID = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU,
	IN_ALL_RECORDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | AFTER_ID | PERF_SAMPLE_IDENTIFIER,
};

static size_t size_of(uint64_t parts)
{
	return __builtin_popcountll(parts) * WORD;
}

static inline uint64_t read_if(struct cursor *in, uint64_t is_there)
{
	return is_there ? cursor_u64(in) : 0;
}

/* All events of a file have the id in one place. What perf made up itself has the id 0. */
static uint32_t find_event(const struct perf_header *header, struct cursor in, bool is_sample)
{
	uint64_t type = header->events.items[0].sample_type;

	if (header->events.count == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return 0;
	size_t distance = type & PERF_SAMPLE_IDENTIFIER ? 0 : size_of(type & (is_sample ? BEFORE_ID : AFTER_ID));

	cursor_take(&in, is_sample ? distance : in.left - distance - WORD);
	uint64_t id = cursor_u64(&in);

	return id ? perf_header_find_event(header, id) : 0;
}

static inline void read_identity(struct cursor *in, uint64_t type, struct perf_sample *out)
{
	if (type & PERF_SAMPLE_TID && in->left >= WORD) {
		out->pid = (int32_t)cursor_u32(in);
		out->tid = (int32_t)cursor_u32(in);
	}
	uint64_t time_ns = read_if(in, type & PERF_SAMPLE_TIME);

	out->has_time = time_ns && time_ns < MADE_UP_TIMES_START;
	out->time_ns = recording_clamp_time(time_ns);
	out->address = read_if(in, type & PERF_SAMPLE_ADDR);
	read_if(in, type & PERF_SAMPLE_ID);
	read_if(in, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU && in->left >= WORD) {
		out->cpu = (int32_t)cursor_u32(in);
		cursor_u32(in);
	}
}

static struct cursor split_array(struct cursor *in, uint64_t count, size_t item_size)
{
	return cursor_in_order(cursor_take_array(in, count, item_size), in->is_big_endian);
}

static struct cursor split_counters(struct cursor *in, uint64_t format)
{
	size_t size = WORD + size_of(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));

	if (!(format & PERF_FORMAT_GROUP))
		return cursor_split(in, size + size_of(format & READ_TIMES));
	uint64_t count = cursor_u64(in);

	cursor_take(in, size_of(format & READ_TIMES));
	return split_array(in, count, size);
}

bool perf_counter_next(const struct perf_attributes *event, struct cursor *in, struct perf_counter *out)
{
	out->value = cursor_u64(in);
	cursor_take(in, event->read_format & PERF_FORMAT_GROUP ? 0 : size_of(event->read_format & READ_TIMES));
	out->id = read_if(in, event->read_format & PERF_FORMAT_ID);
	read_if(in, event->read_format & PERF_FORMAT_LOST);
	return !in->overrun;
}

static void read_stacks(struct cursor *in, const struct perf_attributes *event, struct perf_sample *out)
{
	uint64_t type = event->sample_type;

	if (type & PERF_SAMPLE_CALLCHAIN)
		out->chain = split_array(in, cursor_u64(in), WORD);
	if (type & PERF_SAMPLE_RAW)
		out->raw = cursor_take(in, cursor_u32(in));
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		uint64_t count = cursor_u64(in);

		read_if(in, event->branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
		out->branches = split_array(in, count, PERF_BRANCH_SIZE);
		cursor_take_array(in, event->branch_type & PERF_BRANCH_HAS_COUNTERS ? count : 0, WORD);
	}
	out->register_abi = read_if(in, type & PERF_SAMPLE_REGS_USER);
	if (out->register_abi)
		out->registers = cursor_split(in, size_of(event->user_registers));
	out->stack = cursor_take(in, read_if(in, type & PERF_SAMPLE_STACK_USER));
	uint64_t filled = read_if(in, out->stack.size);

	out->stack.size = MIN(out->stack.size, filled);
}

static inline void read_head(struct cursor *in, const struct perf_attributes *event, struct perf_sample *out)
{
	uint64_t type = event->sample_type;

	read_if(in, type & PERF_SAMPLE_IDENTIFIER);
	out->ip = read_if(in, type & PERF_SAMPLE_IP);
	read_identity(in, type, out);
	if (type & PERF_SAMPLE_PERIOD)
		out->period = cursor_u64(in);
	else
		out->period = event->flags & ATTRIBUTE_FREQUENCY ? 1 : event->period;
}

/* A cursor that nothing else can reach stays in registers. */
static __attribute__((flatten)) void read_sample(struct cursor body, const struct perf_attributes *event,
						 struct perf_sample *out)
{
	struct cursor *in = &body;
	uint64_t type = event->sample_type;

	read_head(in, event, out);
	if (type & PERF_SAMPLE_READ)
		out->counters = split_counters(in, event->read_format);
	read_stacks(in, event, out);
	out->weight = read_if(in, type & PERF_SAMPLE_WEIGHT_TYPE);
	out->data_source = read_if(in, type & PERF_SAMPLE_DATA_SRC);
	out->transaction = read_if(in, type & PERF_SAMPLE_TRANSACTION);
	if (read_if(in, type & PERF_SAMPLE_REGS_INTR))
		cursor_take(in, size_of(event->interrupt_registers));
	out->physical_address = read_if(in, type & PERF_SAMPLE_PHYS_ADDR);
	out->cgroup = read_if(in, type & PERF_SAMPLE_CGROUP);
	out->data_page_size = read_if(in, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	out->code_page_size = read_if(in, type & PERF_SAMPLE_CODE_PAGE_SIZE);
	out->is_whole = !in->overrun;
}

static void read_ending(struct perf_record *record, const struct perf_attributes *event, struct perf_sample *out)
{
	struct cursor in = record->body;
	uint64_t type = event->sample_type & IN_ALL_RECORDS;

	if (!(event->flags & ATTRIBUTE_ID_IN_ALL) || in.left < size_of(type))
		return;
	record->body = cursor_split(&in, in.left - size_of(type));
	read_identity(&in, type, out);
	/* What perf made up has zeroes here. */
	if (!out->has_time && !out->pid && !out->tid)
		out->pid = out->tid = out->cpu = ID_UNKNOWN;
}

__attribute__((flatten)) bool perf_sample_read_head(const struct perf_header *header, const struct perf_record *record,
						    struct perf_sample *out)
{
	struct cursor in = record->body;

	out->event = record->type == PERF_RECORD_SAMPLE ? find_event(header, in, true) : INTERN_MISSING;
	if (out->event == INTERN_MISSING)
		return false;
	out->pid = out->tid = out->cpu = ID_UNKNOWN;
	read_head(&in, &header->events.items[out->event], out);
	return true;
}

void perf_sample_read(const struct perf_header *header, struct perf_record *record, struct perf_sample *out)
{
	const struct perf_attributes *events = header->events.items;
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	struct cursor in = record->body;

	*out = (struct perf_sample){INTERN_MISSING, record->misc & PERF_RECORD_MISC_CPUMODE_MASK, .pid = ID_UNKNOWN,
				    .tid = ID_UNKNOWN, .cpu = ID_UNKNOWN};
	if (!is_sample && (record->type > PERF_DEFERRED_CHAIN || !(events->flags & ATTRIBUTE_ID_IN_ALL)))
		return;
	out->event = find_event(header, in, is_sample);
	if (!is_sample)
		read_ending(record, &events[out->event == INTERN_MISSING ? 0 : out->event], out);
	else if (out->event != INTERN_MISSING)
		read_sample(in, &events[out->event], out);
	else
		read_sample(in,
			    &(struct perf_attributes){.sample_type = events->sample_type &
								     (PERF_SAMPLE_IDENTIFIER | BEFORE_ID)},
			    out);
}
