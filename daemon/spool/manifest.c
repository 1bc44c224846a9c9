#include "spool/manifest.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "spool/expiry.h"
#include "spool/outage_file.h"
#include "spool/unwritten.h"

#include <sys/param.h>

#define RESERVE_NAME "reserve.new"

json_t *manifest_new(const char *name, uint32_t owner_uid, int64_t start_unix_ns)
{
	json_t *manifest = json_pack("{s:i, s:s, s:s, s:s, s:I, s:I}", "version", SPOOL_VERSION, "name", name, "format",
				     "session", "state", "running", "owner_uid", (json_int_t)owner_uid,
				     "created_unix_us", (json_int_t)start_unix_ns / 1000);

	manifest_set_start(manifest, start_unix_ns);
	inventory_describe(&(struct inventory){0}, manifest);
	return manifest;
}

void manifest_set_start(json_t *manifest, int64_t start_unix_ns)
{
	json_set_string(manifest, "start_time", date_text(start_unix_ns).text);
	json_set_integer(manifest, "start_unix_us", start_unix_ns / 1000);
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
		return error_of_kind(
			ERROR_WRONG_STATE,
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

	unlinkat(session_folder, RESERVE_NAME, 0);
	struct error *error = file_replace(session_folder, MANIFEST_NAME, bytes_of_string(text));

	if (!error && !manifest_is_running(manifest)) {
		unlinkat(session_folder, OUTAGE_FILE_NAME, 0);
		return NULL;
	}
	AUTO_CLOSE int reserve = openat(session_folder, RESERVE_NAME, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	posix_fallocate(reserve, 0, 2 * (off_t)strlen(text) + getpagesize());
	return error;
}

bool manifest_is_running(const json_t *manifest)
{
	return !strcmp(json_get_string(manifest, "state", ""), "running");
}

bool manifest_is_current(const json_t *manifest, const struct inventory *inventory)
{
	if (manifest_is_running(manifest))
		return false;
	if (!json_get_boolean(manifest, "configured") || !expiry_is_known(manifest) || !inventory->segments.count)
		return true;
	const struct segment_summary *oldest = &inventory->segments.items[0].summary;

	return oldest->earlier_records <= json_get_integer(manifest, "expired") &&
	       json_get_integer(oldest->earlier_counts, "lost") <= json_get_integer(manifest, "expired_lost");
}

/* In another boot the monotonic clock has started anew, and only the wall clock can say how long the break was. */
static struct spool_position find_next(const struct inventory *inventory)
{
	const struct timeline *timeline = &inventory->timeline;
	struct spool_position next = spool_first_position();
	const struct segment_summary *last = NULL;

	vector_for_each(segment, &inventory->segments) {
		next.segment = segment->number + 1;
		last = segment->summary.run ? &segment->summary : last;
	}
	if (!last)
		return next;
	int64_t break_ns = saturated_difference(clock_read_ns(CLOCK_REALTIME),
						clock_pieces_unix_ns(&timeline->clocks, timeline->kept.end_ns));

	next.earlier_records = last->earlier_records + json_get_integer(last->counts, "records");
	next.origin_ns = !strcmp(last->boot_id, next.boot_id)
				 ? last->origin_ns
				 : next.origin_ns - timeline->kept.end_ns - MAX(break_ns, NS_PER_SECOND);
	return next;
}

static void recount(const struct inventory *inventory, json_t *manifest)
{
	const struct timeline *timeline = &inventory->timeline;
	struct window kept = {.start_ns = timeline->kept.start_ns, .end_ns = INT64_MAX};
	const windows list = {.items = &kept, .count = 1};

	outages_select(manifest, &list, 0);
	const json_t *outages = json_object_get(manifest, "outages");
	AUTO_JSON json_t *unwritten = unwritten_counts(inventory, manifest, &list);
	AUTO_JSON json_t *in_outages = unwritten_in_outages(inventory, manifest, outages);
	int64_t end_ns = MAX(timeline->kept.end_ns,
			     json_get_integer(json_array_get(outages, json_array_size(outages) - 1), "end_ns"));

	inventory_describe(inventory, manifest);
	counts_add(manifest, unwritten, 1);
	counts_raise(manifest, in_outages);
	json_set_integer(manifest, "duration_ns", end_ns);
	if (timeline->clocks.count)
		json_set_integer(manifest, "end_unix_us", clock_pieces_unix_ns(&timeline->clocks, end_ns) / 1000);
}

struct error *manifest_recount(int session_folder, json_t *manifest, struct spool_position *next)
{
	CLEANUP(inventory_free) struct inventory inventory = {0};
	struct archive *archive = NULL;
	struct error *error = archive_open(session_folder, &archive) ?: inventory_take(&inventory, archive);

	if (!error) {
		outage_file_apply(archive, manifest);
		recount(&inventory, manifest);
	}
	if (!error && next)
		*next = find_next(&inventory);
	archive_free(archive);
	return error;
}
