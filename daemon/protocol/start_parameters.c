#include "protocol/start_parameters.h"

#include "base/file.h"
#include "base/quantity.h"
#include "protocol/option_values.h"

#include <errno.h>
#include <fcntl.h>

const struct option_spec capture_option_specs[] = {
	{OPTION_NAME, "--name", "NAME", "name the session (by default, after the time)"},
	{OPTION_EVENTS, "--events", "LIST",
	 "events, globs, syscalls, locks, off-cpu, uprobe:PATH:SYMBOL, usdt:PATH:PROVIDER:NAME (cpu-clock)"},
	{OPTION_FREQ, "--freq", "HZ", "samples per second of each sampled event (999)"},
	{OPTION_TARGET_PID, "--pid", "LIST", "capture these processes and their new children"},
	{OPTION_CHILDREN, "--children", NULL, "with --pid, also the children that they have already, at any depth"},
	{OPTION_CGROUP, "--cgroup", "PATH", "capture this cgroup and those below it"},
	{OPTION_UNIT, "--unit", "NAME", "capture this systemd unit, also across its restarts"},
	{OPTION_SYSTEM, "--system", NULL, "capture the whole system"},
	{OPTION_STACKS, "--stacks", "MODE", "auto, fp, dwarf or none (auto)"},
	{OPTION_STACK_SIZE, "--stack-size", "SIZE", "most of a stack to copy for unwinding, up to 63K (32K)"},
	{OPTION_BUFFER_SIZE, "--buffer-size", "SIZE", "buffer for each CPU, 128K to 256M (up to 16M)"},
	{OPTION_DURATION, "--duration", "TIME", "stop capturing after this long, such as 30s"},
	{OPTION_FILTER, "--filter", "EXPR", "capture only records for which this holds, such as 'op == 128'"},
	{OPTION_MIN_WAIT, "--min-wait", "TIME", "leave out shorter off-cpu waits (0)"},
	{OPTION_PAUSED, "--paused", NULL, "capture nothing until 'tracectl resume'"},
	{OPTION_DELAY, "--delay", "TIME", "capture nothing for this long"},
	{OPTION_MAX_SIZE, "--max-size", "SIZE", "drop the oldest records to stay within this size, such as 512M"},
	{OPTION_MAX_AGE, "--max-age", "TIME", "drop records that are older than this, such as 24h"},
	{OPTION_SNAPSHOT_ON, "--snapshot-on", "TRIGGER",
	 "take a snapshot when this happens: 'EVENT' or 'EVENT if EXPR'"},
	{OPTION_SNAPSHOT_LAST, "--snapshot-last", "TIME", "how far back such a snapshot reaches (5min)"},
	{OPTION_SNAPSHOT_INTERVAL, "--snapshot-interval", "TIME", "the least time between two of them (5min)"},
	{0},
};

struct error *start_parameters_open_cgroup(const char *path, int *out)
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

static struct error *add_events(json_t *parameters, const char *list)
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
		if (json_array_append_new(json_list(parameters, "events"), json_string(*name)))
			return error_usage("it is not UTF-8; for a probe, give a link to its file with a name that is");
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

static struct error *set_span(json_t *parameters, const char *key, const char *text, int64_t minimum_ns)
{
	TRY(option_set_duration(parameters, key, text));
	if (json_get_integer(parameters, key) >= minimum_ns)
		return NULL;
	return minimum_ns > 1 ? error_usage("it must be at least %s", duration_text(minimum_ns).text)
			      : error_usage("it must be more than 0");
}

struct error *start_parameters_apply(json_t *parameters, const struct option *option)
{
	int64_t number;

	switch (option->spec->id) {
	case OPTION_NAME:
		json_set_string(parameters, "name", option->value);
		return NULL;
	case OPTION_EVENTS:
		return add_events(parameters, option->value);
	case OPTION_UNIT:
		json_set_string(parameters, "unit", option->value);
		return NULL;
	case OPTION_FILTER:
		return option_add_expression(parameters, "filter", option->value);
	case OPTION_MIN_WAIT:
		return option_set_duration(parameters, "wait_min_ns", option->value);
	case OPTION_DELAY:
		return option_set_duration(parameters, "delay_ns", option->value);
	case OPTION_PAUSED:
		json_object_set_new(parameters, "paused", json_true());
		return NULL;
	case OPTION_CHILDREN:
		json_object_set_new(parameters, "children", json_true());
		return NULL;
	case OPTION_FREQ:
		TRY(integer_parse(option->value, 1, 1000000, &number));
		json_set_integer(parameters, "frequency_hz", number);
		return NULL;
	case OPTION_STACKS:
		return option_set_choice(parameters, "stacks", option->value, "auto, fp, dwarf, none");
	case OPTION_STACK_SIZE:
		return set_size(parameters, "stack_size", option->value, 64, 63 << 10);
	case OPTION_BUFFER_SIZE:
		return set_size(parameters, "buffer_size", option->value, 128 << 10, 256 << 20);
	case OPTION_DURATION:
		return set_span(parameters, "duration_ns", option->value, 1);
	case OPTION_MAX_SIZE:
		return set_size(parameters, "max_size", option->value, ROLLING_SIZE_MIN, 1ULL << 50);
	case OPTION_MAX_AGE:
		return set_span(parameters, "max_age_ns", option->value, ROLLING_AGE_MIN_NS);
	case OPTION_SNAPSHOT_ON:
		if (json_object_get(parameters, "snapshot_on"))
			return error_usage("a session has one trigger");
		return option_add_expression(parameters, "snapshot_on", option->value);
	case OPTION_SNAPSHOT_LAST:
		return set_span(parameters, "snapshot_last_ns", option->value, 1);
	case OPTION_SNAPSHOT_INTERVAL:
		return set_span(parameters, "snapshot_interval_ns", option->value, ROLLING_AGE_MIN_NS);
	default:
		return NULL;
	}
}
