/* Reads perf.data, as a file or as the stream that perf writes to a pipe. A header describes the recorded events, and
 * the records follow as perf drained them from the ring of each CPU, perhaps compressed. A first pass counts them and
 * notes the oldest time of each batch. The second parses and sorts them. Workers do most of both. */
#include "convert/decode/eventheader/eventheader.h"
#include "convert/decode/tracefs.h"
#include "convert/import/perf/batches.h"
#include "convert/import/perf/changes.h"
#include "convert/import/perf/lost_mappings.h"
#include "convert/import/perf/off_cpu.h"
#include "convert/import/perf/other_records.h"
#include "convert/import/perf/plain_samples.h"
#include "convert/import/perf/stacks.h"
#include "convert/source/read_ahead.h"
#include "convert/source/recording.h"

struct perf {
	struct source *source;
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
	struct perf_batches batches;
	MAP(uint64_t) counter_values; /* of the current pass */

	/* Of the first pass. */
	struct perf_stream stream;
	int64_t last_time_ns;

	/* Of the second. */
	size_t opened_count; /* of the batches */
	struct sorter sorter;
	struct stage *sink;
};

/* A batch on its way through a worker. */
struct slot {
	struct perf_layout layout;
	struct perf_batch batch;
	uint8_t *copy; /* of the records, unless they are in the file */
	struct perf_summary summary;
	int64_t time_before_ns;
	struct sorter_batch *parsed;
};

typedef struct error *sample_receiver(struct perf *perf, const struct perf_sample *sample, struct event *event);

static bool recognises(const struct input *input)
{
	return bytes_start_with(input->content, PERF_MAGIC) || bytes_start_with(input->content, "2ELIFREP") ||
	       bytes_start_with(input->content, "PERFFILE");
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
	if (schema->has_format)
		event->wake = perf_sample_wake_kind(sample);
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

static void count_records(struct perf *perf, uint32_t event, struct perf_sample_count count, bool are_derived)
{
	const struct perf_schema *known = schema_of(perf, event);
	struct schema *schema = source_schema(&perf->source->trace, known->id);

	schema->record_count += count.count;
	if (known->has_format)
		schema_note_period(schema, count.period_max);
	schema->is_extra = schema->is_derived &= are_derived;
}

static bool is_decoded(struct perf *perf, uint32_t event, bool is_whole, struct bytes raw)
{
	const struct perf_schema *known = schema_of(perf, event);
	struct cursor payload = cursor_at(raw, PERF_COMMON_SIZE);

	if (!is_whole || event == INTERN_MISSING)
		return false;
	if (known->has_format)
		return tracefs_payload_is_whole(source_schema(&perf->source->trace, known->id), cursor_rest(&payload));
	return perf->header.events.items[event].type != PERF_TYPE_TRACEPOINT || !raw.size;
}

static struct error *count_sample(struct perf *perf, const struct perf_sample *sample, struct event *event)
{
	count_records(perf, sample->event, (struct perf_sample_count){1, sample->period}, sample->is_derived);
	if (schema_of(perf, sample->event)->is_carrier)
		perf->losses.malformed_eventheaders +=
			!eventheader_survey(&perf->eventheaders, &perf->source->trace, event);
	else
		perf->losses.undecoded_samples += !is_decoded(perf, sample->event, sample->is_whole, sample->raw);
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

static struct error *survey_record(struct perf *perf, struct cursor in, int64_t *oldest_ns)
{
	struct source *source = perf->source;
	struct perf_record record;
	struct perf_sample sample;

	perf_record_next(&in, &record);
	perf_sample_read(&perf->header, &record, &sample);
	int64_t time_ns = perf_place_in_time(&perf->header, &record, &sample, &perf->last_time_ns);

	*oldest_ns = MIN(*oldest_ns, time_ns);
	if (sample.has_time)
		recording_note_time(source, time_ns);
	perf_lost_mappings_survey(&perf->lost_mappings, record.type, &sample);
	perf_rounds_note(&perf->rounds, record.type, sample.has_time && !schema_of(perf, sample.event)->is_off_cpu);
	if (record.type == PERF_RECORD_SAMPLE)
		return survey_sample(perf, record, &sample);
	uint32_t schema = perf_others_schema(&perf->others, &source->trace, record.type);

	source_schema(&source->trace, schema)->record_count++;
	perf_changes_survey(&perf->changes, record);
	perf_off_cpu_note_thread(&perf->off_cpu, record);
	perf_losses_note(&perf->losses, &perf->header, record, &sample);
	if (record.type == PERF_DEFERRED_CHAIN)
		perf_stacks_note_deferred(&perf->stacks, record, sample.tid);
	return NULL;
}

/* Its oldest sample and its last tell as much as all of them would. */
static void survey_stretch(struct perf *perf, const struct perf_stretch *stretch, int64_t *oldest_ns)
{
	struct perf_sample sample = {.has_time = true, .cpu = stretch->cpu, .time_ns = stretch->oldest_ns};

	perf_lost_mappings_survey(&perf->lost_mappings, PERF_RECORD_SAMPLE, &sample);
	sample.time_ns = perf->last_time_ns = stretch->last_ns;
	perf_lost_mappings_survey(&perf->lost_mappings, PERF_RECORD_SAMPLE, &sample);
	perf_rounds_note(&perf->rounds, PERF_RECORD_SAMPLE, true);
	recording_note_time(perf->source, stretch->oldest_ns);
	recording_note_time(perf->source, stretch->newest_ns);
	*oldest_ns = MIN(*oldest_ns, stretch->oldest_ns);
}

static struct error *survey_batch(struct perf *perf, size_t part, const struct slot *slot)
{
	struct perf_listed_batch *listed = perf_batches_add(&perf->batches, part, &slot->batch);

	listed->time_before_ns = perf->last_time_ns;
	vector_for_each(stretch, &slot->summary.stretches) {
		struct cursor in = slot->batch.records;

		cursor_take(&in, stretch->offset);
		if (stretch->sample_count)
			survey_stretch(perf, stretch, &listed->oldest_ns);
		else
			TRY(survey_record(perf, in, &listed->oldest_ns));
	}
	vector_for_each(count, &slot->summary.events)
		if (count->count)
			count_records(perf, count - slot->summary.events.items, *count, false);
	return NULL;
}

static bool fill_from_stream(void *context, void *place)
{
	struct perf *perf = context;
	struct slot *slot = place;

	free(TAKE(slot->copy));
	slot->layout = (struct perf_layout){&perf->header, perf->schemas.items};
	if (!perf_stream_next(&perf->stream, &slot->batch))
		return false;
	if (!slot->batch.is_in_file)
		slot->batch.records.next = slot->copy = memory_copy(slot->batch.records.next, slot->batch.records.left);
	return true;
}

static void summarise(void *place)
{
	struct slot *slot = place;

	perf_summarise(slot->layout, slot->batch.records, &slot->summary);
}

static void free_slot(void *place)
{
	struct slot *slot = place;

	free(slot->copy);
	vector_free(&slot->summary.stretches);
	vector_free(&slot->summary.events);
	sorter_batch_free(slot->parsed);
}

static struct error *survey_part(struct perf *perf, size_t part)
{
	static const struct read_ahead_methods methods = {
		.slot_size = sizeof(struct slot), .fill = fill_from_stream, .prepare = summarise, .free = free_slot};
	CLEANUP(read_ahead_free) struct read_ahead ahead = {.methods = &methods, .context = perf};

	perf_stream_free(&perf->stream);
	perf->stream = perf_batches_open_part(&perf->batches, part);
	for (const struct slot *slot; (slot = read_ahead_next(&ahead));)
		TRY(survey_batch(perf, part, slot));
	input_release(perf->stream.content, 0, perf->stream.content.size);
	if (perf->stream.problem)
		diagnostics_gap(&perf->source->diagnostics, "%s", perf->stream.problem);
	else if (perf->header.is_pipe && perf_rounds_are_cut(&perf->rounds))
		diagnostics_gap(&perf->source->diagnostics,
				"it is cut short at byte %s, inside a round of perf's; the records before it were read",
				count_text(perf->stream.content.size).text);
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

	*perf = (struct perf){.source = source,
			      .changes = {&perf->header},
			      .lost_mappings = {.header = &perf->header},
			      .batches = {.input = input, .header = &perf->header},
			      .last_time_ns = TIME_BEFORE_ALL};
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
	for (size_t part = 0; part < perf_batches_part_count(&perf->batches); part++)
		TRY(survey_part(perf, part));
	perf_off_cpu_finish_survey(&perf->off_cpu, &perf->header);
	perf_lost_mappings_finish_survey(&perf->lost_mappings, &perf->losses);
	perf_batches_sort(&perf->batches);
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

static void start_event(struct event *event, int64_t time_ns, int32_t cpu, int32_t pid, int32_t tid)
{
	*event = (struct event){
		.time_ns = MAX(time_ns, 0),
		.cpu = MAX(cpu, ID_UNKNOWN),
		.pid = MAX(pid, ID_UNKNOWN),
		.tid = MAX(tid, ID_UNKNOWN),
		.count = 1,
	};
	if (!tid && !pid)
		event->comm = bytes_of_string("swapper");
}

static struct error *deliver_wait(struct perf *perf, const struct perf_sample *sample, int64_t time_ns)
{
	struct event event;

	start_event(&event, time_ns, sample->cpu, sample->pid, sample->tid);
	/* A total may be longer than the time from the first record to its own. It keeps its length. */
	event.span = span_of_wait(sample->is_whole ? SPAN_WHOLE : SPAN_NONE,
				  MAX(event.time_ns - (int64_t)sample->period, 0), sample->period);
	event.raw_stack = perf_stacks_read(&perf->stacks, &perf->header, sample);
	return emit_sample(perf, sample, &event, deliver_sample);
}

static struct bytes part_of(const uint8_t *record, struct perf_extent extent)
{
	return (struct bytes){record + extent.offset, extent.size};
}

static struct error *deliver_parsed(struct perf *perf, const struct perf_parsed_sample *parsed, const uint8_t *record,
				    int64_t time_ns)
{
	const struct perf_schema *schema = &perf->schemas.items[parsed->event];
	struct cursor raw = cursor_at(part_of(record, parsed->raw), PERF_COMMON_SIZE);
	struct perf_sample sample;
	struct event event;

	start_event(&event, time_ns, parsed->cpu, parsed->pid, parsed->tid);
	event.schema = schema->id;
	event.weight = parsed->period;
	event.wake = parsed->wake;
	event.raw_stack.kernel_frames = part_of(record, parsed->kernel_frames);
	event.raw_stack.user_frames = part_of(record, parsed->user_frames);
	event.raw_stack.fingerprint = parsed->stack;
	if (!schema->has_format)
		sample = (struct perf_sample){.has_time = true, .ip = parsed->ip, .period = parsed->period};
	event.payload = schema->has_format ? cursor_rest(&raw) : bytes_of_object(&sample);
	perf->losses.undecoded_samples +=
		!is_decoded(perf, parsed->event, parsed->is_whole, part_of(record, parsed->raw));
	return stage_add(perf->sink, &event);
}

static struct error *deliver(void *context, const struct sorter_batch *batch, const struct sorter_item *item)
{
	struct perf *perf = context;
	struct cursor in = cursor_in_order((struct bytes){(const uint8_t *)batch->tag + item->offset, UINT16_MAX},
					   perf->header.is_big_endian);
	int64_t time_ns = item->time_ns == TIME_BEFORE_ALL ? TIME_BEFORE_ALL
							   : item->time_ns - perf->source->trace.clock_origin_ns;
	const struct perf_parsed_sample *parsed =
		(const struct perf_parsed_sample *)batch->details + (item - batch->items.items);
	struct perf_record record;
	struct perf_sample sample;
	struct event event;

	perf_lost_mappings_advance(&perf->lost_mappings, item->time_ns);
	if (parsed->is_parsed)
		return deliver_parsed(perf, parsed, in.next, time_ns);
	perf_record_next(&in, &record);
	perf_sample_read(&perf->header, &record, &sample);
	if (record.type == PERF_RECORD_SAMPLE && schema_of(perf, sample.event)->is_off_cpu) {
		perf_off_cpu_unpack(&perf->off_cpu, &perf->header, &sample);
		/* The first pass has kept the totals, which have no time. */
		return sample.has_time ? deliver_wait(perf, &sample, time_ns) : NULL;
	}
	start_event(&event, time_ns, sample.cpu, sample.pid, sample.tid);
	if (parsed->is_plain)
		perf->losses.undecoded_samples += !is_decoded(perf, sample.event, sample.is_whole, sample.raw);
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

static bool fill_by_time(void *context, void *place)
{
	struct perf *perf = context;
	struct slot *slot = place;

	if (perf->opened_count == perf->batches.by_time.count)
		return false;
	struct perf_listed_batch *listed = perf->batches.by_time.items[perf->opened_count++];

	slot->layout = (struct perf_layout){&perf->header, perf->schemas.items};
	slot->batch.records = perf_batches_take(&perf->batches, listed, &slot->copy);
	slot->time_before_ns = listed->time_before_ns;
	return true;
}

static void parse(void *place)
{
	struct slot *slot = place;

	slot->parsed = perf_parse_batch(slot->layout, slot->batch.records, slot->time_before_ns);
	slot->parsed->data = TAKE(slot->copy);
}

static struct error *deliver_all(struct perf *perf)
{
	static const struct read_ahead_methods methods = {
		.slot_size = sizeof(struct slot), .fill = fill_by_time, .prepare = parse, .free = free_slot};
	CLEANUP(read_ahead_free) struct read_ahead ahead = {.methods = &methods, .context = perf};
	size_t count = perf->batches.by_time.count;

	for (size_t index = 0; index < count; index++) {
		const struct perf_listed_batch *listed = perf->batches.by_time.items[index];

		TRY(sorter_release_before(&perf->sorter, listed->oldest_ns, listed->place, deliver, perf));
		struct slot *slot = read_ahead_next(&ahead);

		sorter_add_as(&perf->sorter, TAKE(slot->parsed), listed->place);
		source_tell_progress(perf->source, index + 1, count);
	}
	TRY(sorter_release(&perf->sorter, INT64_MAX, deliver, perf));
	for (const struct perf_sample *total; (total = perf_off_cpu_next_at_end(&perf->off_cpu));)
		TRY(deliver_wait(perf, total, perf->source->trace.duration_ns));
	return NULL;
}

static struct error *run(void *state, struct stage *sink)
{
	struct perf *perf = state;

	perf->sink = sink;
	perf->counter_values.count = 0;
	perf_lost_mappings_start(&perf->lost_mappings, sink);
	struct error *error = deliver_all(perf);

	perf_losses_describe_undecoded(&perf->losses, perf->source);
	diagnostics_count_gap(&perf->source->diagnostics, "could not unwind", perf->stacks.unwindless_count, "stack",
			      "of code that is neither x86-64 nor arm64");
	return error;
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
	perf_stream_free(&perf->stream);
	perf_batches_free(&perf->batches);
	map_free(&perf->counter_values);
	sorter_free(&perf->sorter);
	free(perf);
}

const struct importer perf_importer = {
	.name = "perf.data", .recognises = recognises, .open = open_perf, .run = run, .free = free_perf};
