#include "convert/source/recording.h"

#include "convert/model/value_list.h"

void recording_begin(struct source *source, const char *format)
{
	if (source->recording.is_one)
		return;
	source->recording = (struct recording){.is_one = true, .times = {INT64_MAX, INT64_MIN}};
	source->trace.kernel_symbols = KERNEL_SYMBOLS_ON_HOST;
	source->trace.advice.on_missing_pids = "; 'perf script -F +pid' says it";
	source->description =
		json_pack("{s:s, s:n, s:i, s:{}}", "format", format, "start_time", "lost", 0, "lost_by_event");
}

struct error *recording_check_schema(uint32_t id)
{
	return id < RECORDING_EVENTS_MAX
		       ? NULL
		       : error_of_kind(ERROR_LIMIT, "it has more than %d kinds of event", RECORDING_EVENTS_MAX);
}

uint32_t recording_add_schema(struct trace *trace, const char *name)
{
	vector_push(&trace->schemas, {.name = text_clean(bytes_of_string(name), TEXT_TERMINAL),
				      .has_walked_stacks = true,
				      .read_field = value_list_read_field});
	return trace->schemas.count - 1;
}

uint32_t recording_add_waits(struct trace *trace, bool is_derived, uint64_t count)
{
	uint32_t id = recording_add_schema(trace, "off-cpu");
	struct schema *schema = &trace->schemas.items[id];

	schema->weight = WEIGHT_DELAY_NS;
	schema->role = ROLE_OFF_CPU;
	schema->is_extra = schema->is_derived = is_derived;
	schema->record_count = count;
	return id;
}

struct field *schema_add_raw_field(struct schema *schema, struct bytes name, enum value_kind kind)
{
	AUTO_FREE char *plain = text_clean(name, TEXT_PLAIN);
	bool is_taken = false;

	vector_for_each(field, &schema->fields)
		is_taken |= !strcmp(field->name, plain);
	char *unique = is_taken ? NULL : TAKE(plain);

	for (int number = 2; !unique; number++) {
		unique = string_format("%s_%d", plain, number);
		for (size_t index = schema->fields.count; unique && index-- > 0;)
			if (!strcmp(schema->fields.items[index].name, unique))
				free(TAKE(unique));
		/* Past a few, the place is as good a number, and is found at once. */
		number = number < 9 ? number : MAX(number, (int)schema->fields.count);
	}
	vector_push(&schema->fields, {unique, kind});
	return &schema->fields.items[schema->fields.count - 1];
}

void schema_note_period(struct schema *schema, uint64_t period)
{
	if (period <= 1 || schema->weight)
		return;
	schema->role = string_ends_with(schema->name, ":off_cpu") ? ROLE_OFF_CPU : ROLE_PLAIN;
	schema->weight = schema->role ? WEIGHT_DELAY_NS : WEIGHT_COUNT;
}

static void add_to(json_t *object, const char *key, uint64_t count)
{
	json_set_integer(object, key, saturated_sum(json_get_integer(object, key), (int64_t)MIN(count, INT64_MAX)));
}

void recording_count(struct source *source, const char *key, uint64_t count)
{
	json_set_integer(source->description, key, (int64_t)MIN(count, INT64_MAX));
}

void recording_count_lost(struct source *source, const char *event, uint64_t count)
{
	diagnostics_count(&source->diagnostics, COUNT_LOST, count);
	if (!event || !count)
		return;
	add_to(json_object_get(source->description, "lost_by_event"), event, count);
	diagnostics_note_loss(&source->diagnostics, event);
}

/* An event that was recorded and never happened is left out, but a profile of nothing still needs one. */
static void hide_idle_events(struct trace *trace)
{
	struct schema *first = NULL;
	bool has_records = false;

	vector_for_each(schema, &trace->schemas) {
		if (!first && !schema->is_extra)
			first = schema;
		schema->is_extra |= !schema->record_count;
		has_records |= !schema->is_extra;
	}
	if (!first)
		recording_add_schema(trace, "cpu-sample");
	else if (!has_records)
		first->is_extra = false;
}

static void describe_events(struct source *source)
{
	json_t *events = json_object(), *others = json_object();
	uint64_t record_count = 0;

	vector_for_each(schema, &source->trace.schemas) {
		if (schema->record_count && !schema->is_derived)
			add_to(schema->is_extra ? others : events, schema->name, schema->record_count);
		if (!schema->is_extra)
			record_count += schema->record_count;
	}
	recording_count(source, "records", record_count);
	json_object_set_new(source->description, "events", events);
	json_object_set_new(source->description, "other_records", others);
}

struct error *recording_finish(struct source *source, uint64_t size)
{
	struct recording *recording = &source->recording;
	struct time_request asked = source->range->request;

	source->trace.has_no_times = recording->times.start_ns > recording->times.end_ns;
	if (!source->trace.has_no_times) {
		source->trace.clock_origin_ns = recording->times.start_ns;
		source->trace.duration_ns = recording->times.end_ns - recording->times.start_ns;
		json_set_integer(source->description, "clock_origin_ns", source->trace.clock_origin_ns);
	}
	if (!source->trace.has_no_times && recording->wall_offset_ns) {
		source->trace.start_unix_ns = saturated_sum(source->trace.clock_origin_ns, recording->wall_offset_ns);
		json_set_string(source->description, "start_time", date_text(source->trace.start_unix_ns).text);
	}
	json_set_integer(source->description, "duration_ns", source->trace.duration_ns);
	if (size)
		json_set_integer(source->description, "bytes", (int64_t)size);
	hide_idle_events(&source->trace);
	describe_events(source);
	if (source->trace.has_no_times || !time_request_is_set(asked))
		return NULL;
	asked.last_ns = TIME_UNSET;
	if (!source->trace.start_unix_ns && time_request_is_set(asked))
		return error_new(
			"it does not say at what time of day it was made; use --last, or --time-start and --time-end");
	recording->timeline.kept = (struct window){0, source->trace.duration_ns};
	vector_push(&recording->timeline.clocks, {0, source->trace.start_unix_ns});
	source->trace.timeline = &recording->timeline;
	time_range_resolve(source->range, source->trace.timeline);
	return time_range_check(source->range, source->trace.timeline);
}
