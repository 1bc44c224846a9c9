#include "service/start_request.h"

#include "capture/processes/procfs.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

enum { SESSION_NAME_MAX = 64 };

bool session_name_is_valid(const char *name)
{
	for (const char *next = name; *next; next++)
		if (!isalnum((unsigned char)*next) && (next == name || !strchr("_-", *next)))
			return false;
	return *name && strlen(name) <= SESSION_NAME_MAX && strcmp(name, "last") != 0;
}

struct error *session_name_parse(const json_t *parameters, char **out)
{
	const char *name = json_get_string(parameters, "name", "");

	if (!json_object_get(parameters, "name"))
		return NULL;
	if (!strcmp(name, "last"))
		return error_usage("'last' stands for the newest session; choose another name");
	if (!session_name_is_valid(name))
		return error_usage("'%s' cannot name a session; use up to %d letters, digits, '_' and '-', starting "
				   "with a letter or digit",
				   name, SESSION_NAME_MAX);
	*out = string_copy(name);
	return NULL;
}

static const char *describe_children(const struct capture_request *request)
{
	if (request->options.from_exec)
		return "its children";
	return request->options.children ? "all children" : "new children";
}

static struct error *parse_processes(const struct message *message, const json_t *pidfds,
				     struct capture_request *request)
{
	AUTO_VECTOR byte_vector scope = {0};

	if (!json_array_size(pidfds) || json_array_size(pidfds) > (request->options.from_exec ? 1 : TRACER_PIDS_MAX))
		return error_usage("a session takes 1 to %d processes, or one from its exec; for more, use --cgroup",
				   TRACER_PIDS_MAX);
	request->target = TARGET_PROCESSES;
	text_append_raw(&scope, json_array_size(pidfds) > 1 ? "processes" : "process");
	json_for_each(index, pidfds) {
		int fd = message_descriptor(message, index), pid = procfs_pid_of(fd);

		if (fd < 0)
			return error_usage("pidfds must hold indexes of descriptors that were sent along");
		if (pid <= 0)
			return error_of_kind(ERROR_NO_SUCH_TARGET, "%s",
					     pid ? "the process has ended; choose one that is running"
						 : "the process is outside the daemon's pid namespace; use a daemon "
						   "that can see it");
		vector_push(&request->pids, pid);
		text_append_format(&scope, "%s %d", request->pids.count > 1 ? "," : "", pid);
	}
	request->scope = string_format("%s and %s", text_terminate(&scope), describe_children(request));
	return NULL;
}

static struct error *parse_cgroup(int fd, struct capture_request *request)
{
	AUTO_FREE char *link = string_format("/proc/self/fd/%d", fd);
	char path[PATH_MAX] = "";
	struct statfs status;

	if (fd < 0 || readlink(link, path, sizeof(path) - 1) < 0)
		return error_usage("cgroup must be the index of a descriptor that was sent along");
	if (fstatfs(fd, &status) || status.f_type != CGROUP2_SUPER_MAGIC)
		return error_of_kind(ERROR_NO_SUCH_TARGET,
				     "%s is not in a cgroup v2 hierarchy; 'findmnt -t cgroup2' shows where that is",
				     path);
	request->target = TARGET_CGROUP;
	request->cgroup_fd = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	request->scope = string_format("cgroup %s", path);
	return request->cgroup_fd < 0 ? error_errno("cannot open cgroup %s", path) : NULL;
}

static struct error *parse_unit(struct capture_request *request)
{
	char *name = request->options.unit;
	const char *suffix = strrchr(name, '.') ?: "";
	AUTO_FREE char *lower = string_lower(string_copy(suffix));
	bool has_suffix = STRING_IS_ONE_OF(lower, ".service", ".scope", ".slice", ".socket", ".mount", ".swap");
	size_t digits = strspn(name, "0123456789");
	const char *own = digits && name[digits] == '/' ? name + digits + 1 : name;

	if (!*own || *own == '.' || strlen(name) > NAME_MAX - strlen(".service") || strpbrk(own, "/ \t\r\n*?"))
		return error_usage("--unit: '%s' is not the name of a unit; 'systemctl list-units' shows them%s", name,
				   strchr(name, '/') ? ", and a user's may have that user's id in front, as in 1000/app"
						     : "");
	if (STRING_IS_ONE_OF(suffix, ".target", ".timer", ".path", ".device", ".automount"))
		return error_usage("--unit: a %s has no processes; give the service that it starts", suffix + 1);
	request->target = TARGET_CGROUP;
	request->options.unit = string_format("%s%s", name, has_suffix ? "" : ".service");
	free(name);
	request->scope = string_format("unit %s", request->options.unit);
	return NULL;
}

static struct error *parse_target(const struct message *message, struct capture_request *request)
{
	const json_t *parameters = message_parameters(message);
	const json_t *pidfds = json_object_get(parameters, "pidfds"), *cgroup = json_object_get(parameters, "cgroup");
	struct session_options *options = &request->options;

	options->from_exec &= pidfds != NULL;
	/* A process that waits for its exec has no children yet. */
	options->children &= !options->from_exec;
	if (options->children && !pidfds)
		return error_usage(
			"--children needs --pid; a cgroup, a unit and the system have all their processes anyway");
	if (!!pidfds + !!cgroup + !!options->unit > 1)
		return error_usage("a session has one target; give processes, a cgroup or a unit");
	if (request->owner.is_restricted && (!pidfds || json_array_size(json_object_get(parameters, "probes"))))
		return error_of_kind(ERROR_PERMISSION,
				     "you may capture only your own processes, with cpu-clock, waits and system calls: "
				     "give --pid, or "
				     "use 'tracectl record'; the rest is for root and the daemon's group");
	if (options->unit)
		return parse_unit(request);
	if (pidfds)
		return parse_processes(message, pidfds, request);
	if (cgroup)
		return parse_cgroup(message_descriptor(message, cgroup), request);
	request->scope = string_copy("the whole system");
	return NULL;
}

/* A misspelt target must not become a capture of the whole system. */
static struct error *refuse_unknown(json_t *parameters)
{
	json_for_each_member(key, value, parameters)
		if (!options_have_key(SESSION_OPTIONS, key) && !STRING_IS_ONE_OF(key, "pidfds", "cgroup", "probes"))
			return error_usage("Start has no parameter '%s'", key);
	return NULL;
}

struct error *start_request_parse(const struct message *message, const struct user *owner,
				  struct capture_request *request)
{
	json_t *parameters = message_parameters(message);
	struct session_options *options = &request->options;

	*request = (struct capture_request){.owner = user_copy(owner), .cgroup_fd = -1};
	TRY(refuse_unknown(parameters));
	TRY(session_name_parse(parameters, &options->name));
	TRY(options_read(SESSION_OPTIONS, parameters, options));
	if (!options->snapshot_on &&
	    (json_object_get(parameters, "snapshot_last_ns") || json_object_get(parameters, "snapshot_interval_ns")))
		return error_usage("--snapshot-%s needs --snapshot-on",
				   json_object_get(parameters, "snapshot_last_ns") ? "last" : "interval");
	if (!options->events.count)
		vector_push(&options->events, string_copy("cpu-clock"));
	while (strcmp(options->stacks, stack_mode_name(request->stacks)) != 0)
		request->stacks++;
	options->stack_size &= ~7;
	request->is_paused = options->delay_ns || options->paused;
	json_for_each(probe, json_object_get(parameters, "probes"))
		TRY(probe_parse(probe, message_descriptor(message, json_object_get(probe, "file")),
				vector_slot(&request->probes, request->probes.count)));
	return parse_target(message, request);
}

static void set_or_remove(json_t *description, const char *key, json_t *value)
{
	if (value)
		json_object_set_new(description, key, value);
	else
		json_object_del(description, key);
}

void start_request_describe(const struct capture_request *request, json_t *description)
{
	const struct session_options *options = &request->options;

	json_set_string(description, "scope", request->scope);
	json_set_string(description, "stacks", stack_mode_name(request->stacks));
	set_or_remove(description, "stack_size", options->stack_size ? json_integer(options->stack_size) : NULL);
	set_or_remove(description, "wait_period_ns",
		      options->wait_period_ns ? json_integer(options->wait_period_ns) : NULL);
	set_or_remove(description, "filter", options->filter ? json_text(options->filter) : NULL);
	set_or_remove(description, "snapshot_on", options->snapshot_on ? json_text(options->snapshot_on) : NULL);
	set_or_remove(description, "max_size", options->max_size ? json_integer(options->max_size) : NULL);
	set_or_remove(description, "max_age_ns", options->max_age_ns ? json_integer(options->max_age_ns) : NULL);
}

void start_request_free(struct capture_request *request)
{
	user_free(&request->owner);
	options_free(SESSION_OPTIONS, &request->options);
	free(TAKE(request->scope));
	vector_free(&request->pids);
	vector_for_each(probe, &request->probes)
		probe_free(probe);
	vector_free(&request->probes);
	cleanup_close(&request->cgroup_fd);
}
