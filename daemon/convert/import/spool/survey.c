#include "convert/import/spool/survey.h"

#include "base/quantity.h"
#include "convert/import/spool/records.h"
#include "spool/archive.h"

#include <sys/param.h>

static void read_late_strings(struct survey *survey, const struct chunk *chunk)
{
	AUTO_FREE uint8_t *raw = NULL;
	struct event_record header;
	struct event event;
	struct bytes record;

	error_free(chunk_decode(chunk, NULL, &raw));
	for (struct cursor in = cursor_over((struct bytes){raw, raw ? chunk->header.raw_size : 0});
	     chunk_next_record(&in, &record) && records_read_event(record, &header, &event);) {
		struct late_key key = {header.time_ns, header.tid};

		*vector_slot(&survey->late_strings, intern(&survey->late_keys, &key, sizeof(key))) =
			intern(&survey->late_texts, event.strings.data, event.strings.size);
	}
}

/* All of a session's openings are alike, so a damaged one does no harm while there is another. */
static struct error *read_opening(struct trace *trace, const struct chunk *chunk)
{
	AUTO_JSON json_t *opening = NULL;

	error_free(chunk_decode_json(chunk, &opening));
	if (!opening)
		return NULL;
	json_set_string(trace->description, "kernel", json_get_string(opening, "kernel", ""));
	json_set_string(trace->description, "processor", json_get_string(opening, "processor", ""));
	return records_read_opening(trace, opening);
}

static void read_marks(struct trace *trace, const struct chunk *chunk)
{
	AUTO_JSON json_t *marks = NULL;
	json_t *mark;
	size_t index;

	error_free(chunk_decode_json(chunk, &marks));
	if (!marks)
		vector_push(&trace->gaps, string_copy("a chunk of marks is damaged"));
	json_array_foreach(marks, index, mark) {
		const char *kind = json_get_string(mark, "kind", "");
		int64_t time_ns = (int64_t)((uint64_t)json_get_integer(mark, "time_ns") - trace->clock_origin_ns);

		vector_push(&trace->marks, {time_ns,
					    !strcmp(kind, "pause")    ? MARK_PAUSE
					    : !strcmp(kind, "resume") ? MARK_RESUME
								      : MARK_NAMED,
					    trace_add_string(trace, json_get_string(mark, "name", ""))});
		json_set_integer(mark, "time_ns", time_ns);
		json_array_append(json_object_get(trace->description, "marks"), mark);
		trace->duration_ns = MAX(trace->duration_ns, time_ns);
	}
}

static void note_times(struct survey *survey, const struct trace *trace, const struct chunk_header *header)
{
	vector_push(&survey->oldest_ns,
		    header->raw_size ? (int64_t)(header->first_ns - trace->clock_origin_ns) : INT64_MAX);
	survey->watermark_ns = (int64_t)(header->watermark_ns - trace->clock_origin_ns);
}

/* Says in `is_whole` whether it has all its changes. */
static struct error *read_segment(struct survey *survey, struct trace *trace, struct surveyed_segment *segment,
				  bool *is_whole)
{
	uint64_t changes_lost = survey->tally.totals[COUNTER_CHANGES_LOST];
	struct segment_reader reader;
	struct counter counter;
	struct chunk chunk;

	TRY(archive_read(trace->archive, segment->name, &segment->content));
	TRY(segment_reader_open(&reader, segment->content));
	survey->size += segment->content.size;
	while (segment_next_chunk(&reader, &chunk)) {
		if (chunk.header.kind == CHUNK_OPENING && !trace->schemas.count)
			TRY(read_opening(trace, &chunk));
		if (chunk.header.kind == CHUNK_MARKS)
			read_marks(trace, &chunk);
		if (chunk.header.kind == CHUNK_EVENTS)
			note_times(survey, trace, &chunk.header);
		if (chunk.header.kind == CHUNK_LATE_STRINGS)
			read_late_strings(survey, &chunk);
		for (struct cursor in = cursor_over(chunk.counters); chunk_next_counter(&in, &counter);)
			tally_add(&survey->tally, counter.kind, counter.event, counter.value);
		if (trace->schemas.count && chunk.header.last_ns)
			trace->duration_ns =
				MAX(trace->duration_ns, (int64_t)(chunk.header.last_ns - trace->clock_origin_ns));
	}
	if (reader.damaged_spans)
		vector_push(&trace->gaps,
			    string_format("%s is damaged in %s place%s, and the records there are missing",
					  segment->name, count_text(reader.damaged_spans).text,
					  plural(reader.damaged_spans)));
	if (reader.torn && !survey->is_running)
		vector_push(&trace->gaps,
			    string_format("%s ends inside a chunk at byte %s; the chunks before it were read",
					  segment->name, count_text(segment->content.size).text));
	*is_whole = !reader.damaged_spans && !reader.torn && changes_lost == survey->tally.totals[COUNTER_CHANGES_LOST];
	archive_release(trace->archive, segment->name);
	return NULL;
}

/* The manifest knows of records that no chunk tells of: those that could not be written, or are gone from the disk. */
static void reconcile(struct survey *survey, const struct trace *trace)
{
	const json_t *kept = json_object_get(trace->description, "events");
	const json_t *lost = json_object_get(trace->description, "lost_by_event");

	for (uint32_t event = 0; event < trace->schemas.count; event++) {
		struct schema *schema = &trace->schemas.items[event];
		const uint64_t *counts = vector_slot(&survey->tally.events, event)->counts;
		uint64_t stated = (uint64_t)MAX(0, json_get_integer(kept, schema->name)) +
				  MAX(0, json_get_integer(lost, schema->name));

		schema->record_count = counts[COUNTER_RECORDS];
		if (stated > counts[COUNTER_RECORDS] + counts[COUNTER_LOST])
			tally_add(&survey->tally, COUNTER_LOST, event,
				  stated - counts[COUNTER_RECORDS] - counts[COUNTER_LOST]);
	}
}

struct error *survey_take(struct survey *survey, struct trace *trace)
{
	unsigned long next_number = 1;
	bool is_whole = false;

	survey->is_running = !strcmp(json_get_string(trace->description, "state", ""), "running");
	json_object_set_new(trace->description, "marks", json_array());
	vector_for_each(name, archive_names(trace->archive)) {
		if (!string_ends_with(*name, SEGMENT_SUFFIX))
			continue;
		unsigned long number = strtoul(*name, NULL, 10);
		struct surveyed_segment segment = {*name, .needs_snapshot = !is_whole || number != next_number};

		if (number != next_number && survey->segments.count)
			vector_push(&trace->gaps, string_format("the segment before %s is missing", *name));
		TRY(read_segment(survey, trace, &segment, &is_whole));
		vector_push(&survey->segments, segment);
		next_number = number + 1;
	}
	if (!trace->schemas.count)
		return error_new("it is %s, and does not say which events it holds",
				 archive_cut_offset(trace->archive) ? "cut short" : "damaged");
	reconcile(survey, trace);
	for (size_t chunk = survey->oldest_ns.count; chunk-- > 0;)
		survey->oldest_ns.items[chunk] =
			MIN(survey->oldest_ns.items[chunk], survey_oldest_from(survey, chunk + 1));
	return NULL;
}

void survey_lose_chunk(struct survey *survey, struct trace *trace, const char *segment, const struct chunk *chunk)
{
	struct counter counter;
	uint64_t count = 0;

	for (struct cursor in = cursor_over(chunk->counters); chunk_next_counter(&in, &counter);) {
		if (counter.kind != COUNTER_RECORDS)
			continue;
		tally_add(&survey->tally, COUNTER_RECORDS, counter.event, -counter.value);
		tally_add(&survey->tally, COUNTER_LOST, counter.event, counter.value);
		count += counter.value;
	}
	vector_push(&trace->gaps,
		    count ? string_format("%s has a damaged chunk of %s record%s", segment, count_text(count).text,
					  plural(count))
			  : string_format("%s has a damaged chunk, so some processes or names are missing", segment));
}

void survey_describe(const struct survey *survey, struct trace *trace)
{
	AUTO_VECTOR string_vector names = {0};

	vector_for_each(schema, &trace->schemas)
		vector_push(&names, schema->name);
	tally_describe(&survey->tally, &names, trace->description);
	json_set_integer(trace->description, "bytes", (int64_t)survey->size);
	json_set_integer(trace->description, "duration_ns", trace->duration_ns);
}

void survey_free(struct survey *survey)
{
	vector_free(&survey->segments);
	vector_free(&survey->oldest_ns);
	tally_free(&survey->tally);
	intern_table_free(&survey->late_keys);
	intern_table_free(&survey->late_texts);
	vector_free(&survey->late_strings);
}
