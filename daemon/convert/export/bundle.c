/* A session in one file, with the debug files that naming found elsewhere. Of the records, it has the selected ones. */
#include "convert/export/exporter.h"
#include "spool/archive.h"
#include "spool/manifest.h"
#include "spool/record.h"
#include "spool/segment.h"

struct bundle {
	VECTOR(byte_vector) selected; /* for each chunk of events: a bit for each place where a record can start */
	struct tally tally;
	size_t chunk_count;
	struct chunk_encoder encoder;
};

enum { PLACE_SIZE = sizeof(struct event_record) };

static void add(struct output *output, const struct event *event)
{
	struct bundle *bundle = output->state;
	uint32_t place = (uint32_t)event->position / PLACE_SIZE;
	byte_vector *bits = vector_slot(&bundle->selected, event->position >> 32);

	*vector_slot(bits, place / 8) |= 1 << place % 8;
	tally_add(&bundle->tally, COUNTER_RECORDS, event->schema, 1);
}

static void copy_selected(const byte_vector *bits, struct bytes records, byte_vector *out, struct tally *tally)
{
	struct cursor in = cursor_over(records);
	uint64_t time_ns = 0, kept_ns = 0;

	for (struct bytes record; chunk_next_record(&in, &record);) {
		size_t place = (record.data - records.data) / PLACE_SIZE;

		time_ns += chunk_record_time(record);
		if (place / 8 >= bits->count || !(bits->items[place / 8] >> place % 8 & 1) || record.size < PLACE_SIZE)
			continue;
		struct event_record *copy = memcpy(vector_extend(out, record.size), record.data, record.size);

		copy->time_ns = time_ns - kept_ns;
		kept_ns = time_ns;
		tally_add(tally, COUNTER_RECORDS, copy->event % SPOOL_EVENTS_MAX, 1);
	}
}

/* Leaves the chunk as it is if it is damaged, so that its loss stays on record. */
static void narrow_chunk(struct bundle *bundle, const struct chunk *chunk, struct bytes *encoded)
{
	const byte_vector *bits = vector_slot(&bundle->selected, bundle->chunk_count++);
	CLEANUP(tally_free) struct tally tally = {0};
	AUTO_VECTOR counter_vector counters = {0};
	AUTO_VECTOR byte_vector records = {0};
	AUTO_FREE uint8_t *raw = NULL;
	struct counter counter;

	error_free(chunk_decode(chunk, NULL, &raw));
	if (!raw)
		return;
	copy_selected(bits, (struct bytes){raw, chunk->header.raw_size}, &records, &tally);
	for (struct cursor in = cursor_over(chunk->counters); chunk_next_counter(&in, &counter);)
		if (counter.kind != COUNTER_RECORDS)
			tally_add(&tally, counter.kind, counter.event, counter.value);
	tally_drain(&tally, &counters);
	*encoded =
		chunk_encode(&bundle->encoder, chunk->header, &counters, (struct bytes){records.items, records.count});
}

/* Copies all between the chunks of events unchanged. The segment of a running session may end inside a chunk. */
static struct error *copy_segment(struct output *output, struct bytes segment, bool is_narrowed, byte_vector *out)
{
	const uint8_t *copied = segment.data, *end = segment.data + segment.size, *last_end = segment.data;
	struct segment_reader reader;
	struct chunk chunk;

	TRY(segment_reader_open(&reader, segment));
	while (segment_next_chunk(&reader, &chunk)) {
		const uint8_t *start = chunk.body.data - chunk.counters.size - sizeof(chunk.header);
		struct bytes encoded = {start, chunk.body.data + chunk.body.size - start};

		last_end = start + encoded.size;
		if (!is_narrowed || chunk.header.kind != CHUNK_EVENTS)
			continue;
		narrow_chunk(output->state, &chunk, &encoded);
		byte_vector_append(out, copied, start - copied);
		byte_vector_append(out, encoded.data, encoded.size);
		copied = last_end;
	}
	if (!strcmp(json_get_string(output->trace->description, "state", ""), "running"))
		end = last_end;
	byte_vector_append(out, copied, end - copied);
	return NULL;
}

static struct error *write_manifest(struct output *output, bool *is_narrowed)
{
	const struct bundle *bundle = output->state;
	const struct trace *trace = output->trace;
	AUTO_JSON json_t *manifest = NULL;
	struct bytes original;

	TRY(archive_read(trace->archive, MANIFEST_NAME, &original));
	TRY(manifest_parse(original, &manifest));
	json_t *events = json_object();

	*is_narrowed = (int64_t)bundle->tally.totals[COUNTER_RECORDS] < json_get_integer(trace->description, "records");
	for (size_t index = 0; index < trace->schemas.count; index++)
		json_set_integer(events, trace->schemas.items[index].name,
				 index < bundle->tally.events.count
					 ? (int64_t)bundle->tally.events.items[index].counts[COUNTER_RECORDS]
					 : 0);
	json_object_set_new(manifest, "events", events);
	json_set_integer(manifest, "records", (int64_t)bundle->tally.totals[COUNTER_RECORDS]);
	json_set_integer(manifest, "duration_ns", trace->duration_ns);
	json_set_integer(manifest, "lost", json_get_integer(trace->description, "lost"));
	json_object_set(manifest, "lost_by_event", json_object_get(trace->description, "lost_by_event"));
	if (!strcmp(json_get_string(manifest, "state", ""), "running"))
		json_set_string(manifest, "state", "finished");
	AUTO_FREE char *text = json_dumps(manifest, JSON_INDENT(1));

	bundle_write_member(output->file, MANIFEST_NAME, bytes_of_string(text));
	return NULL;
}

static struct error *write_member(struct output *output, const char *name, bool is_narrowed)
{
	AUTO_VECTOR byte_vector segment = {0};
	struct bytes content;
	struct error *error = archive_read(output->trace->archive, name, &content);

	if (error) {
		trace_warn(output->trace, "%s lacks a file of the source: %s", output->name, error->message);
		error_free(error);
		return NULL;
	}
	if (string_ends_with(name, SEGMENT_SUFFIX)) {
		TRY(copy_segment(output, content, is_narrowed, &segment));
		content = (struct bytes){segment.items, segment.count};
	}
	bundle_write_member(output->file, name, content);
	archive_release(output->trace->archive, name);
	return NULL;
}

static struct error *finish(struct output *output)
{
	const struct trace *trace = output->trace;
	bool is_narrowed = false;

	if (!trace->archive)
		return error_new("cannot write %s: only a session can become a bundle; write pprof", output->name);
	bundle_write_start(output->file);
	TRY(write_manifest(output, &is_narrowed));
	/* Records before binaries, so that a bundle that is cut short has the more valuable part. */
	for (int in_folders = 0; in_folders <= 1; in_folders++)
		vector_for_each(name, archive_names(trace->archive))
			if ((strchr(*name, '/') != NULL) == in_folders && strcmp(*name, MANIFEST_NAME) != 0)
				TRY(write_member(output, *name, is_narrowed));
	vector_for_each(file, &trace->found_files)
		bundle_write_member(output->file, file->attachment, file->content);
	bundle_write_end(output->file);
	return NULL;
}

static void free_state(void *state)
{
	struct bundle *bundle = state;

	vector_for_each(bits, &bundle->selected)
		vector_free(bits);
	vector_free(&bundle->selected);
	tally_free(&bundle->tally);
	chunk_encoder_free(&bundle->encoder);
}

const struct exporter bundle_exporter = {"bundle", sizeof(struct bundle), true, NULL, add, finish, free_state};
