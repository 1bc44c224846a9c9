#include "convert/import/spool/survey.h"

#include "convert/import/spool/moments.h"
#include "convert/import/spool/records.h"
#include "spool/expiry.h"
#include "spool/manifest.h"
#include "spool/outage_file.h"
#include "spool/unwritten.h"

static void read_late_strings(struct survey *survey, const struct segment_summary *summary, const struct chunk *chunk)
{
	AUTO_FREE uint8_t *raw = NULL;
	struct event_record header;
	struct event event;
	struct bytes record;

	error_free(chunk_decode(chunk, NULL, &raw));
	for (struct cursor in = cursor_over((struct bytes){raw, raw ? chunk->header.raw_size : 0});
	     chunk_next_record(&in, &record) && records_read_event(raw, record, &header, &event);) {
		struct late_key key = {summary_time(summary, header.time_ns), header.tid};

		*map_slot(&survey->late_strings, key) =
			intern(&survey->late_texts, event.strings.data, event.strings.size);
	}
}

/* All of a run's openings are alike, so a damaged one does no harm while there is another. */
static struct error *add_run(struct survey *survey, struct source *source, uint32_t first_segment)
{
	struct surveyed_run *run = vector_slot(&survey->runs, survey->runs.count);
	struct chunk_header header;

	run->first_segment = first_segment;
	vector_for_each(segment, &survey->inventory.segments)
		if (!run->opening && first_segment && segment->summary.run == first_segment)
			run->opening = segment_read_opening(segment->content, &header);
	if (!run->opening)
		return NULL;
	const json_t *first = survey->runs.items[0].opening;

	if (first && json_get_integer(first, "frequency_hz") != json_get_integer(run->opening, "frequency_hz"))
		diagnostics_warn(&source->diagnostics,
				 "its frequency was changed along the way, so counts of samples, as in folded stacks, "
				 "are not in proportion to time");
	json_set_string(source->description, "kernel", json_get_string(run->opening, "kernel", ""));
	json_set_string(source->description, "processor", json_get_string(run->opening, "processor", ""));
	source->trace.clock_origin_ns = json_get_integer(run->opening, "origin_ns");
	return records_read_opening(&source->trace, run->opening, &survey->schema_keys, &run->schemas);
}

static void add_counter(struct tally *tally, const struct surveyed_run *run, struct counter counter)
{
	if (counter.kind >= COUNTER_PER_EVENT_KINDS)
		tally_add(tally, counter.kind, 0, counter.value);
	else if (counter.event < run->schemas.count)
		tally_add(tally, counter.kind, run->schemas.items[counter.event], counter.value);
}

static void add_counters(struct tally *tally, const struct surveyed_run *run, const struct chunk *chunk)
{
	struct counter counter;

	for (struct cursor in = cursor_over(chunk->counters); chunk_next_counter(&in, &counter);)
		add_counter(tally, run, counter);
}

static json_t *describe_tally(const struct tally *tally, const struct trace *trace, json_t *description)
{
	AUTO_VECTOR string_vector names = {0};

	vector_for_each(schema, &trace->schemas)
		vector_push(&names, schema->name);
	tally_describe(tally, &names, description);
	return description;
}

static uint64_t count_of(const json_t *counts, const char *event, bool with_kept)
{
	return (uint64_t)MAX(0, json_get_integer(json_object_get(counts, "lost_by_event"), event)) +
	       (with_kept ? MAX(0, json_get_integer(json_object_get(counts, "events"), event)) : 0);
}

/* A manifest or a closing knows of records that no chunk tells of: those that could not be written, or are gone from
 * the disk. */
static void reconcile(struct survey *survey, const struct trace *trace, const json_t *stated, const struct tally *found,
		      bool with_kept)
{
	AUTO_JSON json_t *counts = describe_tally(found, trace, json_object());
	CLEANUP(intern_table_free) struct intern_table seen = {0};

	for (uint32_t schema = 0; schema < trace->schemas.count; schema++) {
		const char *name = trace->schemas.items[schema].name;
		uint64_t wanted = count_of(stated, name, with_kept), present = count_of(counts, name, with_kept);

		if (intern_insert(&seen, name, strlen(name)) && wanted > present)
			tally_add(&survey->tally, COUNTER_LOST, schema, wanted - present);
	}
}

static void note_events(struct survey *survey, const struct listed_segment *segment, const struct chunk *chunk)
{
	const struct chunk_header *header = &chunk->header;

	vector_push(&survey->chunks,
		    {header->raw_size ? summary_time(&segment->summary, header->first_ns) : INT64_MAX,
		     (uint64_t)segment->number << 32 | (chunk->body.data - segment->content.data), INT64_MAX});
}

/* A runtime's note may be written well after the record that needs it, so the chunk before waits for it. */
static void note_changes(struct survey *survey, const struct listed_segment *segment, const struct chunk *chunk)
{
	if (!survey->chunks.count || !chunk->header.raw_size)
		return;
	int64_t *oldest_ns = &survey->chunks.items[survey->chunks.count - 1].changes_oldest_ns;

	*oldest_ns = MIN(*oldest_ns, summary_time(&segment->summary, chunk->header.first_ns));
}

static void note_damage(struct survey *survey, struct diagnostics *diagnostics, const struct listed_segment *segment,
			const struct segment_reader *reader)
{
	bool is_open = survey->is_running &&
		       segment == &survey->inventory.segments.items[survey->inventory.segments.count - 1];

	survey->damaged_count += reader->damaged_spans;
	if (reader->damaged_spans)
		diagnostics_gap(diagnostics, "%s is damaged in %s place%s, and the records there are missing",
				segment->name, count_text(reader->damaged_spans).text, plural(reader->damaged_spans));
	if (reader->torn && !is_open)
		diagnostics_gap(diagnostics, "%s ends inside a chunk at byte %s; the chunks before it were read",
				segment->name, count_text(segment->content.size).text);
}

/* Says whether it has all its changes. */
static bool read_segment(struct survey *survey, struct source *source, const struct surveyed_segment *segment)
{
	const struct listed_segment *listed = segment->listed;
	const struct surveyed_run *run = &survey->runs.items[segment->run];
	CLEANUP(tally_free) struct tally all = {0};
	struct segment_reader reader = segment_reader_over(listed->content);
	struct chunk chunk;

	survey->size += listed->content.size;
	while (segment_next_chunk(&reader, &chunk)) {
		bool touches = summary_chunk_touches(&listed->summary, &chunk.header, &survey->reach);

		if (chunk.header.kind == CHUNK_EVENTS && touches)
			note_events(survey, listed, &chunk);
		if (chunk.header.kind == CHUNK_CHANGES)
			note_changes(survey, listed, &chunk);
		if (!run->opening)
			continue;
		if (chunk.header.kind == CHUNK_EVENTS || chunk.header.kind == CHUNK_OPENING)
			survey->watermark_ns =
				MAX(survey->watermark_ns, summary_time(&listed->summary, chunk.header.watermark_ns));
		if (chunk.header.kind == CHUNK_MARKS)
			moments_read_marks(source, &listed->summary, &chunk);
		if (chunk.header.kind == CHUNK_LATE_STRINGS && touches)
			read_late_strings(survey, &listed->summary, &chunk);
		add_counters(&all, run, &chunk);
		if (touches)
			add_counters(&survey->tally, run, &chunk);
	}
	if (!run->opening && listed->content.size)
		diagnostics_gap(&source->diagnostics, "%s does not say which events it holds, and was skipped",
				listed->name);
	if (run->opening && reader.damaged_spans && listed->summary.is_closed)
		reconcile(survey, &source->trace, listed->summary.counts, &all, true);
	note_damage(survey, &source->diagnostics, listed, &reader);
	archive_release(source->trace.session.archive, listed->name);
	return run->opening && !reader.damaged_spans && !reader.torn && !all.totals[COUNTER_CHANGES_LOST];
}

static struct error *read_segments(struct survey *survey, struct source *source)
{
	uint32_t next_number = 0;
	bool is_whole = false;

	vector_for_each(listed, &survey->inventory.segments) {
		bool follows = listed->number == next_number;

		next_number = listed->number + 1;
		if (!segment_touches(listed, &survey->reach)) {
			if (survey->segments.count)
				survey->watermark_ns = MAX(survey->watermark_ns, listed->summary.start_ns);
			is_whole = false;
			continue;
		}
		if (!follows && listed != survey->inventory.segments.items &&
		    !json_get_boolean(source->description, "has_holes"))
			diagnostics_gap(&source->diagnostics, "the segment before %s is missing", listed->name);
		if (!survey->runs.count ||
		    survey->runs.items[survey->runs.count - 1].first_segment != listed->summary.run) {
			TRY(add_run(survey, source, listed->summary.run));
			is_whole = false;
		}
		struct surveyed_segment segment = {listed, survey->runs.count - 1, !is_whole || !follows};

		is_whole = read_segment(survey, source, &segment);
		vector_push(&survey->segments, segment);
	}
	return NULL;
}

static struct error *find_range(struct survey *survey, struct source *source)
{
	struct timeline *timeline = &survey->inventory.timeline;

	TRY(inventory_take(&survey->inventory, source->trace.session.archive));
	source->trace.session.inventory = &survey->inventory;
	source->trace.timeline = timeline;
	timeline->is_live = survey->is_running;
	source->trace.duration_ns = timeline->kept.end_ns = MAX(timeline->kept.end_ns, source->trace.duration_ns);
	time_range_resolve(source->range, timeline);
	vector_for_each(window, &source->range->windows)
		vector_push(&survey->reach, *window);
	if (source->looks_ahead && survey->reach.count) {
		struct window *last = &survey->reach.items[survey->reach.count - 1];

		last->end_ns = saturated_sum(last->end_ns, WAIT_LOOK_AHEAD_NS);
	}
	return time_range_check(source->range, timeline);
}

static void describe_extent(const struct survey *survey, struct source *source)
{
	AUTO_JSON json_t *whole = json_object();

	inventory_describe(&survey->inventory, whole);
	for (const char *const *key = (const char *const[]){"bytes", "oldest_ns", NULL}; *key; key++)
		json_object_set(source->description, *key, json_object_get(whole, *key));
	/* A current manifest tells segments that have rolled off from those that have gone missing. */
	if (!manifest_is_current(source->description, &survey->inventory) || !expiry_is_known(source->description))
		inventory_describe_expired(&survey->inventory, source->description);
	json_set_integer(source->description, "oldest_unix_us",
			 trace_unix_ns(&source->trace, source->trace.timeline->kept.start_ns) / 1000);
	json_set_integer(source->description, "duration_ns", source->trace.duration_ns);
}

static void read_outage_file(struct source *source)
{
	bool had_problem = json_object_get(source->description, "problem");

	outage_file_apply(source->trace.session.archive, source->description);
	source->trace.duration_ns =
		MAX(source->trace.duration_ns, json_get_integer(source->description, "duration_ns"));
	if (!had_problem && json_object_get(source->description, "problem"))
		diagnostics_warn(&source->diagnostics, "%s", json_get_string(source->description, "problem", ""));
}

/* Adds the counts that no chunk in the range holds. */
static void add_unwritten(struct survey *survey, struct source *source)
{
	const struct inventory *inventory = &survey->inventory;
	const json_t *manifest = source->description;
	AUTO_JSON json_t *unwritten = unwritten_counts(inventory, manifest, &source->range->windows);

	tally_add_described(&survey->tally, unwritten);
	reconcile(survey, &source->trace, unwritten, &(struct tally){0}, false);
	if (!time_request_is_set(source->range->request) && manifest_is_current(manifest, inventory))
		reconcile(survey, &source->trace, manifest, &survey->tally, true);
	moments_add_outages(source);
	AUTO_JSON json_t *in_outages = unwritten_in_outages(inventory, manifest, json_object_get(manifest, "outages"));

	reconcile(survey, &source->trace, in_outages, &survey->tally, false);
}

struct error *survey_take(struct survey *survey, struct source *source)
{
	bool has_range = time_request_is_set(source->range->request);
	const windows *range = &source->range->windows;

	survey->is_running = manifest_is_running(source->description);
	read_outage_file(source);
	json_object_set_new(source->description, "marks", json_array());
	TRY(find_range(survey, source));
	TRY(read_segments(survey, source));
	if (!survey->segments.count && has_range)
		return error_of_kind(
			ERROR_NO_SUCH_TIME,
			"it has nothing of that time, when nothing could be captured or written; see 'tracectl info'");
	if (!source->trace.schemas.count)
		return error_new("it is %s, and does not say which events it holds",
				 archive_cut_offset(source->trace.session.archive) ? "cut short" : "damaged");
	add_unwritten(survey, source);
	for (uint32_t schema = 0; schema < source->trace.schemas.count; schema++)
		source_schema(&source->trace, schema)->record_count =
			vector_slot(&survey->tally.events, schema)->counts[COUNTER_RECORDS];
	for (size_t chunk = survey->chunks.count; chunk-- > 0;)
		survey->chunks.items[chunk].oldest_ns =
			MIN(survey->chunks.items[chunk].oldest_ns, survey_oldest_from(survey, chunk + 1));
	moments_add_breaks(source, &survey->inventory);
	describe_extent(survey, source);
	source->trace.duration_ns = MIN(source->trace.duration_ns, range->items[range->count - 1].end_ns);
	return NULL;
}

void survey_lose_chunk(struct survey *survey, struct diagnostics *diagnostics, const struct surveyed_segment *segment,
		       const struct chunk *chunk)
{
	const struct surveyed_run *run = &survey->runs.items[segment->run];
	const char *name = segment->listed->name;
	struct counter counter;
	uint64_t count = 0;

	for (struct cursor in = cursor_over(chunk->counters); chunk_next_counter(&in, &counter);) {
		if (counter.kind != COUNTER_RECORDS)
			continue;
		add_counter(&survey->tally, run, (struct counter){COUNTER_RECORDS, counter.event, -counter.value});
		add_counter(&survey->tally, run, (struct counter){COUNTER_LOST, counter.event, counter.value});
		count += counter.value;
	}
	survey->damaged_count++;
	if (count)
		diagnostics_gap(diagnostics, "%s has a damaged chunk of %s record%s", name, count_text(count).text,
				plural(count));
	else
		diagnostics_gap(diagnostics, "%s has a damaged chunk, so some processes or names are missing", name);
}

void survey_describe(const struct survey *survey, struct source *source)
{
	describe_tally(&survey->tally, &source->trace, source->description);
	json_set_integer(source->description, "damaged_chunks", (int64_t)survey->damaged_count);
	for (enum count_kind kind = COUNT_LOST; kind <= COUNT_UNSAMPLED_NS; kind++)
		source->diagnostics.counts[kind] = json_get_integer(source->description, count_kinds[kind].key);
	vector_for_each(schema, &source->trace.schemas)
		if (json_get_integer(json_object_get(source->description, "lost_by_event"), schema->name))
			diagnostics_note_loss(&source->diagnostics, schema->name);
}

void survey_free(struct survey *survey)
{
	vector_for_each(run, &survey->runs) {
		json_decref(run->opening);
		vector_free(&run->schemas);
	}
	vector_free(&survey->reach);
	vector_free(&survey->runs);
	vector_free(&survey->segments);
	vector_free(&survey->chunks);
	inventory_free(&survey->inventory);
	tally_free(&survey->tally);
	intern_table_free(&survey->schema_keys);
	intern_table_free(&survey->late_texts);
	map_free(&survey->late_strings);
}

static void survey_records(struct carried *carried, struct trace *trace, const id_vector *schemas, struct cursor in)
{
	const uint8_t *chunk = in.next;
	struct event_record header;
	struct event event;

	for (struct bytes record; chunk_next_record(&in, &record);) {
		if (!records_read_event(chunk, record, &header, &event) || event.schema >= schemas->count)
			continue;
		event.schema = schemas->items[event.schema];
		if (carried->carriers.items[event.schema])
			carried->undecoded_count += !eventheader_survey(&carried->headers, trace, &event);
	}
}

static void survey_segment(struct carried *carried, struct source *source, const struct listed_segment *segment,
			   const id_vector *schemas, ZSTD_DCtx *decompressor)
{
	struct chunk chunk;

	for (struct segment_reader reader = segment_reader_over(segment->content);
	     segment_next_chunk(&reader, &chunk);) {
		AUTO_FREE uint8_t *raw = NULL;

		if (chunk.header.kind == CHUNK_EVENTS &&
		    summary_chunk_touches(&segment->summary, &chunk.header, &source->range->windows))
			error_free(chunk_decode(&chunk, decompressor, &raw));
		if (raw)
			survey_records(carried, &source->trace, schemas,
				       cursor_over((struct bytes){raw, chunk.header.raw_size}));
	}
}

void carried_survey(struct carried *carried, struct survey *survey, struct source *source, ZSTD_DCtx *decompressor)
{
	bool has_any = false;

	vector_for_each(schema, &source->trace.schemas) {
		vector_push(&carried->carriers, eventheader_is_carrier(schema));
		has_any |= eventheader_is_carrier(schema);
	}
	if (!has_any)
		return;
	vector_for_each(segment, &survey->segments)
		survey_segment(carried, source, segment->listed, &survey->runs.items[segment->run].schemas,
			       decompressor);
	for (uint32_t id = carried->carriers.count; id < source->trace.schemas.count; id++) {
		const struct schema *schema = source_schema(&source->trace, id);

		tally_add(&survey->tally, COUNTER_RECORDS, id, schema->record_count);
		tally_add(&survey->tally, COUNTER_RECORDS, schema->carrier - 1, -schema->record_count);
	}
	eventheader_add_gap(&source->diagnostics, carried->undecoded_count);
}

void carried_free(struct carried *carried)
{
	vector_free(&carried->carriers);
	eventheaders_free(&carried->headers);
}
