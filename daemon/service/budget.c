#include "service/budget.h"

#include "base/file.h"
#include "base/log.h"
#include "spool/expiry.h"
#include "spool/store.h"
#include "spool/trimming.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

enum { HEADROOM_MAX = 256 << 20, AUTO_FREE_PERCENT = 5, AUTO_FREE_MAX = 1 << 30, SEGMENT_SIZE_MIN = 16 << 10 };

struct folder_sizes {
	int64_t all, segments, newest_segment;
};

/* Of the files in it. With a table, a file counts only the first time that it is seen for this owner. */
static struct folder_sizes measure_folder(int parent, const char *path, struct intern_table *seen, uint32_t owner_uid)
{
	AUTO_CLOSE int folder = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_STRINGS string_vector names = {0};
	struct folder_sizes sizes = {0};
	struct stat status;

	error_free(folder_list(folder, ".", &names));
	vector_for_each(name, &names) {
		uint32_t seen_count = seen ? intern_count(seen) : 0;

		if (fstatat(folder, *name, &status, AT_SYMLINK_NOFOLLOW) ||
		    (seen && intern(seen, (uint64_t[]){status.st_ino, owner_uid}, sizeof(uint64_t[2])) < seen_count))
			continue;
		/* Some file systems count blocks only once they are written back. */
		sizes.all += MAX(status.st_blocks * DEV_BSIZE, status.st_size);
		if (string_ends_with(*name, SEGMENT_SUFFIX))
			sizes.segments += sizes.newest_segment = status.st_size;
	}
	return sizes;
}

static void measure_session(const struct state_folder *state, struct budget_session *session)
{
	struct folder_sizes sizes = measure_folder(state->sessions, session->name, NULL, 0);

	session->usage.size = sizes.all;
	session->segments_size = sizes.segments;
	session->newest_size = sizes.newest_segment;
}

static bool is_beyond_limits(const struct budget_session *session, const struct oldest_segment *oldest)
{
	const struct roll_limits *limits = &session->limits;

	return (limits->size && session->segments_size + limits->segment_size > limits->size) ||
	       (limits->age_ns &&
		saturated_difference(session->now_ns, oldest->summary.end_ns) > (int64_t)limits->age_ns);
}

static bool drop_oldest(struct budget_session *session, int folder, bool is_forced)
{
	struct oldest_segment oldest;

	if (!trimming_find_oldest(folder, &oldest))
		return false;
	bool is_due = is_forced || is_beyond_limits(session, &oldest);
	struct error *error = is_due ? trimming_drop(folder, oldest.number) : NULL;

	if (is_due && !error) {
		session->dropped = session->dropped ?: json_pack("{s:{}, s:{}}", "events", "lost_by_event");
		counts_add(session->dropped, oldest.summary.counts, 1);
		session->segments_size -= json_get_integer(oldest.summary.counts, "bytes");
		session->oldest_ns = MAX(session->oldest_ns, oldest.summary.end_ns);
		session->usage.needs_sweep = true;
	}
	segment_summary_free(&oldest.summary);
	log_error(error ? error_wrap(error, "session %s", session->name) : NULL);
	return is_due && !error;
}

/* Says whether it could drop a segment beyond what the session's own limits ask for. */
static bool trim(const struct state_folder *state, struct budget_session *session, bool one_more)
{
	AUTO_CLOSE int folder = openat(state->sessions, session->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	while (drop_oldest(session, folder, false))
		continue;
	one_more = one_more && drop_oldest(session, folder, true);
	if (session->dropped) {
		json_decref(session->expired);
		session->expired = trimming_read_expired(folder);
	}
	if (!session->usage.needs_sweep)
		return one_more;
	session->usage.needs_sweep = !trimming_sweep_files(folder);
	log_error(store_sweep(state->store));
	measure_session(state, session);
	return one_more;
}

void budget_trim(const struct state_folder *state, struct budget_session *session)
{
	measure_session(state, session);
	if (session->is_rolling)
		trim(state, session, false);
}

static void measure_spool(struct budget *budget)
{
	CLEANUP(intern_table_free) struct intern_table seen = {0};
	struct statvfs disk;

	budget->used = measure_folder(budget->state->store, ".", NULL, 0).all;
	vector_for_each(session, &budget->sessions) {
		AUTO_FREE char *files = string_format("%s/" SESSION_FILES_FOLDER, session->name);

		budget->used += session->usage.size;
		if (session->has_quota)
			session->files_size =
				measure_folder(budget->state->sessions, files, &seen, session->owner_uid).all;
	}
	budget->left = budget->limits.spool_size - budget->used;
	if (!budget->limits.free_min || fstatvfs(budget->state->root, &disk) || !disk.f_blocks)
		return;
	int64_t free_min =
		budget->limits.free_min != FREE_MIN_AUTO
			? budget->limits.free_min
			: (int64_t)MIN(disk.f_blocks * disk.f_frsize / 100 * AUTO_FREE_PERCENT, AUTO_FREE_MAX);
	int64_t spare = (int64_t)(disk.f_bavail * disk.f_frsize) - free_min;

	budget->is_short_of_disk = spare < budget->left;
	budget->left = MIN(budget->left, spare);
}

static int64_t droppable_size(const struct budget_session *session)
{
	return session->is_rolling ? session->segments_size - session->newest_size : 0;
}

struct allowance_terms budget_terms(const struct budget *budget)
{
	struct allowance_terms terms = {
		.left = budget->left,
		.segment_size = MAX((budget->used + budget->left) / 16, SEGMENT_SIZE_MIN),
		.cause = budget->is_short_of_disk ? "the disk is full down to min-free"
						  : "the spool has reached max-spool-size",
	};

	vector_for_each(session, &budget->sessions)
		terms.reserve += droppable_size(session);
	return terms;
}

struct allowance_terms budget_terms_for(const struct budget *budget, uint32_t uid)
{
	struct allowance_terms terms = {.left = budget->limits.user_quota,
					.segment_size = MAX(budget->limits.user_quota / 16, SEGMENT_SIZE_MIN),
					.cause = "user-quota leaves its owner no room"};

	vector_for_each(session, &budget->sessions) {
		if (!session->has_quota || session->owner_uid != uid)
			continue;
		terms.left -= session->usage.size + session->files_size;
		terms.reserve += droppable_size(session);
	}
	return terms;
}

/* Space is freed ahead of need, since writing goes on between two measurements. */
static bool is_tight(int64_t left, int64_t capacity)
{
	return left <= MIN(capacity / 8, HEADROOM_MAX);
}

/* Returns the limit for which the session should drop a segment, or NULL. */
static const char *find_pressure(const struct budget *budget, struct budget_session *session)
{
	struct allowance_terms spool = budget_terms(budget), own = budget_terms_for(budget, session->owner_uid);

	if (session->has_quota && is_tight(own.left, budget->limits.user_quota))
		return "user-quota";
	if (!is_tight(spool.left, MAX(0, budget->used + budget->left)))
		return NULL;
	if (!budget->is_short_of_disk)
		return "max-spool-size";
	/* Where others have filled the disk beyond help, what led up to that is worth more than nothing. */
	if (spool.left + spool.reserve <= 0)
		return NULL;
	AUTO_CLOSE int folder = openat(budget->state->sessions, session->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (!trimming_has_readers(folder))
		return "min-free";
	session->must_evict_readers = spool.left <= MIN(spool.segment_size, HEADROOM_MAX / 8);
	return NULL;
}

/* Returns the largest session that should drop a segment, or NULL. */
static struct budget_session *choose_victim(const struct budget *budget)
{
	struct budget_session *largest = NULL;
	const char *limit = NULL;

	vector_for_each(session, &budget->sessions) {
		if (!droppable_size(session) || session->cannot_drop ||
		    (largest && session->usage.size <= largest->usage.size))
			continue;
		const char *pressure = find_pressure(budget, session);

		if (pressure) {
			largest = session;
			limit = pressure;
		}
	}
	if (largest)
		largest->evicted_for = limit;
	return largest;
}

void budget_enforce(struct budget *budget)
{
	vector_for_each(session, &budget->sessions)
		if (!session->is_final)
			budget_trim(budget->state, session);
	measure_spool(budget);
	for (struct budget_session *victim; (victim = choose_victim(budget));) {
		victim->cannot_drop = !trim(budget->state, victim, true);
		measure_spool(budget);
	}
}

void budget_account(struct budget_session *session, json_t *description)
{
	if (!session->dropped)
		return;
	AUTO_JSON json_t *expired = expiry_read_expired(description);

	counts_add(description, session->dropped, -1);
	counts_add(expired, session->dropped, 1);
	expiry_write(description, expired);
	/* This also has the counts that an earlier run could not write into its last segment. */
	if (session->expired)
		expiry_move(description, session->expired);
	json_set_integer(description, "expired",
			 json_get_integer(description, "expired") + json_get_integer(session->dropped, "records"));
	json_set_integer(description, "oldest_ns", MAX(json_get_integer(description, "oldest_ns"), session->oldest_ns));
	json_decref(TAKE(session->dropped));
	json_decref(TAKE(session->expired));
}
