/* A session in one file, with the debug files that naming found elsewhere. Of the records, it has the selected ones. */
#include "convert/export/exporter.h"
#include "spool/excerpt.h"
#include "spool/expiry.h"
#include "spool/file_index.h"
#include "spool/manifest.h"
#include "spool/outages.h"

struct bundle {
	struct output output;
	VECTOR(byte_vector) selected; /* for each chunk of events: a bit for each place where a record can start */
	struct tally tally;
	struct excerpt excerpt;
	struct intern_table digests; /* of the stored files that its segments list */
};

enum { PLACE_SIZE = sizeof(struct event_record) };

static struct error *add(void *self, struct event *event)
{
	struct bundle *bundle = self;
	uint32_t place = (uint32_t)event->position / PLACE_SIZE;
	byte_vector *bits = vector_slot(&bundle->selected, event->position >> 32);
	uint32_t carrier = stream_schema(bundle->output.stream, event)->carrier;

	*vector_slot(bits, place / 8) |= 1 << place % 8;
	tally_add(&bundle->tally, COUNTER_RECORDS, carrier ? carrier - 1 : event->schema, !event_is_auxiliary(event));
	return NULL;
}

static bool was_selected(void *context, size_t chunk, size_t offset)
{
	const byte_vector *bits = vector_slot(&((struct bundle *)context)->selected, chunk);
	size_t place = offset / PLACE_SIZE;

	return place / 8 < bits->count && bits->items[place / 8] >> place % 8 & 1;
}

static bool is_running(const struct output *output)
{
	return manifest_is_running(output->trace->session.manifest);
}

static void copy_losses(json_t *manifest, const json_t *description, const struct excerpt *excerpt)
{
	static const char *const keys[] = {"expired", "outages", "problem", LOWER_BOUND_KEY};

	expiry_copy(manifest, description);
	for (size_t index = 0; index < ARRAY_LENGTH(keys); index++) {
		json_object_del(manifest, keys[index]);
		json_object_set(manifest, keys[index], json_object_get(description, keys[index]));
	}
	if (!excerpt_is_from_start(excerpt)) {
		json_set_integer(manifest, "expired", 0);
		expiry_write(manifest, NULL);
	}
}

static struct error *write_manifest(struct bundle *bundle)
{
	struct output *output = &bundle->output;
	const struct stream *stream = output->stream;
	AUTO_JSON json_t *manifest = NULL;
	struct bytes original;

	TRY(archive_read(output->trace->session.archive, MANIFEST_NAME, &original));
	TRY(manifest_parse(original, &manifest));
	json_t *events = json_object();

	for (size_t index = 0; index < stream->schemas.count && !stream->schemas.items[index].carrier; index++) {
		const char *name = stream->schemas.items[index].name;
		uint64_t count = index < bundle->tally.events.count
					 ? bundle->tally.events.items[index].counts[COUNTER_RECORDS]
					 : 0;

		json_set_integer(events, name, json_get_integer(events, name) + (int64_t)count);
	}
	json_object_set_new(manifest, "events", events);
	json_set_integer(manifest, "records", (int64_t)bundle->tally.totals[COUNTER_RECORDS]);
	json_set_integer(manifest, "duration_ns", stream->trace->duration_ns);
	copy_losses(manifest, output->trace->session.manifest, &bundle->excerpt);
	if (output->trace->range->count > 1)
		json_object_set_new(manifest, "has_holes", json_true());
	if (is_running(output))
		json_set_string(manifest, "state", "finished");
	AUTO_FREE char *text = json_dumps(manifest, JSON_INDENT(1));

	bundle_write_member(output->file, MANIFEST_NAME, bytes_of_string(text));
	return NULL;
}

static void write_segment(struct bundle *bundle, const struct listed_segment *segment)
{
	struct output *output = &bundle->output;
	const struct inventory *inventory = output->trace->session.inventory;
	AUTO_FREE char *index_name = file_index_name(segment->number);
	struct bytes index = file_index_read(output->trace->session.archive, segment->number);
	AUTO_VECTOR byte_vector copy = {0};

	bundle->excerpt.is_running =
		is_running(output) && segment == &inventory->segments.items[inventory->segments.count - 1];
	excerpt_copy_segment(&bundle->excerpt, segment, &copy);
	bundle_write_member(output->file, index_name, index);
	bundle_write_member(output->file, segment->name, vector_bytes(&copy));
	file_index_list_digests(index, &bundle->digests);
	archive_release(output->trace->session.archive, segment->name);
}

/* A stored file that its segments list, or a debug file that an earlier bundle has brought. */
static bool is_needed(const struct bundle *bundle, const char *name)
{
	const char *digest = basename(name);

	return string_starts_with(name, SESSION_FILES_FOLDER "/")
		       ? intern_find(&bundle->digests, digest, strlen(digest)) != INTERN_MISSING
		       : digest != name;
}

static void write_file(struct output *output, const char *name)
{
	struct bytes content;
	struct error *error = archive_read(output->trace->session.archive, name, &content);

	if (error)
		diagnostics_warn(output->diagnostics, "%s lacks a file of the source: %s", output->name,
				 error->message);
	else
		bundle_write_member(output->file, name, content);
	error_free(error);
	archive_release(output->trace->session.archive, name);
}

static bool selects_only_by_time(const struct view *view)
{
	return !view->events.count && !view->processes.count && !view->pids.count && !view->tids.count &&
	       !view->where && !view->focus.count && !view->ignore.count;
}

static struct error *finish(void *self)
{
	struct bundle *bundle = self;
	struct output *output = &bundle->output;

	if (!output->trace->session.archive)
		return error_new("cannot write %s: only a session can become a bundle; write pprof", output->name);
	bundle->excerpt = (struct excerpt){output->trace->range, .context = bundle};
	if (selects_only_by_time(output->view))
		bundle->excerpt.inventory = output->trace->session.inventory;
	if ((int64_t)bundle->tally.totals[COUNTER_RECORDS] <
	    json_get_integer(output->trace->session.manifest, "records"))
		bundle->excerpt.takes = was_selected;
	bundle_write_start(output->file);
	TRY(write_manifest(bundle));
	/* Records before binaries, so that a bundle that is cut short has the more valuable part. */
	vector_for_each(segment, &output->trace->session.inventory->segments)
		if (segment_touches(segment, output->trace->range))
			write_segment(bundle, segment);
	vector_for_each(name, archive_names(output->trace->session.archive))
		if (is_needed(bundle, *name))
			write_file(output, *name);
	vector_for_each(file, &output->pool->found_files)
		bundle_write_member(output->file, file->attachment, file->content);
	bundle_write_end(output->file);
	return NULL;
}

static void free_state(void *self)
{
	struct bundle *bundle = self;

	vector_for_each(bits, &bundle->selected)
		vector_free(bits);
	vector_free(&bundle->selected);
	tally_free(&bundle->tally);
	excerpt_free(&bundle->excerpt);
	intern_table_free(&bundle->digests);
}

const struct exporter bundle_exporter = {
	.size = sizeof(struct bundle),
	.methods = {.add = add, .finish = finish, .free = free_state},
	.is_profile = true,
};
