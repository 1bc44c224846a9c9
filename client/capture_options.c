#include "client/capture_options.h"

#include "client/probes.h"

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
	json_for_each(pid, pids)
		TRY(capture_options_add_process(options, (int)json_integer_value(pid)));
	return NULL;
}

static struct error *add_cgroup(struct capture_options *options, const char *path)
{
	int fd = -1;

	TRY(session_options_open_cgroup(path, &fd));
	json_object_set_new(options->parameters, "cgroup", descriptors_add(&options->descriptors, fd));
	return NULL;
}

static struct error *add_probes(struct capture_options *options, const struct invocation *invocation)
{
	AUTO_STRINGS string_vector events = {0};

	json_get_strings(options->parameters, "events", &events);
	vector_for_each(name, &events) {
		if (!session_event_is_probe(*name))
			continue;
		json_t *probes = json_list(options->parameters, "probes");
		struct error *error = probes_describe(invocation, *name, probes, &options->descriptors);

		if (error)
			return error->kind == ERROR_USAGE ? error_wrap(error, "--events") : error;
		json_array_set(json_object_get(options->parameters, "events"), name - events.items,
			       json_object_get(json_array_get(probes, json_array_size(probes) - 1), "name"));
	}
	return NULL;
}

struct error *capture_options_parse(const struct invocation *invocation, struct capture_options *out)
{
	int target_count = 0;

	vector_for_each(option, &invocation->options)
		target_count += option_is(option, "--cgroup") || option_is(option, "--unit");
	target_count += !!invocation_value(invocation, "--pid") + !!invocation_value(invocation, "--system");
	*out = (struct capture_options){.parameters = json_object(), .has_target = target_count};
	if (invocation_value(invocation, "--paused") && invocation_value(invocation, "--delay"))
		return error_usage("--paused waits for 'tracectl resume', and --delay for a time; give one");
	if (target_count > 1)
		return error_usage("a session has one target; give --pid, one --cgroup, one --unit or --system");
	TRY(invocation_to_parameters(invocation, OWNER_SESSION, out->parameters));
	vector_for_each(option, &invocation->options) {
		if (option_is(option, "--pid"))
			TRY(option_blame(option, add_processes(out, option->value)));
		if (option_is(option, "--cgroup"))
			TRY(add_cgroup(out, option->value));
	}
	return add_probes(out, invocation);
}

void capture_options_free(struct capture_options *options)
{
	json_decref(options->parameters);
	descriptors_close(&options->descriptors);
}
