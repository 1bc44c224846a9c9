#include "client/capture_options.h"

#include "base/quantity.h"
#include "client/option_values.h"
#include "client/probes.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <poll.h>
#include <sys/pidfd.h>

enum { PROCESSES_MAX = 100 };

const struct option_spec capture_option_specs[] = {
	{OPTION_NAME, "--name", "NAME", "name the session (by default, after the time)"},
	{OPTION_EVENTS, "--events", "LIST",
	 "events, globs, syscalls, locks, off-cpu, uprobe:PATH:SYMBOL, usdt:PATH:PROVIDER:NAME (cpu-clock)"},
	{OPTION_FREQ, "--freq", "HZ", "samples per second of each sampled event (999)"},
	{OPTION_TARGET_PID, "--pid", "LIST", "capture these processes and their new children"},
	{OPTION_CGROUP, "--cgroup", "PATH", "capture this cgroup and those below it"},
	{OPTION_SYSTEM, "--system", NULL, "capture the whole system"},
	{OPTION_STACKS, "--stacks", "MODE", "auto, fp, dwarf or none (auto)"},
	{OPTION_STACK_SIZE, "--stack-size", "SIZE", "most of a stack to copy for unwinding, up to 63K (32K)"},
	{OPTION_BUFFER_SIZE, "--buffer-size", "SIZE", "buffer for each CPU, 128K to 256M (up to 16M)"},
	{OPTION_DURATION, "--duration", "TIME", "stop capturing after this long, such as 30s"},
	{OPTION_FILTER, "--filter", "EXPR", "capture only records for which this holds, such as 'op == 128'"},
	{OPTION_MIN_WAIT, "--min-wait", "TIME", "leave out shorter off-cpu waits (0)"},
	{OPTION_PAUSED, "--paused", NULL, "capture nothing until 'tracectl resume'"},
	{OPTION_DELAY, "--delay", "TIME", "capture nothing for this long"},
	{0},
};

struct error *capture_options_add_process(struct capture_options *options, int pid)
{
	AUTO_CLOSE int fd = pidfd_open(pid, 0);

	if (fd < 0 && (errno == EINVAL || errno == ENOENT))
		return error_of_kind(
			ERROR_NO_SUCH_TARGET,
			"%d is a thread; give its process, and choose the thread with --tid when you convert", pid);
	if (fd < 0 ? errno == ESRCH : poll(&(struct pollfd){fd, POLLIN}, 1, 0) > 0)
		return error_of_kind(ERROR_NO_SUCH_TARGET, "no process %d is running; 'ps -e' lists those that are",
				     pid);
	if (fd < 0)
		return error_errno("cannot open process %d", pid);
	json_array_append_new(json_list(options->parameters, "pidfds"),
			      descriptors_add(&options->descriptors, take_fd(&fd)));
	return NULL;
}

static struct error *add_processes(struct capture_options *options, const char *list)
{
	AUTO_JSON json_t *pids = json_array();

	TRY(option_append_ids(list, 1, pids));
	if (json_array_size(json_object_get(options->parameters, "pidfds")) + json_array_size(pids) > PROCESSES_MAX)
		return error_usage("a session takes at most %d processes; for more, use --cgroup", PROCESSES_MAX);
	for (size_t index = 0; index < json_array_size(pids); index++)
		TRY(capture_options_add_process(options, (int)json_integer_value(json_array_get(pids, index))));
	return NULL;
}

/* For a path as /proc/PID/cgroup gives it. */
static int open_in_hierarchy(const char *path)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	int fd = -1;

	for (const struct mntent *mount; mounts && fd < 0 && (mount = getmntent(mounts));) {
		AUTO_FREE char *whole = string_format("%s/%s", mount->mnt_dir, path);

		if (!strcmp(mount->mnt_type, "cgroup2"))
			fd = open(whole, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	}
	if (mounts)
		endmntent(mounts);
	return fd;
}

static struct error *add_cgroup(struct capture_options *options, const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), code = errno;

	if (fd < 0 && *path && code == ENOENT)
		fd = open_in_hierarchy(path);
	errno = code;
	if (fd < 0)
		return error_advise(error_errno("cannot open cgroup '%s'", path), "/proc/PID/cgroup shows a process's");
	json_object_set_new(options->parameters, "cgroup", descriptors_add(&options->descriptors, fd));
	return NULL;
}

static struct error *add_events(struct capture_options *options, const char *list)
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
		if (probes_include(*name))
			TRY(probes_describe(options->invocation, *name, json_list(options->parameters, "probes"),
					    &options->descriptors));
		json_array_append_new(json_list(options->parameters, "events"), json_text(*name));
	}
	return names.count ? NULL : error_usage("the list is empty");
}

static struct error *set_size(json_t *parameters, const char *key, const char *text, uint64_t minimum, uint64_t maximum)
{
	uint64_t size;

	TRY(size_parse(text, &size));
	if (size < minimum || size > maximum)
		return error_usage("'%s' is not from %s to %s", text, size_text(minimum).text, size_text(maximum).text);
	json_set_integer(parameters, key, (int64_t)size);
	return NULL;
}

static struct error *apply(void *context, const struct option *option)
{
	struct capture_options *options = context;
	json_t *parameters = options->parameters;
	int64_t number;

	switch (option->spec->id) {
	case OPTION_NAME:
		json_set_string(parameters, "name", option->value);
		return NULL;
	case OPTION_EVENTS:
		return add_events(options, option->value);
	case OPTION_FILTER:
		return option_add_expression(parameters, "filter", option->value);
	case OPTION_MIN_WAIT:
		return option_set_duration(parameters, "wait_min_ns", option->value);
	case OPTION_DELAY:
		return option_set_duration(parameters, "delay_ns", option->value);
	case OPTION_PAUSED:
		json_object_set_new(parameters, "paused", json_true());
		return NULL;
	case OPTION_FREQ:
		TRY(integer_parse(option->value, 1, 1000000, &number));
		json_set_integer(parameters, "frequency_hz", number);
		return NULL;
	case OPTION_TARGET_PID:
		return add_processes(options, option->value);
	case OPTION_CGROUP:
		return add_cgroup(options, option->value);
	case OPTION_STACKS:
		return option_set_choice(parameters, "stacks", option->value, "auto, fp, dwarf, none");
	case OPTION_STACK_SIZE:
		return set_size(parameters, "stack_size", option->value, 64, 63 << 10);
	case OPTION_BUFFER_SIZE:
		return set_size(parameters, "buffer_size", option->value, 128 << 10, 256 << 20);
	case OPTION_DURATION:
		TRY(option_set_duration(parameters, "duration_ns", option->value));
		return json_get_integer(parameters, "duration_ns") ? NULL : error_usage("it must be more than 0");
	default:
		return NULL;
	}
}

struct error *capture_options_parse(const struct invocation *invocation, struct capture_options *out)
{
	int target_count = 0;

	vector_for_each(option, &invocation->options)
		target_count += option->spec->id == OPTION_CGROUP;
	target_count +=
		!!invocation_value(invocation, OPTION_TARGET_PID) + !!invocation_value(invocation, OPTION_SYSTEM);
	*out = (struct capture_options){json_object(), .has_target = target_count, .invocation = invocation};
	if (invocation_value(invocation, OPTION_PAUSED) && invocation_value(invocation, OPTION_DELAY))
		return error_usage("--paused waits for 'tracectl resume', and --delay for a time; give one");
	if (target_count > 1)
		return error_usage("a session has one target; give --pid, one --cgroup or --system");
	return options_apply(invocation, apply, out);
}

void capture_options_free(struct capture_options *options)
{
	json_decref(options->parameters);
	descriptors_close(&options->descriptors);
}
