#include "spool/manifest.h"

#include "base/file.h"
#include "base/quantity.h"
#include "spool/segment.h"

#include <sys/param.h>

json_t *manifest_new(const char *name, uint32_t owner_uid, int64_t start_unix_ns)
{
	return json_pack("{s:i, s:s, s:s, s:s, s:I, s:s, s:I, s:i, s:i}", "version", SPOOL_VERSION, "name", name,
			 "format", "session", "state", "running", "owner_uid", (json_int_t)owner_uid, "start_time",
			 date_text(start_unix_ns).text, "start_unix_us", (json_int_t)start_unix_ns / 1000,
			 "duration_ns", 0, "bytes", 0);
}

struct error *manifest_parse(struct bytes text, json_t **out)
{
	json_error_t problem;
	AUTO_JSON json_t *manifest = json_loadb(text.size ? (const char *)text.data : "", text.size, 0, &problem);
	long long version = json_get_integer(manifest, "version");

	if (!manifest)
		return error_new(MANIFEST_NAME " is damaged at line %d: %s", problem.line, problem.text);
	if (version < 1)
		return error_new(MANIFEST_NAME " states no format version");
	if (version > SPOOL_VERSION)
		return error_new(
			"the session has format version %lld, and this tracectl reads up to %d; use a newer one",
			version, SPOOL_VERSION);
	*out = TAKE(manifest);
	return NULL;
}

struct error *manifest_load(int session_folder, json_t **out)
{
	AUTO_VECTOR byte_vector text = {0};

	TRY(file_read(session_folder, MANIFEST_NAME, &text));
	return manifest_parse((struct bytes){text.items, text.count}, out);
}

struct error *manifest_save(int session_folder, const json_t *manifest)
{
	AUTO_FREE char *text = json_dumps(manifest, JSON_INDENT(1));

	return file_replace(session_folder, MANIFEST_NAME, bytes_of_string(text));
}

struct recount {
	struct tally tally;
	string_vector event_names;
	int64_t origin_ns, duration_ns, bytes;
};

static struct error *recount_opening(struct recount *recount, const struct chunk *chunk)
{
	AUTO_JSON json_t *opening = NULL;
	json_t *event;
	size_t index;

	TRY(chunk_decode_json(chunk, &opening));
	recount->origin_ns = json_get_integer(opening, "origin_ns");
	json_array_foreach(json_object_get(opening, "events"), index, event)
		if (index == recount->event_names.count)
			vector_push(&recount->event_names, string_copy(json_get_string(event, "name", "")));
	return NULL;
}

static struct error *recount_segment(struct recount *recount, int folder, const char *name)
{
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	CLEANUP(file_unmap) struct bytes segment = {0};
	struct segment_reader reader;
	struct counter counter;
	struct chunk chunk;

	if (fd < 0)
		return error_errno("cannot open %s", name);
	TRY(file_map(fd, &segment));
	TRY(segment_reader_open(&reader, segment));
	recount->bytes += (int64_t)segment.size;
	while (segment_next_chunk(&reader, &chunk)) {
		if (chunk.header.kind == CHUNK_OPENING && !recount->event_names.count)
			error_free(recount_opening(recount, &chunk));
		for (struct cursor in = cursor_over(chunk.counters); chunk_next_counter(&in, &counter);)
			tally_add(&recount->tally, counter.kind, counter.event, counter.value);
		if (recount->event_names.count)
			recount->duration_ns =
				MAX(recount->duration_ns, (int64_t)chunk.header.last_ns - recount->origin_ns);
	}
	return NULL;
}

struct error *manifest_recount(int session_folder, json_t *manifest)
{
	AUTO_STRINGS string_vector names = {0};
	struct recount recount = {0};
	struct error *error = folder_list(session_folder, ".", &names);

	vector_for_each(name, &names)
		if (!error && string_ends_with(*name, SEGMENT_SUFFIX))
			error = recount_segment(&recount, session_folder, *name);
	if (!error && recount.event_names.count) {
		tally_describe(&recount.tally, &recount.event_names, manifest);
		json_set_integer(manifest, "duration_ns", recount.duration_ns);
		json_set_integer(manifest, "bytes", recount.bytes);
	}
	tally_free(&recount.tally);
	string_vector_free(&recount.event_names);
	return error;
}
