#include "options/session.h"

#include "base/file.h"
#include "options/values.h"

#include <fcntl.h>
#include <fnmatch.h>

struct error *session_options_open_cgroup(const char *path, int *out)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), code = errno;

	if (fd < 0 && *path && code == ENOENT)
		error_free(folder_open_cgroup(path, &fd));
	errno = code;
	if (fd < 0)
		return error_advise(error_errno("cannot open cgroup '%s'", path), "/proc/PID/cgroup shows a process's");
	*out = fd;
	return NULL;
}

struct error *session_options_add_events(json_t *parameters, const char *key, const char *list)
{
	AUTO_STRINGS string_vector names = {0};
	AUTO_FREE char *copy = string_copy(list);
	int depth = 0;

	/* A C++ signature has commas of its own. A line end stands in for them while the list is split. */
	for (char *next = copy; *next; next++) {
		depth += (*next == '(') - (*next == ')');
		if (*next == ',' && depth > 0)
			*next = '\n';
	}
	text_split_list(copy, &names);
	vector_for_each(name, &names) {
		for (char *next = *name; (next = strchr(next + 1, '\n'));)
			*next = ',';
		if (json_array_append_new(json_list(parameters, key), json_string(*name)))
			return error_usage("it is not UTF-8; for a probe, give a link to its file with a name that is");
	}
	return names.count ? NULL : error_usage("the list is empty");
}

struct error *session_options_set_trigger(json_t *parameters, const char *key, const char *trigger)
{
	return json_object_get(parameters, key) ? error_usage("a session has one trigger")
						: option_add_expression(parameters, key, trigger);
}

bool session_event_is_probe(const char *name)
{
	return !fnmatch("@(uprobe|usdt|call):*", name, FNM_EXTMATCH | FNM_CASEFOLD);
}
