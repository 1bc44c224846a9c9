#include "convert/import/perf/plain_samples.h"

#include "convert/import/perf/changes.h"
#include "convert/model/scheduler.h"

#define WORD sizeof(uint64_t)

enum {
	COMMON_FLAGS_OFFSET = 2,
	/* An event without a format has its sample's parts as fields. These are the ones that a parsed sample keeps. */
	KEPT_PARTS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
		     PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
};

int64_t perf_place_in_time(const struct perf_header *header, const struct perf_record *record,
			   const struct perf_sample *sample, int64_t *last_ns)
{
	if (sample->has_time)
		return *last_ns = sample->time_ns;
	bool is_timed = header->events.items[0].flags & ATTRIBUTE_ID_IN_ALL &&
			header->events.items[0].sample_type & PERF_SAMPLE_TIME;

	/* What perf found running was there before all. */
	return is_timed && perf_record_is_change(record->type) ? TIME_BEFORE_ALL : *last_ns;
}

uint8_t perf_sample_wake_kind(const struct perf_sample *sample)
{
	return sample->raw.size >= PERF_COMMON_SIZE ? wake_kind_of_flags(sample->raw.data[COMMON_FLAGS_OFFSET]) : 0;
}

static bool is_plain(struct perf_layout layout, const struct perf_record *record, const struct perf_sample *sample)
{
	return record->type == PERF_RECORD_SAMPLE && sample->has_time && sample->event != INTERN_MISSING &&
	       !layout.schemas[sample->event].is_off_cpu && !layout.schemas[sample->event].is_carrier &&
	       !(layout.header->events.items[sample->event].sample_type & PERF_SAMPLE_READ);
}

static void add_to_summary(struct perf_summary *summary, const struct perf_sample *sample)
{
	struct perf_sample_count *count = vector_slot(&summary->events, sample->event);
	struct perf_stretch *last =
		summary->stretches.count ? &summary->stretches.items[summary->stretches.count - 1] : NULL;

	if (!last || !last->sample_count || last->cpu != sample->cpu) {
		last = vector_extend(&summary->stretches, 1);
		*last = (struct perf_stretch){.cpu = sample->cpu, .oldest_ns = INT64_MAX, .newest_ns = INT64_MIN};
	}
	last->sample_count++;
	last->oldest_ns = MIN(last->oldest_ns, sample->time_ns);
	last->newest_ns = MAX(last->newest_ns, sample->time_ns);
	last->last_ns = sample->time_ns;
	count->count++;
	count->period_max = MAX(count->period_max, sample->period);
}

void perf_summarise(struct perf_layout layout, struct cursor records, struct perf_summary *out)
{
	struct perf_record record;
	struct perf_sample sample;

	out->stretches.count = out->events.count = 0;
	for (uint32_t offset = 0; perf_record_next(&records, &record); offset += record.size) {
		if (perf_sample_read_head(layout.header, &record, &sample) && is_plain(layout, &record, &sample))
			add_to_summary(out, &sample);
		else
			vector_push(&out->stretches, {.offset = offset});
	}
}

/* Takes the marker of a context, if the chain goes on with that one, and the addresses behind it. */
static struct bytes take_context(struct cursor *chain, uint64_t context)
{
	struct cursor in = *chain;
	size_t size = 0;

	if (cursor_u64(&in) != context)
		return (struct bytes){0};
	*chain = in;
	while (in.left && cursor_u64(&in) < PERF_CONTEXT_MAX)
		size += WORD;
	return cursor_take(chain, size);
}

/* Finds the frames where they lie in the record, and says whether they can be used as they are. stacks.c has the rules
 * for all others. */
static bool find_frames(const struct perf_attributes *event, const struct perf_record *record,
			const struct perf_sample *sample, struct bytes *kernel, struct bytes *user)
{
	struct cursor chain = sample->chain;

	*kernel = take_context(&chain, PERF_CONTEXT_KERNEL);
	*user = take_context(&chain, PERF_CONTEXT_USER);
	if (chain.left || record->body.is_big_endian || sample->branches.left || sample->stack.size)
		return false;
	if (kernel->size || user->size || !sample->ip)
		return true;
	struct bytes ip = {record->body.next + (event->sample_type & PERF_SAMPLE_IDENTIFIER ? WORD : 0), WORD};

	*(sample->mode == PERF_RECORD_MISC_KERNEL ? kernel : user) = ip;
	return sample->mode == PERF_RECORD_MISC_KERNEL || sample->mode == PERF_RECORD_MISC_USER;
}

static struct perf_extent extent_of(const struct perf_record *record, struct bytes part)
{
	const uint8_t *start = record->body.next - sizeof(struct perf_event_header);

	return (struct perf_extent){.offset = part.size ? part.data - start : 0, .size = part.size};
}

static struct perf_parsed_sample parse(struct perf_layout layout, const struct perf_record *record,
				       const struct perf_sample *sample)
{
	const struct perf_attributes *event = &layout.header->events.items[sample->event];
	bool has_format = layout.schemas[sample->event].has_format;
	struct bytes kernel, user;

	if ((!has_format && event->sample_type & ~(uint64_t)KEPT_PARTS) ||
	    !find_frames(event, record, sample, &kernel, &user))
		return (struct perf_parsed_sample){.is_plain = true};
	/* A chain has its markers, which tell the kernel's frames from the others. A lone address has the mode. */
	struct fingerprint stack = sample->chain.left > 2 * WORD ? fingerprint_of(cursor_rest(&sample->chain))
								 : fingerprint_extend((struct fingerprint){kernel.size},
										      kernel.size ? kernel : user);

	return (struct perf_parsed_sample){.is_plain = true,
					   .is_parsed = true,
					   .is_whole = sample->is_whole,
					   .wake = has_format ? perf_sample_wake_kind(sample) : 0,
					   .event = sample->event,
					   .pid = sample->pid,
					   .tid = sample->tid,
					   .cpu = sample->cpu,
					   .raw = extent_of(record, sample->raw),
					   .kernel_frames = extent_of(record, kernel),
					   .user_frames = extent_of(record, user),
					   .period = sample->period,
					   .ip = sample->ip,
					   .stack = stack};
}

struct sorter_batch *perf_parse_batch(struct perf_layout layout, struct cursor records, int64_t time_before_ns)
{
	struct sorter_batch *batch = NEW(struct sorter_batch);
	VECTOR(struct perf_parsed_sample) parsed = {0};
	struct perf_record record;
	struct perf_sample sample;

	batch->tag = (uintptr_t)records.next;
	for (uint32_t offset = 0; perf_record_next(&records, &record); offset += record.size) {
		perf_record_prefetch(&records, record.size);
		perf_sample_read(layout.header, &record, &sample);
		vector_push(&batch->items,
			    {perf_place_in_time(layout.header, &record, &sample, &time_before_ns), offset});
		*vector_extend(&parsed, 1) = is_plain(layout, &record, &sample) ? parse(layout, &record, &sample)
										: (struct perf_parsed_sample){0};
	}
	batch->details = parsed.items;
	return batch;
}
