#include "capture/tracer/trigger.h"

#include "base/clock.h"

#include <ctype.h>
#include <sys/param.h>

enum { RING_SIZE = 128 * 1024 };

#define BLANKS " \t\r\n"

/* Cuts the text behind the event. Gives the condition, or NULL if there is none. */
static const char *split_condition(char *text)
{
	const char *condition = NULL;
	char *end = text;

	for (; *end && !condition; end += !condition)
		if (isspace((unsigned char)*end) && !strncasecmp(end + 1, "if", 2) && strchr(BLANKS "(!", end[3]))
			condition = end + 3 + strspn(end + 3, BLANKS);
	while (end > text && isspace((unsigned char)end[-1]))
		end--;
	*end = '\0';
	return condition;
}

static bool has_field(const struct capture_event *event, const char *name)
{
	vector_for_each(field, &event->format.fields)
		if (name_is_field(name, field->name))
			return true;
	return false;
}

static bool needs_other_end(const struct capture_event *event, const struct expression *condition)
{
	if (!capture_event_is_syscall(event))
		return false;
	vector_for_each(comparison, &condition->comparisons) {
		enum builtin builtin = name_builtin(comparison->name);

		if (builtin == BUILTIN_DURATION || (builtin == BUILTIN_NONE && !has_field(event, comparison->name)))
			return true;
	}
	return false;
}

static char *name_other_end(const struct capture_event *event)
{
	return string_format("syscalls:sys_%s%s", event->source == SOURCE_SYSCALL_ENTER ? "exit" : "enter",
			     strchr(event->name + strlen("syscalls:sys_"), '_'));
}

struct error *trigger_compile(struct trigger *trigger, const struct capture_request *request)
{
	CLEANUP(expression_free) struct expression expression = {0};
	AUTO_STRINGS string_vector patterns = {0};

	vector_push(&patterns,
		    string_copy(request->options.snapshot_on + strspn(request->options.snapshot_on, BLANKS)));
	const char *name = patterns.items[0], *condition = split_condition(patterns.items[0]);
	bool is_probe = session_event_is_probe(name);

	if (!*name || (!is_probe && strpbrk(name, BLANKS)))
		return error_usage("expected 'EVENT' or 'EVENT if EXPR', not '%s'", request->options.snapshot_on);
	struct error *error = catalog_select(request, &patterns, &trigger->events);

	if (error && is_probe && error->kind == ERROR_NO_SUCH_EVENT) {
		error_free(error);
		return error_usage("the probe '%s' must be among the --events too, spelled the same", name);
	}
	TRY(error);
	if (capture_events_have(&trigger->events, SOURCE_SAMPLED))
		return error_usage(
			"'%s' is sampled, or is among the user_events; choose a tracepoint, a probe, disk or off-cpu",
			name);
	trigger->named_count = trigger->events.count;
	if (!condition)
		return NULL;
	TRY(expression_parse(condition, &expression));
	vector_for_each(event, &trigger->events)
		if (!event->is_paired && needs_other_end(event, &expression))
			vector_push(&patterns, name_other_end(event));
	if (patterns.count > 1) {
		capture_events_free(&trigger->events);
		TRY(catalog_select(request, &patterns, &trigger->events));
	}
	return filter_compile(&trigger->filter, condition, &trigger->events);
}

struct error *trigger_open(struct trigger *trigger, const struct capture_request *request)
{
	struct capture_request lean = *request;

	lean.stacks = STACKS_NONE;
	lean.options.wait_min_ns = lean.options.wait_period_ns = 0;
	trigger->interval_ns = request->options.snapshot_interval_ns;
	trigger->checked_ns = clock_now_ns();
	return tracer_open(
		&(struct tracer_plan){
			.events = &trigger->events, .request = &lean, .filter = &trigger->filter, .only_counts = true},
		RING_SIZE, &trigger->tracer);
}

uint64_t trigger_check(struct trigger *trigger, uint64_t now_ns, struct spool_writer *writer)
{
	uint64_t first_ns = now_ns;
	uint64_t count = trigger->tracer ? tracer_discard(trigger->tracer, trigger->named_count, &first_ns) : 0;
	bool fires = count && (!trigger->fired_ns || now_ns - trigger->fired_ns >= trigger->interval_ns);

	/* An enter that waited for its result has the time at which the call began, which may be long ago. */
	first_ns = MAX(first_ns, trigger->checked_ns);
	trigger->checked_ns = now_ns;
	spool_writer_count(writer, COUNTER_TRIGGERS_SUPPRESSED, 0, count - fires);
	if (!fires)
		return 0;
	trigger->fired_ns = now_ns;
	return first_ns;
}

void trigger_free(struct trigger *trigger)
{
	tracer_free(trigger->tracer);
	capture_events_free(&trigger->events);
	filter_free(&trigger->filter);
}
