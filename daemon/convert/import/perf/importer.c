/* Reads perf.data, as a file or as the stream that perf writes to a pipe. A header describes the recorded events, and
 * the records follow as perf drained them from the ring of each CPU, perhaps compressed. A first pass counts them and
 * notes the oldest time of each batch. The second sorts them by those watermarks. */
#include "convert/decode/eventheader/eventheader.h"
#include "convert/decode/tracefs.h"
#include "convert/import/perf/changes.h"
#include "convert/import/perf/lost_mappings.h"
#include "convert/import/perf/off_cpu.h"
#include "convert/import/perf/other_records.h"
#include "convert/import/perf/schemas.h"
#include "convert/import/perf/stacks.h"
#include "convert/model/scheduler.h"
#include "convert/source/recording.h"
#include "convert/source/sorter.h"

enum { COMMON_FLAGS_OFFSET = 2 };

struct perf {
	struct source *source;
	const struct input *input;
	struct perf_header header;
	VECTOR(struct perf_schema) schemas; /* for each event, and then for samples of none */
	struct perf_changes changes;
	struct perf_losses losses;
	struct perf_lost_mappings lost_mappings;
	struct perf_off_cpu off_cpu;
	struct perf_others others;
	struct perf_rounds rounds;
	struct perf_stacks stacks;
	struct eventheaders eventheaders;
	/* These release records at least as early as perf's round markers would, and also in files that have none. */
	watermarks watermarks;

	/* Of the current pass. */
	size_t batch_count;
	int64_t last_time_ns;
	MAP(uint64_t) counter_values;
	struct sorter sorter;
	struct stage *sink;
};

typedef struct error *sample_receiver(struct perf *perf, const struct perf_sample *sample, struct event *event);

static bool recognises(const struct input *input)
{
	return bytes_start_with(input->content, PERF_MAGIC) || bytes_start_with(input->content, "2ELIFREP") ||
	       bytes_start_with(input->content, "PERFFILE");
}

/* A record without a time stays behind the one before it. What perf found running was there before all. */
static int64_t place_in_time(struct perf *perf, const struct perf_record *record, const struct perf_sample *sample)
{
	if (sample->has_time)
		return perf->last_time_ns = sample->time_ns;
	bool is_timed = perf->header.events.items[0].flags & ATTRIBUTE_ID_IN_ALL &&
			perf->header.events.items[0].sample_type & PERF_SAMPLE_TIME;

	return is_timed && perf_record_is_change(record->type) ? TIME_BEFORE_ALL : perf->last_time_ns;
}

static const struct perf_schema *schema_of(const struct perf *perf, uint32_t event)
{
	return &perf->schemas.items[MIN(event, perf->header.events.count)];
}

static struct error *emit_sample(struct perf *perf, const struct perf_sample *sample, struct event *event,
				 sample_receiver *receive)
{
	const struct perf_schema *schema = schema_of(perf, sample->event);
	struct cursor raw = cursor_at(sample->raw, PERF_COMMON_SIZE);

	event->schema = schema->id;
	event->weight = sample->period;
	if (schema->has_format && sample->raw.size >= PERF_COMMON_SIZE)
		event->wake = wake_kind_of_flags(sample->raw.data[COMMON_FLAGS_OFFSET]);
	event->payload = schema->has_format ? cursor_rest(&raw) : bytes_of_object(sample);
	return receive(perf, sample, event);
}

/* A sample may read its group's counters. Its weight is then how far its own has advanced, and each that takes no
 * samples itself gets a derived one. */
static struct error *split_sample(struct perf *perf, const struct perf_sample *sample, struct event *event,
				  sample_receiver *receive)
{
	const struct perf_attributes *events = perf->header.events.items;
	struct cursor in = sample->counters;
	struct perf_counter counter;
	bool has_own = false;

	while (in.left && perf_counter_next(&events[sample->event], &in, &counter)) {
		struct perf_sample member = *sample;
		struct event copy = *event;

		member.event = counter.id ? perf_header_find_event(&perf->header, counter.id) : INTERN_MISSING;
		bool is_own = member.event == sample->event && !has_own;

		if (!is_own &&
		    (member.event == INTERN_MISSING || member.event == sample->event || events[member.event].period))
			continue;
		uint64_t key[] = {counter.id, events[sample->event].flags & ATTRIBUTE_INHERIT ? sample->tid : 0};
		uint64_t *last = map_slot(&perf->counter_values, key);

		member.is_derived = !is_own;
		member.period = counter.value - *last;
		member.raw.size = is_own ? member.raw.size : 0;
		*last = counter.value;
		has_own |= is_own;
		if (is_own || member.period)
			TRY(emit_sample(perf, &member, &copy, receive));
	}
	return has_own ? NULL : emit_sample(perf, sample, event, receive);
}

static struct error *count_sample(struct perf *perf, const struct perf_sample *sample, struct event *event)
{
	const struct perf_schema *known = schema_of(perf, sample->event);
	struct schema *schema = source_schema(&perf->source->trace, event->schema);
	const struct perf_attributes *attributes =
		sample->event == INTERN_MISSING ? NULL : &perf->header.events.items[sample->event];

	schema->record_count++;
	if (known->has_format)
		schema_note_period(schema, sample->period);
	schema->is_extra = schema->is_derived &= sample->is_derived;
	if (known->is_carrier)
		perf->losses.malformed_eventheaders +=
			!eventheader_survey(&perf->eventheaders, &perf->source->trace, event);
	else if (known->has_format)
		perf->losses.undecoded_samples +=
			!sample->is_whole || !tracefs_payload_is_whole(schema, event->payload);
	else
		perf->losses.undecoded_samples += !sample->is_whole || !attributes ||
						  (attributes->type == PERF_TYPE_TRACEPOINT && sample->raw.size);
	return NULL;
}

static struct error *survey_sample(struct perf *perf, struct perf_record record, struct perf_sample *sample)
{
	if (!schema_of(perf, sample->event)->is_off_cpu)
		return split_sample(perf, sample, &(struct event){0}, count_sample);
	perf_off_cpu_unpack(&perf->off_cpu, &perf->header, sample);
	perf_off_cpu_note_sample(&perf->off_cpu, &perf->header, record, sample);
	return emit_sample(perf, sample, &(struct event){0}, count_sample);
}

static struct error *survey_batch(struct perf *perf, struct perf_batch *batch)
{
	struct source *source = perf->source;
	int64_t oldest_ns = INT64_MAX;
	struct perf_sample sample;

	for (struct perf_record record; perf_record_next(&batch->records, &record);) {
		perf_sample_read(&perf->header, &record, &sample);
		int64_t time_ns = place_in_time(perf, &record, &sample);

		oldest_ns = MIN(oldest_ns, time_ns);
		if (sample.has_time)
			recording_note_time(source, time_ns);
		perf_lost_mappings_survey(&perf->lost_mappings, record.type, &sample);
		perf_rounds_note(&perf->rounds, record.type,
				 sample.has_time && !schema_of(perf, sample.event)->is_off_cpu);
		if (record.type == PERF_RECORD_SAMPLE) {
			TRY(survey_sample(perf, record, &sample));
			continue;
		}
		uint32_t schema = perf_others_schema(&perf->others, &source->trace, record.type);

		source_schema(&source->trace, schema)->record_count++;
		perf_changes_survey(&perf->changes, record);
		perf_off_cpu_note_thread(&perf->off_cpu, record);
		perf_losses_note(&perf->losses, &perf->header, record, &sample);
		if (record.type == PERF_DEFERRED_CHAIN)
			perf_stacks_note_deferred(&perf->stacks, record, sample.tid);
	}
	vector_push(&perf->watermarks, oldest_ns);
	return NULL;
}

static struct error *read_batches(struct perf *perf, struct error *(*take)(struct perf *perf, struct perf_batch *batch))
{
	const struct perf_header *header = &perf->header;

	perf->last_time_ns = TIME_BEFORE_ALL;
	perf->counter_values.count = perf->batch_count = 0;
	for (size_t part = 0; part <= perf->input->continuations.count; part++) {
		struct bytes content = part ? perf->input->continuations.items[part - 1] : header->content;
		CLEANUP(perf_stream_free)
		struct perf_stream stream =
			perf_stream_over(content, part ? 0 : header->data_start, part ? content.size : header->data_end,
					 header->is_big_endian);

		for (struct perf_batch batch; perf_stream_next(&stream, &batch); perf->batch_count++)
			TRY(take(perf, &batch));
		if (perf->sink)
			continue;
		if (stream.problem)
			diagnostics_gap(&perf->source->diagnostics, "%s", stream.problem);
		else if (header->is_pipe && perf_rounds_are_cut(&perf->rounds))
			diagnostics_gap(&perf->source->diagnostics,
					"it is cut short at byte %s, inside a round of perf's; the records "
					"before it were read",
					count_text(content.size).text);
	}
	return NULL;
}

static const char *advise_on_cut_stack(const struct trace *trace, const struct schema *schema, uint64_t copied,
				       uint64_t needed)
{
	/* A record has at most 64 KiB, with all else that it holds. */
	enum { COPY_SIZE_MAX = 63 << 10 };

	/* A copy also ends at the first page that is not in memory, whatever its size. */
	if (!copied || copied < schema->stack_copy_size || needed > COPY_SIZE_MAX)
		return NULL;
	return "record with 'perf record --call-graph dwarf,65528'";
}

static void choose_processor(struct perf *perf)
{
	const char *name = pool_string(perf->header.pool, perf->header.processor);

	if (*name)
		perf->source->trace.processor =
			STRING_IS_ONE_OF(name, "aarch64", "arm64") ? &processor_arm64 : &processor_x86_64;
	perf->stacks.can_unwind =
		!perf->header.is_big_endian && STRING_IS_ONE_OF(name, "", "x86_64", "aarch64", "arm64");
	perf->source->trace.advice.on_cut_stack = perf->stacks.can_unwind ? advise_on_cut_stack : NULL;
}

static struct error *open_perf(const struct input *input, struct source *source, void **out)
{
	struct perf *perf = *out = NEW(struct perf);

	*perf = (struct perf){source, input, .changes = {&perf->header}, .lost_mappings = {.header = &perf->header}};
	recording_begin(source, "perf");
	source->trace.advice.on_missing_cpus = "; perf record --sample-cpu says them";
	TRY(perf_header_read(&perf->header, source, input->content));
	if (perf->header.is_folder && !input->continuations.count)
		diagnostics_warn(
			&source->diagnostics,
			"perf wrote it as part of a folder; if there are files data.N beside it, give that folder");
	choose_processor(perf);
	vector_for_each(event, &perf->header.events)
		vector_push(&perf->schemas, perf_schema_add(&perf->header, event));
	vector_push(&perf->schemas, perf_schema_add(&perf->header, NULL));
	perf_off_cpu_open(&perf->off_cpu, &perf->header, perf->schemas.items[0].id);
	TRY(read_batches(perf, survey_batch));
	perf_off_cpu_finish_survey(&perf->off_cpu, &perf->header);
	perf_lost_mappings_finish_survey(&perf->lost_mappings, &perf->losses);
	watermarks_finish(&perf->watermarks);
	if (perf->header.problem)
		diagnostics_gap(&source->diagnostics, "%s", perf->header.problem);
	perf_losses_describe(&perf->losses, &perf->header, perf->schemas.items[0].id);
	return NULL;
}

static struct error *deliver_sample(struct perf *perf, const struct perf_sample *sample, struct event *event)
{
	if (schema_of(perf, sample->event)->is_carrier)
		eventheader_decode(&perf->eventheaders, &perf->source->trace, event);
	return stage_add(perf->sink, event);
}

static struct event event_of(const struct perf_sample *sample, int64_t time_ns)
{
	struct event event = {
		.time_ns = MAX(time_ns, 0),
		.cpu = MAX(sample->cpu, ID_UNKNOWN),
		.pid = MAX(sample->pid, ID_UNKNOWN),
		.tid = MAX(sample->tid, ID_UNKNOWN),
		.count = 1,
	};

	if (!event.tid && !event.pid)
		event.comm = bytes_of_string("swapper");
	return event;
}

static struct error *deliver_wait(struct perf *perf, const struct perf_sample *sample, int64_t time_ns)
{
	struct event event = event_of(sample, time_ns);

	/* A total may be longer than the time from the first record to its own. It keeps its length. */
	event.span = span_of_wait(sample->is_whole ? SPAN_WHOLE : SPAN_NONE,
				  MAX(event.time_ns - (int64_t)sample->period, 0), sample->period);
	event.raw_stack = perf_stacks_read(&perf->stacks, &perf->header, sample);
	return emit_sample(perf, sample, &event, deliver_sample);
}

static struct error *deliver(void *context, const struct sorter_batch *batch, const struct sorter_item *item)
{
	struct perf *perf = context;
	struct cursor in = cursor_in_order((struct bytes){(const uint8_t *)batch->tag + item->offset, UINT16_MAX},
					   perf->header.is_big_endian);
	int64_t time_ns = item->time_ns == TIME_BEFORE_ALL ? TIME_BEFORE_ALL
							   : item->time_ns - perf->source->trace.clock_origin_ns;
	struct perf_record record;
	struct perf_sample sample;

	perf_lost_mappings_advance(&perf->lost_mappings, item->time_ns);
	perf_record_next(&in, &record);
	perf_sample_read(&perf->header, &record, &sample);
	if (record.type == PERF_RECORD_SAMPLE && schema_of(perf, sample.event)->is_off_cpu) {
		perf_off_cpu_unpack(&perf->off_cpu, &perf->header, &sample);
		/* The first pass has kept the totals, which have no time. */
		return sample.has_time ? deliver_wait(perf, &sample, time_ns) : NULL;
	}
	struct event event = event_of(&sample, time_ns);

	if (record.type == PERF_RECORD_SAMPLE) {
		event.raw_stack = perf_stacks_read(&perf->stacks, &perf->header, &sample);
		return split_sample(perf, &sample, &event, deliver_sample);
	}
	if (record.type == PERF_RECORD_EXIT)
		for (const struct perf_sample *total; (total = perf_off_cpu_next_at_exit(&perf->off_cpu, record));)
			TRY(deliver_wait(perf, total, time_ns));
	if (perf_record_is_change(record.type))
		perf_changes_apply(&perf->changes, record, time_ns, &perf->lost_mappings.changes);
	event.schema = perf_others_schema(&perf->others, &perf->source->trace, record.type);
	perf_others_decode(&perf->others, record, &event);
	return stage_add(perf->sink, &event);
}

/* A batch's tag is the address of its records. */
static struct error *sort_batch(struct perf *perf, struct perf_batch *batch)
{
	struct sorter_batch *sorted = NEW(struct sorter_batch);
	const uint8_t *start = batch->records.next;
	struct perf_sample sample;
	struct perf_record record;

	sorted->data = batch->is_in_file ? NULL : memory_copy(start, batch->records.left);
	sorted->tag = (uintptr_t)(sorted->data ?: start);
	for (uint32_t offset = 0; perf_record_next(&batch->records, &record); offset += record.size) {
		perf_sample_read_time(&perf->header, &record, &sample);
		vector_push(&sorted->items, {place_in_time(perf, &record, &sample), offset});
	}
	sorter_add(&perf->sorter, sorted);
	source_tell_progress(perf->source, perf->batch_count + 1, perf->watermarks.count);
	return sorter_release(&perf->sorter, watermarks_after(&perf->watermarks, perf->batch_count), deliver, perf);
}

static struct error *run(void *state, struct stage *sink)
{
	struct perf *perf = state;

	perf->sink = sink;
	perf_lost_mappings_start(&perf->lost_mappings, sink);
	TRY(read_batches(perf, sort_batch));
	for (const struct perf_sample *total; (total = perf_off_cpu_next_at_end(&perf->off_cpu));)
		TRY(deliver_wait(perf, total, perf->source->trace.duration_ns));
	diagnostics_count_gap(&perf->source->diagnostics, "could not unwind", perf->stacks.unwindless_count, "stack",
			      "of code that is neither x86-64 nor arm64");
	return NULL;
}

static void free_perf(void *state)
{
	struct perf *perf = state;

	perf_header_free(&perf->header);
	vector_free(&perf->schemas);
	intern_table_free(&perf->changes.symbol_files);
	vector_free(&perf->losses.events);
	perf_lost_mappings_free(&perf->lost_mappings);
	perf_off_cpu_free(&perf->off_cpu);
	value_list_free(&perf->others.values);
	perf_stacks_free(&perf->stacks);
	eventheaders_free(&perf->eventheaders);
	vector_free(&perf->watermarks);
	map_free(&perf->counter_values);
	sorter_free(&perf->sorter);
	free(perf);
}

const struct importer perf_importer = {
	.name = "perf.data", .recognises = recognises, .open = open_perf, .run = run, .free = free_perf};
