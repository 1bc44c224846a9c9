#include "capture/processes/unit.h"

#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <sys/inotify.h>
#include <sys/stat.h>

/* A user can make cgroups below their own systemd as they like. */
enum { SLICE_DEPTH_MAX = 16 };

struct found_unit {
	int64_t manager;
	int cgroup;
};

struct search {
	struct unit_watch *watch;
	int (*compare)(const char *, const char *);
	bool enters_users;
	VECTOR(struct found_unit) found;
};

/* Gives the user's id if the cgroup is that of a user's systemd, and else UNIT_OF_SYSTEM. */
static int64_t manager_of(const char *cgroup)
{
	char *end;

	if (!string_starts_with(cgroup, "user@") || !isdigit((unsigned char)cgroup[strlen("user@")]))
		return UNIT_OF_SYSTEM;
	int64_t uid = strtoll(cgroup + strlen("user@"), &end, 10);

	return strcmp(end, ".service") != 0 ? UNIT_OF_SYSTEM : uid;
}

/* Goes through slices and users' systemds alone: what is below another unit is named by that unit, and may be a
 * container's units. */
static void search_slice(struct search *search, int slice, int64_t manager, int depth)
{
	struct unit_watch *watch = search->watch;
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", slice);
	AUTO_STRINGS string_vector names = {0};

	/* Before the listing, so that no cgroup can come between the two. */
	watch->is_blind |= inotify_add_watch(watch->wakeup_fd, path, IN_CREATE | IN_DELETE) < 0;
	error_free(folder_list(slice, ".", &names));
	vector_for_each(name, &names) {
		/* systemd puts "_" in front of a name that a controller's file might have. */
		bool is_wanted = !search->compare(*name + (**name == '_'), watch->name) &&
				 (manager == watch->manager || watch->manager == UNIT_OF_ANYONE);
		int64_t inner = manager == UNIT_OF_SYSTEM && search->enters_users ? manager_of(*name) : manager;

		if (!is_wanted && inner == manager && !string_ends_with(*name, ".slice"))
			continue;
		AUTO_CLOSE int folder = openat(slice, *name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (folder >= 0 && is_wanted)
			vector_push(&search->found, {manager, take_fd(&folder)});
		else if (folder >= 0 && depth < SLICE_DEPTH_MAX)
			search_slice(search, folder, inner, depth + 1);
		/* One for each systemd is enough. */
		if (search->found.count && search->found.items[search->found.count - 1].manager == manager)
			return;
	}
}

/* Gives the cgroup, or -1. Sets `rival` to another user who has such a unit too, if that leaves the choice open. */
static struct found_unit find_unit(struct unit_watch *watch, bool enters_users, int64_t *rival)
{
	struct search search = {.watch = watch, .compare = strcmp, .enters_users = enters_users};
	struct found_unit chosen = {.cgroup = -1};

	search_slice(&search, watch->root, UNIT_OF_SYSTEM, 0);
	search.compare = strcasecmp;
	if (!search.found.count)
		search_slice(&search, watch->root, UNIT_OF_SYSTEM, 0);
	vector_for_each(unit, &search.found)
		if (chosen.cgroup < 0 || unit->manager == watch->preferred_uid)
			chosen = *unit;
	vector_for_each(unit, &search.found) {
		if (unit->cgroup == chosen.cgroup)
			continue;
		if (chosen.manager != watch->preferred_uid)
			*rival = unit->manager;
		close(unit->cgroup);
	}
	vector_free(&search.found);
	return chosen;
}

/* Takes the system's unit if there is one, and from then on no user's. Otherwise a user could draw a session away from
 * a service that restarts, by giving a unit of their own its name. */
static bool take_system_unit(struct unit_watch *watch)
{
	int64_t rival;
	struct found_unit unit = find_unit(watch, false, &rival);

	if (unit.cgroup < 0)
		return false;
	cleanup_close(&watch->cgroup);
	watch->cgroup = unit.cgroup;
	watch->manager = UNIT_OF_SYSTEM;
	return true;
}

/* Gives another user who has such a unit too, or UNIT_OF_SYSTEM. */
static int64_t take_user_unit(struct unit_watch *watch)
{
	int64_t rival = UNIT_OF_SYSTEM;
	struct found_unit unit = find_unit(watch, true, &rival);

	watch->cgroup = unit.cgroup;
	if (unit.cgroup >= 0)
		watch->preferred_uid = unit.manager;
	return rival;
}

struct error *unit_watch_open(struct unit_watch *watch, const char *name, uid_t requester)
{
	const char *slash = strchr(name, '/');

	*watch = UNIT_WATCH_CLOSED;
	watch->name = slash ? slash + 1 : name;
	watch->manager = slash ? strtoll(name, NULL, 10) : UNIT_OF_ANYONE;
	watch->preferred_uid = requester;
	TRY(folder_open_cgroup("", &watch->root));
	if (watch->root < 0)
		return error_of_kind(ERROR_NO_SUCH_TARGET,
				     "--unit needs cgroup v2, which is not mounted here; use --pid");
	watch->wakeup_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	int64_t rival = take_system_unit(watch) ? UNIT_OF_SYSTEM : take_user_unit(watch);

	if (rival == UNIT_OF_SYSTEM)
		return NULL;
	return error_usage("--unit: several users have a unit %s; say whose, as in %lld/%s or %lld/%s", name,
			   (long long)MIN(rival, watch->preferred_uid), name,
			   (long long)MAX(rival, watch->preferred_uid), name);
}

bool unit_watch_is_current(const struct unit_watch *watch)
{
	struct stat status;

	return !fstatat(watch->cgroup, "cgroup.procs", &status, 0);
}

bool unit_watch_update(struct unit_watch *watch)
{
	char reports[sizeof(struct inotify_event) + NAME_MAX + 1];
	bool was_running = watch->cgroup >= 0, may_have_changed = watch->is_blind;

	while (read(watch->wakeup_fd, reports, sizeof(reports)) > 0)
		may_have_changed = true;
	if (!may_have_changed || (watch->manager != UNIT_OF_ANYONE && unit_watch_is_current(watch)))
		return false;
	bool is_current = unit_watch_is_current(watch);

	/* Only a whole search can tell that every slice is watched. */
	watch->is_blind &= is_current;
	if (take_system_unit(watch))
		return true;
	if (is_current)
		return false;
	cleanup_close(&watch->cgroup);
	if (watch->manager != UNIT_OF_SYSTEM)
		take_user_unit(watch);
	return was_running || watch->cgroup >= 0;
}

void unit_watch_close(struct unit_watch *watch)
{
	cleanup_close(&watch->root);
	cleanup_close(&watch->wakeup_fd);
	cleanup_close(&watch->cgroup);
}
