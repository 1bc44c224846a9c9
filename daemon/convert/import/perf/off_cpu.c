#include "convert/import/perf/off_cpu.h"

#include "convert/source/recording.h"

struct thread_ids {
	int32_t pid, tid;
};

struct perf_total {
	struct perf_record record;
	uint8_t *body; /* a copy, which the record and the sample point into */
	struct perf_sample sample;
	struct perf_total *next;
};

void perf_off_cpu_open(struct perf_off_cpu *off_cpu, const struct perf_header *header, uint32_t first_schema)
{
	struct source *source = header->source;

	for (size_t index = 0; index < header->events.count; index++) {
		if (!header->events.items[index].is_off_cpu)
			continue;
		/* This schema has no records. It lets --event find the waits by perf's name for them too. */
		uint32_t carrier = recording_add_schema(&source->trace,
							pool_string(&source->pool, header->events.items[index].name));

		source_schema(&source->trace, first_schema + index)->carrier = carrier + 1;
		off_cpu->is_recorded = true;
	}
}

static void read_raw_data(const struct perf_header *header, struct perf_sample *sample)
{
	struct cursor in = cursor_in_order(sample->raw, header->is_big_endian);
	struct perf_sample wait = *sample;

	wait.pid = (int32_t)cursor_u32(&in);
	wait.tid = (int32_t)cursor_u32(&in);
	wait.period = cursor_u64(&in);
	wait.chain = cursor_in_order(cursor_take_array(&in, cursor_u64(&in), sizeof(uint64_t)), header->is_big_endian);
	wait.cgroup = cursor_u64(&in);
	struct cursor frames = wait.chain;

	cursor_u64(&frames); /* the mark that user frames follow */
	wait.ip = cursor_u64(&frames);
	wait.mode = PERF_RECORD_MISC_USER;
	if (in.overrun)
		sample->is_whole = false;
	else
		*sample = wait;
}

void perf_off_cpu_unpack(const struct perf_off_cpu *off_cpu, const struct perf_header *header,
			 struct perf_sample *sample)
{
	if (header->events.items[sample->event].sample_type & PERF_SAMPLE_RAW)
		read_raw_data(header, sample);
	struct thread_ids ids = {.pid = sample->pid, .tid = sample->tid}, swapped = {.pid = ids.tid, .tid = ids.pid};

	/* The order of the two depends on the byte order, and perf 6.16 has them reversed in waits that have a time. */
	if (!map_find(&off_cpu->waiting, ids) && map_find(&off_cpu->waiting, swapped)) {
		sample->pid = swapped.pid;
		sample->tid = swapped.tid;
	}
	if (!sample->has_time)
		sample->cpu = ID_UNKNOWN;
	sample->period = sample->is_whole ? recording_clamp_time(sample->period) : 0;
}

static struct thread_ids read_thread(struct perf_record record)
{
	struct thread_ids ids = {.pid = (int32_t)cursor_u32(&record.body)};

	if (record.type != PERF_RECORD_COMM)
		cursor_u32(&record.body); /* the parent's pid */
	ids.tid = (int32_t)cursor_u32(&record.body);
	return ids;
}

void perf_off_cpu_note_thread(struct perf_off_cpu *off_cpu, struct perf_record record)
{
	if (!off_cpu->is_recorded ||
	    (record.type != PERF_RECORD_COMM && record.type != PERF_RECORD_FORK && record.type != PERF_RECORD_EXIT))
		return;
	struct thread_ids ids = read_thread(record);

	map_slot(&off_cpu->waiting, ids);
}

void perf_off_cpu_note_sample(struct perf_off_cpu *off_cpu, const struct perf_header *header, struct perf_record record,
			      const struct perf_sample *sample)
{
	if (sample->has_time) {
		if (sample->period < (uint64_t)sample->time_ns)
			recording_note_time(header->source, sample->time_ns - (int64_t)sample->period);
		return;
	}
	uint8_t *body = memory_copy(record.body.next, record.body.left);

	record.body = cursor_in_order((struct bytes){body, record.body.left}, header->is_big_endian);
	vector_push(&off_cpu->totals, {.record = record, .body = body});
}

void perf_off_cpu_finish_survey(struct perf_off_cpu *off_cpu, const struct perf_header *header)
{
	size_t count = off_cpu->totals.count;

	for (size_t index = count; index-- > 0;) {
		struct perf_total *total = &off_cpu->totals.items[index];

		perf_sample_read(header, &total->record, &total->sample);
		perf_off_cpu_unpack(off_cpu, header, &total->sample);
		struct thread_ids ids = {.pid = total->sample.pid, .tid = total->sample.tid};
		struct perf_total **list = map_slot(&off_cpu->waiting, ids);

		total->next = *list;
		*list = total;
	}
	if (count)
		diagnostics_warn(
			&header->source->diagnostics,
			"perf has summed waits into %s off-cpu record%s without a time, placed at the thread's "
			"exit or the trace's end; a part of the trace does not get its true share of them",
			count_text(count).text, plural(count));
}

static const struct perf_sample *take_first(struct perf_total **list)
{
	struct perf_total *total = *list;

	if (!total)
		return NULL;
	*list = total->next;
	return &total->sample;
}

const struct perf_sample *perf_off_cpu_next_at_exit(struct perf_off_cpu *off_cpu, struct perf_record exit)
{
	struct thread_ids ids = read_thread(exit);

	return off_cpu->totals.count ? take_first(map_slot(&off_cpu->waiting, ids)) : NULL;
}

const struct perf_sample *perf_off_cpu_next_at_end(struct perf_off_cpu *off_cpu)
{
	for (; off_cpu->drained_count < off_cpu->waiting.count; off_cpu->drained_count++)
		if (off_cpu->waiting.items[off_cpu->drained_count])
			return take_first(&off_cpu->waiting.items[off_cpu->drained_count]);
	return NULL;
}

void perf_off_cpu_free(struct perf_off_cpu *off_cpu)
{
	vector_for_each(total, &off_cpu->totals)
		free(total->body);
	vector_free(&off_cpu->totals);
	map_free(&off_cpu->waiting);
}
