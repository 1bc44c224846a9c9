#include "client/probes.h"

#include "base/file.h"
#include "client/conversion.h"
#include "client/view_options.h"
#include "protocol/channel.h"

enum { PROBES_MAX = 24 };

bool probes_include(const char *event)
{
	return !strncasecmp(event, "uprobe:", strlen("uprobe:")) || !strncasecmp(event, "usdt:", strlen("usdt:"));
}

/* A name without a slash is a file here, or else a program in PATH. */
static char *find_file(const char *name)
{
	AUTO_FREE char *folders = string_copy(strchr(name, '/') ? "" : getenv("PATH") ?: "");
	char *found = realpath(name, NULL);

	for (char *rest = folders, *folder; !found && (folder = strsep(&rest, ":")) && *folder;) {
		AUTO_FREE char *path = string_format("%s/%s", folder, name);

		found = realpath(path, NULL);
	}
	return found;
}

struct error *probes_describe(const struct invocation *invocation, const char *event, json_t *probes,
			      int_vector *descriptors)
{
	AUTO_FREE char *copy = string_copy(event);
	char *name = copy;
	bool is_static = !strcasecmp(strsep(&name, ":"), "usdt");
	const char *file = strsep(&name, ":"), *provider = is_static ? strsep(&name, ":") : NULL;

	if (!name || !*name || !*file)
		return error_usage("'%s' is not %s", event,
				   is_static ? "usdt:PATH:PROVIDER:NAME" : "uprobe:PATH:SYMBOL");
	if (json_array_size(probes) == PROBES_MAX)
		return error_usage("a session takes at most %d probes", PROBES_MAX);
	AUTO_FREE char *path = find_file(file);
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	AUTO_CONVERSION struct conversion search = {0};
	AUTO_VECTOR int_vector none = {0};

	if (fd < 0)
		return error_errno("%s: cannot open %s", event, file);
	TRY(view_options_parse(invocation, &search.view));
	TRY(debug_downloads_open(&search.downloads, invocation));
	TRY(conversion_run_job(&search, "FindProbe",
			       json_pack("{s:o, s:o, s:o*}", "path", json_text(path), "name", json_text(name),
					 "provider", provider ? json_text(provider) : NULL),
			       &none, fd));
	json_set_string(search.description, "name", event);
	json_object_set_new(search.description, "file", descriptors_add(descriptors, take_fd(&fd)));
	json_array_append(probes, search.description);
	return NULL;
}
