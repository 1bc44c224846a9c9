#include "service/start_options.h"

#include "base/clock.h"
#include "capture/procfs.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

enum { SESSION_NAME_MAX = 64, DEFAULT_FREQUENCY_HZ = 999, DEFAULT_STACK_COPY_SIZE = 32 * 1024 };

#define DEFAULT_SNAPSHOT_NS (300 * NS_PER_SECOND)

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

/* Leaves the value as it is when the parameter is absent. */
static struct error *parse_integer(const json_t *parameters, const char *key, long long minimum, long long maximum,
				   uint64_t *value)
{
	const json_t *given = json_object_get(parameters, key);

	if (!given)
		return NULL;
	if (!json_is_integer(given) || json_integer_value(given) < minimum || json_integer_value(given) > maximum)
		return error_usage("%s must be a whole number from %lld to %lld", key, minimum, maximum);
	*value = json_integer_value(given);
	return NULL;
}

static struct error *parse_stacks(const json_t *parameters, struct capture_request *request)
{
	const char *name = json_get_string(parameters, "stacks", json_object_get(parameters, "stacks") ? "" : "auto");

	for (request->stacks = STACKS_NONE; request->stacks <= STACKS_DWARF; request->stacks++)
		if (!strcasecmp(name, stack_mode_name(request->stacks)))
			return NULL;
	return error_usage("no way of taking stacks is called '%s'; choose auto, fp, dwarf or none", name);
}

static const char *describe_children(const struct capture_request *request)
{
	if (request->from_exec)
		return "its children";
	return request->with_children ? "all children" : "new children";
}

static struct error *parse_processes(const struct message *message, const json_t *pidfds, struct start_options *options)
{
	struct capture_request *request = &options->request;
	AUTO_VECTOR byte_vector scope = {0};
	json_t *index;
	size_t position;

	if (!json_array_size(pidfds) || json_array_size(pidfds) > (request->from_exec ? 1 : TRACER_PIDS_MAX))
		return error_usage("a session takes 1 to %d processes, or one from its exec; for more, use --cgroup",
				   TRACER_PIDS_MAX);
	request->target = TARGET_PROCESSES;
	text_append_raw(&scope, json_array_size(pidfds) > 1 ? "processes" : "process");
	json_array_foreach(pidfds, position, index) {
		int fd = message_descriptor(message, index), pid = procfs_pid_of(fd);

		if (fd < 0)
			return error_usage("pidfds must hold indexes of descriptors that were sent along");
		if (pid <= 0)
			return error_of_kind(ERROR_NO_SUCH_TARGET, "%s",
					     pid ? "the process has ended; choose one that is running"
						 : "the process is outside the daemon's pid namespace; use a daemon "
						   "that can see it");
		vector_push(&request->pids, pid);
		text_append_format(&scope, "%s %d", position ? "," : "", pid);
	}
	options->scope = string_format("%s and %s", text_terminate(&scope), describe_children(request));
	return NULL;
}

static struct error *parse_cgroup(int fd, struct start_options *options)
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
	options->request.target = TARGET_CGROUP;
	options->request.cgroup_fd = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	options->scope = string_format("cgroup %s", path);
	return options->request.cgroup_fd < 0 ? error_errno("cannot open cgroup %s", path) : NULL;
}

static struct error *parse_unit(const char *name, struct start_options *options)
{
	const char *suffix = strrchr(name, '.') ?: "";
	bool has_suffix = false;

	if (!*name || *name == '.' || strlen(name) > NAME_MAX - strlen(".service") || strpbrk(name, "/ \t\r\n*?"))
		return error_usage("--unit: '%s' is not the name of a unit; 'systemctl list-units' shows them", name);
	for (const char *const *kind =
		     (const char *const[]){".service", ".scope", ".slice", ".socket", ".mount", ".swap", NULL};
	     *kind; kind++)
		has_suffix |= !strcasecmp(suffix, *kind);
	if (STRING_IS_ONE_OF(suffix, ".target", ".timer", ".path", ".device", ".automount"))
		return error_usage("--unit: a %s has no processes; give the service that it starts", suffix + 1);
	options->request.target = TARGET_CGROUP;
	options->request.unit = string_format("%s%s", name, has_suffix ? "" : ".service");
	options->scope = string_format("unit %s", options->request.unit);
	return NULL;
}

static struct error *parse_target(const struct message *message, struct start_options *options)
{
	const json_t *parameters = message_parameters(message);
	const json_t *pidfds = json_object_get(parameters, "pidfds"), *cgroup = json_object_get(parameters, "cgroup");

	options->request.from_exec = pidfds && json_get_boolean(parameters, "from_exec");
	/* A process that waits for its exec has no children yet. */
	options->request.with_children = json_get_boolean(parameters, "children") && !options->request.from_exec;
	if (options->request.with_children && !pidfds)
		return error_usage(
			"--children needs --pid; a cgroup, a unit and the system have all their processes anyway");
	if (!!pidfds + !!cgroup + !!json_object_get(parameters, "unit") > 1)
		return error_usage("a session has one target; give processes, a cgroup or a unit");
	if (options->request.owner.is_restricted && (!pidfds || json_array_size(json_object_get(parameters, "probes"))))
		return error_of_kind(
			ERROR_PERMISSION,
			"you may capture only your own processes, with cpu-clock and system calls: give --pid, or "
			"use 'tracectl record'; the rest is for root and the daemon's group");
	if (json_object_get(parameters, "unit"))
		return parse_unit(json_get_string(parameters, "unit", ""), options);
	if (pidfds)
		return parse_processes(message, pidfds, options);
	if (cgroup)
		return parse_cgroup(message_descriptor(message, cgroup), options);
	options->scope = string_copy("the whole system");
	return NULL;
}

static struct error *parse_probes(const struct message *message, struct capture_request *request)
{
	const json_t *probes = json_object_get(message_parameters(message), "probes");

	for (size_t index = 0; index < json_array_size(probes); index++) {
		const json_t *probe = json_array_get(probes, index);

		TRY(probe_parse(probe, message_descriptor(message, json_object_get(probe, "file")),
				vector_slot(&request->probes, index)));
	}
	return NULL;
}

/* A misspelt target must not become a capture of the whole system. */
static struct error *refuse_unknown(json_t *parameters)
{
	const char *key;
	json_t *value;

	json_object_foreach(parameters, key, value)
		if (!STRING_IS_ONE_OF(key, "name", "events", "frequency_hz", "stacks", "stack_size", "buffer_size",
				      "duration_ns", "pidfds", "from_exec", "cgroup", "ends_with_client", "filter",
				      "probes", "wait_min_ns", "paused", "delay_ns", "unit", "max_size", "max_age_ns",
				      "snapshot_on", "snapshot_last_ns", "snapshot_interval_ns", "children"))
			return error_usage("Start has no parameter '%s'", key);
	return NULL;
}

static struct error *parse_retention(const json_t *parameters, struct start_options *options)
{
	struct capture_request *request = &options->request;

	options->snapshot_last_ns = request->trigger_interval_ns = DEFAULT_SNAPSHOT_NS;
	TRY(parse_integer(parameters, "max_size", ROLLING_SIZE_MIN, LLONG_MAX, &options->roll.size));
	TRY(parse_integer(parameters, "max_age_ns", ROLLING_AGE_MIN_NS, LLONG_MAX, &options->roll.age_ns));
	TRY(parse_integer(parameters, "snapshot_last_ns", 1, LLONG_MAX, &options->snapshot_last_ns));
	TRY(parse_integer(parameters, "snapshot_interval_ns", ROLLING_AGE_MIN_NS, LLONG_MAX,
			  &request->trigger_interval_ns));
	if (json_object_get(parameters, "snapshot_on"))
		request->trigger = string_copy(json_get_string(parameters, "snapshot_on", ""));
	else if (json_object_get(parameters, "snapshot_last_ns") || json_object_get(parameters, "snapshot_interval_ns"))
		return error_usage("--snapshot-%s needs --snapshot-on",
				   json_object_get(parameters, "snapshot_last_ns") ? "last" : "interval");
	return NULL;
}

struct error *start_options_parse(const struct message *message, const struct user *owner, struct start_options *out)
{
	json_t *parameters = message_parameters(message);
	struct capture_request *request = &out->request;
	uint64_t frequency_hz = DEFAULT_FREQUENCY_HZ, stack_size = DEFAULT_STACK_COPY_SIZE;

	*out = (struct start_options){.request.cgroup_fd = -1,
				      .ends_with_client = json_get_boolean(parameters, "ends_with_client")};
	request->owner = user_copy(owner);
	request->is_attended = out->ends_with_client;
	TRY(refuse_unknown(parameters));
	TRY(session_name_parse(parameters, &out->name));
	TRY(parse_retention(parameters, out));
	if (!json_get_strings(parameters, "events", &request->event_patterns))
		return error_usage("events must be a list of names");
	if (!request->event_patterns.count)
		vector_push(&request->event_patterns, string_copy("cpu-clock"));
	TRY(parse_stacks(parameters, request));
	TRY(parse_integer(parameters, "frequency_hz", 1, 1000000, &frequency_hz));
	TRY(parse_integer(parameters, "stack_size", 64, STACK_COPY_MAX, &stack_size));
	TRY(parse_integer(parameters, "buffer_size", 128 << 10, 256 << 20, &request->buffer_size));
	TRY(parse_integer(parameters, "duration_ns", 1, LLONG_MAX, &out->duration_ns));
	TRY(parse_integer(parameters, "delay_ns", 0, LLONG_MAX, &out->delay_ns));
	TRY(parse_integer(parameters, "wait_min_ns", 0, LLONG_MAX, &request->wait_min_ns));
	TRY(parse_probes(message, request));
	if (json_object_get(parameters, "filter"))
		request->filter = string_copy(json_get_string(parameters, "filter", ""));
	request->is_paused = out->delay_ns || json_get_boolean(parameters, "paused");
	request->frequency_hz = frequency_hz;
	request->stack_copy_size = stack_size & ~7U;
	return parse_target(message, out);
}

static void set_or_remove(json_t *description, const char *key, json_t *value)
{
	if (value)
		json_object_set_new(description, key, value);
	else
		json_object_del(description, key);
}

void start_options_describe(const struct start_options *options, json_t *description)
{
	const struct capture_request *request = &options->request;
	const struct roll_limits *roll = &options->roll;

	json_set_string(description, "scope", options->scope);
	json_set_string(description, "stacks", stack_mode_name(request->stacks));
	set_or_remove(description, "filter", request->filter ? json_text(request->filter) : NULL);
	set_or_remove(description, "snapshot_on", request->trigger ? json_text(request->trigger) : NULL);
	set_or_remove(description, "max_size", roll->size ? json_integer((json_int_t)roll->size) : NULL);
	set_or_remove(description, "max_age_ns", roll->age_ns ? json_integer((json_int_t)roll->age_ns) : NULL);
}

void start_options_free(struct start_options *options)
{
	user_free(&options->request.owner);
	free(TAKE(options->request.unit));
	free(TAKE(options->request.trigger));
	free(TAKE(options->name));
	free(TAKE(options->scope));
	string_vector_free(&options->request.event_patterns);
	vector_free(&options->request.pids);
	vector_for_each(probe, &options->request.probes)
		probe_free(probe);
	vector_free(&options->request.probes);
	free(TAKE(options->request.filter));
	cleanup_close(&options->request.cgroup_fd);
}
