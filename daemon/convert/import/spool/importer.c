/* Reads a session's folder, or a bundle: a manifest, and segments that consist of compressed chunks of records. A first
 * pass (survey.c) reads the chunks' headers. The second unpacks the chunks in the range and sorts their records. An
 * event's position is the number of its chunk among the chunks of events in the range, counting from 0, in the upper
 * half, and its offset in that chunk's records in the lower. */
#include "base/clock.h"
#include "convert/import/spool/attachments.h"
#include "convert/import/spool/copy_advice.h"
#include "convert/import/spool/event_chunks.h"
#include "convert/import/spool/records.h"
#include "spool/manifest.h"

#include <sys/stat.h>

/* A batch's tag is the number of its chunk of events, or this. */
#define TAG_CHANGES UINT64_MAX
/* A segment starts at the watermark of the one before, or at 0. */
#define WATERMARK_SLACK_NS NS_PER_SECOND

enum { RESIDENT_SIZE = 1 << 20 };

struct spool {
	struct source *source;
	struct survey survey;
	struct attachments attachments;
	struct event_chunks event_chunks;
	struct sorter sorter;
	ZSTD_DCtx *decompressor;
	struct stage *sink;
	struct session_run run; /* the one that is being read */
	uint64_t event_chunk_count;
	uint64_t malformed_count;
	uint64_t untimed_count, clipped_count; /* of the operations */
	struct stack_mode_facts stack_mode;    /* of the run */
	bool needs_snapshot;
	/* Of the chunks that have been passed, by the capture's clock. */
	uint64_t watermark_ns;
	bool has_damage, has_changes; /* since the last chunk of events */
	struct carried carried;
};

static bool recognises(const struct input *input)
{
	return input->is_folder ? !fstatat(input->fd, MANIFEST_NAME, &(struct stat){0}, 0)
				: archive_is_bundle(input->content);
}

static struct error *read_attachment(void *archive, const char *name, struct bytes *out)
{
	return archive_read(archive, name, out);
}

static struct error *read_manifest(struct source *source)
{
	struct bytes text;
	struct error *error = archive_read(source->trace.session.archive, MANIFEST_NAME, &text);

	if (error && archive_cut_offset(source->trace.session.archive))
		return error_wrap(error, "the bundle is cut short");
	if (error)
		return error->system_code == ENOENT ? error_wrap(error, "it is no session's folder") : error;
	TRY(manifest_parse(text, &source->description));
	source->trace.session.manifest = source->description;
	source->trace.advice.on_cut_stack = copy_advice_find;
	source->trace.start_unix_ns =
		(int64_t)((uint64_t)json_get_integer(source->description, "start_unix_us") * 1000);
	source->trace.duration_ns = MAX(0, json_get_integer(source->description, "duration_ns"));
	if (!strcmp(json_get_string(source->description, "state", ""), "interrupted"))
		diagnostics_gap(&source->diagnostics,
				"the daemon ended without stopping the session, so its last second may be missing");
	if (json_get_string(source->description, "problem", NULL))
		diagnostics_warn(&source->diagnostics, "%s", json_get_string(source->description, "problem", ""));
	return NULL;
}

static struct error *open_spool(const struct input *input, struct source *source, void **out)
{
	struct spool *spool = *out = NEW(struct spool);

	spool->source = source;
	spool->decompressor = ZSTD_createDCtx();
	TRY(archive_open(input->fd, &source->trace.session.archive));
	source->trace.attachments = (struct attachment_reader){read_attachment, source->trace.session.archive};
	source->trace.has_target = source->trace.has_blocked_time = true;
	TRY(read_manifest(source));
	TRY(survey_take(&spool->survey, source));
	carried_survey(&spool->carried, &spool->survey, source, spool->decompressor);
	attachments_load(&spool->attachments, source, &spool->survey);
	if (source->bookmark && source->bookmark->is_set &&
	    source->bookmark->time_ns < source->trace.timeline->kept.start_ns - WATERMARK_SLACK_NS)
		diagnostics_gap(&source->diagnostics, "some records rolled off the session before they were shown");
	if (archive_cut_offset(source->trace.session.archive))
		diagnostics_gap(&source->diagnostics,
				"the bundle is cut short or damaged at byte %s; what comes before was read",
				count_text(archive_cut_offset(source->trace.session.archive)).text);
	if (archive_is_packed(source->trace.session.archive)) {
		json_set_string(source->description, "format", "bundle");
		json_object_del(source->description, "state");
	}
	survey_describe(&spool->survey, source);
	return NULL;
}

static void deliver_change(struct spool *spool, struct bytes record, int64_t time_ns)
{
	struct change_record header;
	struct process_change change;

	if (!records_read_change(record, &header, &change)) {
		tally_add(&spool->survey.tally, COUNTER_CHANGES_LOST, 0, 1);
		return;
	}
	change.time_ns = time_ns;
	if (change.kind == PROCESS_REPORTS_LOST)
		change.until_ns = (int64_t)(header.end - spool->run.clock_origin_ns);
	if (change.kind == PROCESS_MAP)
		change.module = attachments_module(&spool->attachments, &spool->source->pool, spool->run.number,
						   &header, change.text);
	stage_change(spool->sink, &change);
	if (header.kind != CHANGE_COMMAND_LINE)
		return;
	change.kind = PROCESS_PARENT;
	if (header.parent_pid > 0)
		stage_change(spool->sink, &change);
	change.kind = PROCESS_USER;
	change.uid = header.start - 1;
	if (header.start)
		stage_change(spool->sink, &change);
}

static void use_late_strings(const struct spool *spool, struct event *event)
{
	struct late_key key = {event->time_ns, event->tid};
	const uint32_t *text = map_find(&spool->survey.late_strings, key);

	if (text)
		event->strings = spool->survey.late_texts.keys.items[*text];
}

static bool was_followed(const struct spool *spool, int64_t time_ns, uint64_t chunk)
{
	const struct bookmark *bookmark = spool->source->bookmark;

	return bookmark && bookmark->is_set && time_ns < bookmark->time_ns &&
	       spool->survey.chunks.items[chunk].place <= bookmark->position;
}

/* What lies past the watermark waits for the next reading, since older records may yet come. */
static bool is_new(const struct spool *spool, int64_t time_ns, uint64_t chunk)
{
	return !was_followed(spool, time_ns, chunk) &&
	       (!spool->survey.is_running || time_ns < spool->survey.watermark_ns);
}

static struct error *deliver(void *context, const struct sorter_batch *batch, const struct sorter_item *item)
{
	struct spool *spool = context;
	struct bytes record = {batch->data + item->offset, *(const uint32_t *)(batch->data + item->offset)};
	const id_vector *schemas = &spool->survey.runs.items[spool->run.number].schemas;
	struct event_record header;
	struct event event;
	struct wait_facts wait;

	if (batch->tag == TAG_CHANGES) {
		deliver_change(spool, record, item->time_ns);
		return NULL;
	}
	if (!records_read_event(batch->data, record, &header, &event) || event.schema >= schemas->count) {
		spool->malformed_count++;
		return NULL;
	}
	if (!windows_touch(&spool->survey.reach, item->time_ns, item->time_ns))
		return NULL;
	event.schema = schemas->items[event.schema];
	event.time_ns = item->time_ns;
	event.position = batch->tag << 32 | item->offset;
	if (spool->source->bookmark && !is_new(spool, event.time_ns, batch->tag))
		return NULL;
	const struct schema *schema = source_schema(&spool->source->trace, event.schema);

	event.raw_stack.fingerprint = ((const struct fingerprint *)batch->details)[item - batch->items.items];
	event.raw_stack.is_leaf_only = spool->stack_mode.is_leaf_only;
	event.raw_stack.is_top_only = stack_mode_is_top_only(spool->stack_mode, schema);
	if (schema->role == ROLE_OFF_CPU)
		records_read_wait(header.flags, &event, &wait);
	else
		records_read_weight(schema, &event);
	if (schema->role == ROLE_OPERATION) {
		spool->untimed_count += event.span.state == SPAN_NONE;
		spool->clipped_count += event.span.state == SPAN_CLIPPED;
	}
	if (header.flags & RECORD_STRINGS_UNREAD)
		use_late_strings(spool, &event);
	if (spool->carried.carriers.items[event.schema])
		eventheader_decode(&spool->carried.headers, &spool->source->trace, &event);
	return stage_add(spool->sink, &event);
}

/* Takes the batch, and says whether there was one. */
static bool sort_records(struct spool *spool, struct sorter_batch *batch, uint64_t tag)
{
	if (!batch)
		return false;
	batch->tag = tag;
	sorter_add(&spool->sorter, batch);
	return true;
}

/* Changes that the spool lacks leave the same doubt as those that the kernel lost. The times are the capture's. */
static void sort_loss(struct spool *spool, uint64_t from_ns, uint64_t until_ns)
{
	struct change_record loss = {
		.size = sizeof(loss), .kind = CHANGE_REPORTS_LOST, .time_ns = from_ns, .end = until_ns};

	sort_records(spool, records_list(memory_copy(&loss, sizeof(loss)), sizeof(loss), spool->run.clock_origin_ns),
		     TAG_CHANGES);
}

static bool counts_lost_changes(const struct chunk *chunk)
{
	struct counter counter;

	for (struct cursor in = cursor_over(chunk->counters); chunk_next_counter(&in, &counter);)
		if (counter.kind == COUNTER_CHANGES_LOST)
			return true;
	return false;
}

/* The daemon writes a chunk of changes, and then the events of the same time. The first may have lain in a damaged
 * stretch, or have found no room on the disk, which leaves only its count. */
static void notice_missing_changes(struct spool *spool, const struct chunk *chunk, bool follows_damage)
{
	const struct chunk_header *header = &chunk->header;

	spool->has_damage |= follows_damage;
	spool->has_changes |= header->kind == CHUNK_CHANGES;
	if (header->kind == CHUNK_OPENING)
		spool->watermark_ns = header->watermark_ns;
	if (header->kind != CHUNK_EVENTS)
		return;
	if (spool->has_damage || (!spool->has_changes && counts_lost_changes(chunk)))
		sort_loss(spool, spool->watermark_ns, MAX(header->last_ns, header->watermark_ns));
	spool->watermark_ns = header->watermark_ns;
	spool->has_damage = spool->has_changes = false;
}

static struct error *apply_snapshot(struct spool *spool, struct bytes records)
{
	struct cursor in = cursor_over(records);

	TRY(sorter_release(&spool->sorter, INT64_MAX, deliver, spool));
	for (struct bytes record; chunk_next_record(&in, &record);)
		deliver_change(spool, record, TIME_BEFORE_ALL);
	spool->needs_snapshot = false;
	return NULL;
}

/* Changes from before the range are needed too, since its processes came of them. */
static bool is_needed(const struct spool *spool, const struct segment_summary *summary,
		      const struct chunk_header *header)
{
	const windows *range = &spool->survey.reach;

	if (header->kind == CHUNK_CHANGES)
		return summary_time(summary, header->first_ns) < range->items[range->count - 1].end_ns;
	return header->kind == CHUNK_EVENTS ? summary_chunk_touches(summary, header, range)
					    : header->kind == CHUNK_SNAPSHOT && spool->needs_snapshot;
}

static bool needs_events(const void *context, const struct surveyed_segment *segment, const struct chunk_header *header,
			 uint64_t number)
{
	const struct spool *spool = context;

	return spool->survey.runs.items[segment->run].opening &&
	       !was_followed(spool, summary_time(&segment->listed->summary, header->last_ns), number);
}

static struct error *read_chunk(struct spool *spool, const struct surveyed_segment *segment, const struct chunk *chunk)
{
	const struct segment_summary *summary = &segment->listed->summary;
	uint32_t kind = chunk->header.kind;
	AUTO_FREE uint8_t *raw = NULL;

	if (!is_needed(spool, summary, &chunk->header))
		return NULL;
	uint64_t tag = kind == CHUNK_EVENTS ? spool->event_chunk_count++ : TAG_CHANGES;
	struct sorter_batch *batch = NULL;

	if (kind == CHUNK_EVENTS ? !needs_events(spool, segment, &chunk->header, tag)
				 : !spool->survey.runs.items[segment->run].opening)
		return NULL;
	if (kind == CHUNK_EVENTS)
		batch = event_chunks_next(&spool->event_chunks);
	else
		error_free(chunk_decode(chunk, spool->decompressor, &raw));
	if (raw && kind == CHUNK_SNAPSHOT)
		return apply_snapshot(spool, (struct bytes){raw, chunk->header.raw_size});
	if (raw)
		batch = records_list(TAKE(raw), chunk->header.raw_size, spool->run.clock_origin_ns);
	if (!sort_records(spool, batch, tag)) {
		survey_lose_chunk(&spool->survey, &spool->source->diagnostics, segment, chunk);
		spool->needs_snapshot |= kind != CHUNK_EVENTS;
		if (kind == CHUNK_CHANGES)
			sort_loss(spool, chunk->header.first_ns, chunk->header.last_ns);
	}
	int64_t watermark_ns = summary_time(summary, chunk->header.watermark_ns);

	return sorter_release(&spool->sorter,
			      MIN(watermark_ns, survey_oldest_from(&spool->survey, spool->event_chunk_count)), deliver,
			      spool);
}

static struct error *begin_run(struct spool *spool, uint32_t number)
{
	struct surveyed_run *run = &spool->survey.runs.items[number];

	TRY(sorter_release(&spool->sorter, INT64_MAX, deliver, spool));
	spool->run.number = number;
	if (run->opening)
		spool->run.clock_origin_ns = json_get_integer(run->opening, "origin_ns");
	stage_change(spool->sink, &(struct process_change){PROCESS_RUN, TIME_BEFORE_ALL, .run = spool->run});
	spool->stack_mode = records_read_stack_mode(run->opening);
	return NULL;
}

static void move_bookmark(const struct survey *survey, struct source *source)
{
	const windows *range = &source->range->windows;

	if (source->bookmark->is_set && !survey->is_running && json_get_boolean(source->description, "configured"))
		diagnostics_warn(
			&source->diagnostics,
			"the session has stopped, or a reload is starting it again; to go on, repeat the command");
	*source->bookmark = (struct bookmark){
		true, !survey->is_running || survey->watermark_ns >= range->items[range->count - 1].end_ns,
		survey->watermark_ns, survey->chunks.count ? survey->chunks.items[survey->chunks.count - 1].place : 0};
}

static void count_unfinished_operations(const struct spool *spool)
{
	struct diagnostics *diagnostics = &spool->source->diagnostics;

	if (!trace_has_role(&spool->source->trace, ROLE_OPERATION))
		return;
	diagnostics_count(diagnostics, COUNT_UNPAIRED_CALLS, spool->untimed_count);
	diagnostics_count(diagnostics, COUNT_CLIPPED_CALLS, spool->clipped_count);
	diagnostics_count_gap(diagnostics, "found no end for", spool->untimed_count, "record",
			      "of calls or requests, which so have no duration: they went on past the capture, or were "
			      "left by an exception, a longjmp or an exit");
	diagnostics_count_gap(diagnostics, "clipped", spool->clipped_count, "call",
			      "at a last jump into another file, whose return could not be probed");
}

static struct error *run(void *state, struct stage *sink)
{
	struct spool *spool = state;
	struct source *source = spool->source;
	struct chunk chunk;
	uint64_t done = 0, released = 0;

	spool->sink = sink;
	spool->event_chunks =
		(struct event_chunks){.survey = &spool->survey, .is_needed = needs_events, .context = spool};
	spool->run.clock_origin_ns = source->trace.clock_origin_ns;
	vector_for_each(segment, &spool->survey.segments) {
		if (segment == spool->survey.segments.items || segment->run != spool->run.number)
			TRY(begin_run(spool, segment->run));
		spool->needs_snapshot |= segment->needs_snapshot;
		done += segment->listed->content.size;
		uint64_t damaged_spans = 0;

		for (struct segment_reader reader = segment_reader_over(segment->listed->content);
		     segment_next_chunk(&reader, &chunk);) {
			notice_missing_changes(spool, &chunk, reader.damaged_spans > damaged_spans);
			damaged_spans = reader.damaged_spans;
			TRY(read_chunk(spool, segment, &chunk));
			source_tell_progress(spool->source, done - reader.in.left, spool->survey.size);
			if (done - reader.in.left < released + RESIDENT_SIZE)
				continue;
			archive_release(source->trace.session.archive, segment->listed->name);
			released = done - reader.in.left;
		}
		archive_release(source->trace.session.archive, segment->listed->name);
	}
	TRY(sorter_release(&spool->sorter, INT64_MAX, deliver, spool));
	if (spool->malformed_count)
		diagnostics_gap(&source->diagnostics, "skipped %s malformed record%s",
				count_text(spool->malformed_count).text, plural(spool->malformed_count));
	count_unfinished_operations(spool);
	if (spool->sorter.late_count)
		diagnostics_warn(&source->diagnostics, "%s record%s came too late to be put in order of time",
				 count_text(spool->sorter.late_count).text, plural(spool->sorter.late_count));
	survey_describe(&spool->survey, source);
	if (source->bookmark)
		move_bookmark(&spool->survey, source);
	return NULL;
}

static void free_spool(void *state)
{
	struct spool *spool = state;

	event_chunks_free(&spool->event_chunks);
	sorter_free(&spool->sorter);
	carried_free(&spool->carried);
	survey_free(&spool->survey);
	attachments_free(&spool->attachments);
	ZSTD_freeDCtx(spool->decompressor);
	archive_free(TAKE(spool->source->trace.session.archive));
	free(spool);
}

const struct importer spool_importer = {
	.name = "its own bundles", .recognises = recognises, .open = open_spool, .run = run, .free = free_spool};
