#include "spool/manifest.h"

#include "base/file.h"
#include "base/quantity.h"
#include "spool/expiry.h"
#include "spool/outages.h"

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
