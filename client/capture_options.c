#include "client/capture_options.h"

#include "client/probes.h"
#include "protocol/option_values.h"

#include <errno.h>
#include <poll.h>
#include <sys/pidfd.h>

enum { PROCESSES_MAX = 100 };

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

static struct error *add_cgroup(struct capture_options *options, const char *path)
{
	int fd = -1;

	TRY(start_parameters_open_cgroup(path, &fd));
	json_object_set_new(options->parameters, "cgroup", descriptors_add(&options->descriptors, fd));
	return NULL;
}

static struct error *add_events(struct capture_options *options, const struct option *option)
{
	json_t *events = json_list(options->parameters, "events");
	size_t index = json_array_size(events);

	TRY(start_parameters_apply(options->parameters, option));
	for (const char *name; (name = json_string_value(json_array_get(events, index))); index++)
		if (probes_include(name))
			TRY(probes_describe(options->invocation, name, json_list(options->parameters, "probes"),
					    &options->descriptors));
	return NULL;
}

static struct error *apply(void *context, const struct option *option)
{
	struct capture_options *options = context;

	switch (option->spec->id) {
	case OPTION_EVENTS:
		return add_events(options, option);
	case OPTION_TARGET_PID:
		return add_processes(options, option->value);
	case OPTION_CGROUP:
		return add_cgroup(options, option->value);
	default:
		return start_parameters_apply(options->parameters, option);
	}
}

struct error *capture_options_parse(const struct invocation *invocation, struct capture_options *out)
{
	int target_count = 0;

	vector_for_each(option, &invocation->options)
		target_count += option->spec->id == OPTION_CGROUP || option->spec->id == OPTION_UNIT;
	target_count +=
		!!invocation_value(invocation, OPTION_TARGET_PID) + !!invocation_value(invocation, OPTION_SYSTEM);
	*out = (struct capture_options){json_object(), .has_target = target_count, .invocation = invocation};
	if (invocation_value(invocation, OPTION_PAUSED) && invocation_value(invocation, OPTION_DELAY))
		return error_usage("--paused waits for 'tracectl resume', and --delay for a time; give one");
	if (target_count > 1)
		return error_usage("a session has one target; give --pid, one --cgroup, one --unit or --system");
	return options_apply(invocation, apply, out);
}

void capture_options_free(struct capture_options *options)
{
	json_decref(options->parameters);
	descriptors_close(&options->descriptors);
}
