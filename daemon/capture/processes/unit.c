#include "capture/processes/unit.h"

#include "base/file.h"
#include "base/text.h"

#include <limits.h>
#include <sys/inotify.h>
#include <sys/stat.h>

/* Goes through slices alone: what is below a unit is named by that unit, and may be a container's units. */
static int search(struct unit_watch *watch, int slice, int (*compare)(const char *, const char *))
{
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", slice);
	AUTO_STRINGS string_vector names = {0};

	/* Before the listing, so that no cgroup can come between the two. */
	watch->is_blind |= inotify_add_watch(watch->wakeup_fd, path, IN_CREATE | IN_DELETE) < 0;
	error_free(folder_list(slice, ".", &names));
	vector_for_each(name, &names) {
		/* systemd puts "_" in front of a name that a controller's file might have. */
		bool is_wanted = !compare(*name + (**name == '_'), watch->name);

		if (!is_wanted && !string_ends_with(*name, ".slice"))
			continue;
		AUTO_CLOSE int folder = openat(slice, *name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		int found = is_wanted || folder < 0 ? take_fd(&folder) : search(watch, folder, compare);

		if (found >= 0)
			return found;
	}
	return -1;
}

static void find(struct unit_watch *watch)
{
	watch->is_blind = false;
	watch->cgroup = search(watch, watch->root, strcmp);
	if (watch->cgroup < 0)
		watch->cgroup = search(watch, watch->root, strcasecmp);
}

struct error *unit_watch_open(struct unit_watch *watch, const char *name)
{
	*watch = UNIT_WATCH_CLOSED;
	watch->name = name;
	TRY(folder_open_cgroup("", &watch->root));
	if (watch->root < 0)
		return error_of_kind(ERROR_NO_SUCH_TARGET,
				     "--unit needs cgroup v2, which is not mounted here; use --pid");
	watch->wakeup_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	find(watch);
	return NULL;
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
	if (!may_have_changed || unit_watch_is_current(watch))
		return false;
	cleanup_close(&watch->cgroup);
	find(watch);
	return was_running || watch->cgroup >= 0;
}

void unit_watch_close(struct unit_watch *watch)
{
	cleanup_close(&watch->root);
	cleanup_close(&watch->wakeup_fd);
	cleanup_close(&watch->cgroup);
}
