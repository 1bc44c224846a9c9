#include "convert/model/recording.h"

#include "base/quantity.h"
#include "convert/model/value_list.h"

#include <sys/param.h>

void recording_begin(struct trace *trace, const char *format)
{
	if (trace->recording.is_one)
		return;
	trace->recording = (struct recording){true, {INT64_MAX, INT64_MIN}};
	trace->description =
		json_pack("{s:s, s:n, s:i, s:{}}", "format", format, "start_time", "lost", 0, "lost_by_event");
}

struct error *recording_check_schema(uint32_t id)
{
	return id < RECORDING_EVENTS_MAX
		       ? NULL
		       : error_of_kind(ERROR_LIMIT, "it has more than %d kinds of event", RECORDING_EVENTS_MAX);
}

uint32_t recording_add_schema(struct trace *trace, struct bytes name)
{
	vector_push(&trace->schemas,
		    {text_clean(name, TEXT_TERMINAL), .has_given_stacks = true, .read_field = value_list_read_field});
	return trace->schemas.count - 1;
}

struct field *schema_add_field(struct schema *schema, struct bytes name, enum value_kind kind)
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

void recording_count(struct trace *trace, const char *key, uint64_t count)
{
	add_to(trace->description, key, count);
}

void recording_count_lost(struct trace *trace, const char *event, uint64_t count)
{
	recording_count(trace, "lost", count);
	if (event && count)
		add_to(json_object_get(trace->description, "lost_by_event"), event, count);
}

void recording_add_gap(struct trace *trace, const char *verb, uint64_t count, const char *noun, const char *rest, ...)
{
	AUTO_FREE char *ending = FORMAT_ARGUMENTS(rest);

	if (count)
		vector_push(&trace->gaps,
			    string_format("%s %s %s%s %s", verb, count_text(count).text, noun, plural(count), ending));
}

/* An event that was recorded and never happened is left out, but a profile of nothing still needs one. */
static void hide_idle_events(struct trace *trace)
{
	struct schema *first = NULL;
	bool has_records = false;

	vector_for_each(schema, &trace->schemas) {
		first = first ?: schema->is_extra ? NULL : schema;
		schema->is_extra |= !schema->record_count;
		has_records |= !schema->is_extra;
	}
	if (!first)
		recording_add_schema(trace, bytes_of_string("cpu-sample"));
	else if (!has_records)
		first->is_extra = false;
}

static void describe_events(struct trace *trace)
{
	json_t *events = json_object(), *others = json_object();

	json_set_integer(trace->description, "records", 0);
	vector_for_each(schema, &trace->schemas) {
		if (schema->record_count && !schema->is_derived)
			add_to(schema->is_extra ? others : events, schema->name, schema->record_count);
		if (!schema->is_extra)
			recording_count(trace, "records", schema->record_count);
	}
	json_object_set_new(trace->description, "events", events);
	json_object_set_new(trace->description, "other_records", others);
}

struct error *recording_finish(struct trace *trace, uint64_t size)
{
	struct recording *recording = &trace->recording;
	const json_t *asked = trace->range->request;

	trace->has_no_times = recording->times.start_ns > recording->times.end_ns;
	if (!trace->has_no_times) {
		trace->clock_origin_ns = recording->times.start_ns;
		trace->duration_ns = recording->times.end_ns - recording->times.start_ns;
		json_set_integer(trace->description, "clock_origin_ns", trace->clock_origin_ns);
	}
	if (!trace->has_no_times && recording->wall_offset_ns) {
		trace->start_unix_ns = saturated_sum(trace->clock_origin_ns, recording->wall_offset_ns);
		json_set_string(trace->description, "start_time", date_text(trace->start_unix_ns).text);
	}
	json_set_integer(trace->description, "duration_ns", trace->duration_ns);
	json_set_integer(trace->description, "bytes", (int64_t)size);
	hide_idle_events(trace);
	describe_events(trace);
	if (trace->has_no_times || !time_range_is_asked(asked))
		return NULL;
	AUTO_JSON json_t *by_date = json_deep_copy(asked);

	json_object_del(by_date, "last_ns");
	if (!trace->start_unix_ns && time_range_is_asked(by_date))
		return error_new(
			"it does not say at what time of day it was made; use --last, or --time-start and --time-end");
	recording->timeline.kept = (struct window){0, trace->duration_ns};
	vector_push(&recording->timeline.clocks, {0, trace->start_unix_ns});
	trace->timeline = &recording->timeline;
	time_range_resolve(trace->range, trace->timeline);
	return time_range_check(trace->range, trace->timeline);
}
