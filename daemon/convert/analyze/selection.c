#include "convert/analyze/selection.h"

#include "base/quantity.h"

#include <fnmatch.h>
#include <sys/param.h>

enum { EXAMPLES_MAX = 8 };

static void add_example(struct intern_table *seen, byte_vector *list, const char *text)
{
	uint32_t count = intern_count(seen);

	if (*text && intern(seen, text, strlen(text)) == count)
		text_append_listed(list, text, count, EXAMPLES_MAX);
}

static char *list_events(const struct trace *trace)
{
	CLEANUP(intern_table_free) struct intern_table seen = {0};
	byte_vector list = {0};

	vector_for_each(schema, &trace->schemas)
		if (schema->record_count && !schema->is_extra)
			add_example(&seen, &list, schema->name);
	return text_terminate(&list);
}

/* With or without its system, and with or without perf's modifiers. */
static bool is_called(const struct schema *schema, const char *pattern)
{
	const char *colon = strchr(schema->name, ':');
	struct bytes short_name = event_short_name(schema->name);
	AUTO_FREE char *without_modifiers = memory_copy(short_name.data, short_name.size);

	return !fnmatch(pattern, schema->name, FNM_CASEFOLD) || !fnmatch(pattern, without_modifiers, FNM_CASEFOLD) ||
	       (colon && !fnmatch(pattern, colon + 1, FNM_CASEFOLD));
}

static struct error *choose_events(struct trace *trace, const json_t *view, enum selection_purpose purpose)
{
	AUTO_STRINGS string_vector patterns = {0};
	bool takes_all = json_get_boolean(view, "all"), has_weights = !json_get_boolean(view, "counts");

	json_get_strings(view, "events", &patterns);
	vector_for_each(schema, &trace->schemas) {
		bool is_added = has_weights && (schema->role == ROLE_SLICE ? purpose && schema->fills_profiles
									   : purpose == PURPOSE_PROFILE_OF_EACH);

		schema->is_uncounted = schema->is_derived && is_added && !patterns.count;
		schema->is_selected = !patterns.count && (schema->is_derived ? is_added && schema->record_count
									     : !schema->is_extra || takes_all);
	}
	vector_for_each(pattern, &patterns) {
		bool found = false;

		vector_for_each(schema, &trace->schemas) {
			const struct schema *carrier =
				schema->carrier ? &trace->schemas.items[schema->carrier - 1] : schema;

			/* A glob reaches no extra event unless all are asked for. */
			if ((!schema->is_extra || takes_all || !strpbrk(*pattern, "*?[")) &&
			    (is_called(schema, *pattern) || is_called(carrier, *pattern) ||
			     (schema->weight_name && !strcasecmp(*pattern, trace_string(trace, schema->weight_name)))))
				found = schema->is_selected = true;
		}
		AUTO_FREE char *present = found ? NULL : list_events(trace);

		if (!found)
			return error_of_kind(ERROR_NO_SUCH_EVENT,
					     "nothing is selected: there is no event '%s' in it; it has records of %s",
					     *pattern, *present ? present : "none");
	}
	return NULL;
}

static void read_ids(const json_t *view, const char *key, int_vector *out)
{
	const json_t *ids = json_object_get(view, key);

	for (size_t index = 0; index < json_array_size(ids); index++)
		vector_push(out, (int)json_integer_value(json_array_get(ids, index)));
}

static const char *name_time_options(const json_t *view)
{
	if (json_object_get(view, "between"))
		return "--between";
	if (json_object_get(view, "start_ns") || json_object_get(view, "end_ns"))
		return "--time-start and --time-end";
	return json_object_get(view, "last_ns") ? "--last" : "--since and --until";
}

struct error *selection_open(struct selection *selection, struct trace *trace, const json_t *view,
			     enum selection_purpose purpose)
{
	*selection = (struct selection){.trace = trace,
					.time_options = name_time_options(view),
					.takes_whole_waits = json_get_boolean(view, "whole_waits"),
					.takes_idle = !purpose || json_get_boolean(view, "include_idle")};
	TRY(choose_events(trace, view, purpose));
	json_get_strings(view, "processes", &selection->processes);
	read_ids(view, "pids", &selection->pids);
	read_ids(view, "tids", &selection->tids);
	if (trace->has_no_times && (json_object_get(view, "between") || time_range_is_asked(view) ||
				    json_object_get(view, "start_ns") || json_object_get(view, "end_ns")))
		return error_new("%s samples have no times to select by",
				 trace->recording.is_one ? "its" : "it is a profile, whose");
	TRY(windows_open(&selection->windows, trace, view));
	return json_object_get(view, "where")
		       ? condition_open(&selection->condition, trace, json_get_string(view, "where", ""))
		       : NULL;
}

static bool is_listed(const int_vector *ids, int id)
{
	vector_for_each(listed, ids)
		if (*listed == id)
			return true;
	return !ids->count;
}

static bool is_wanted_process(const struct selection *selection, const struct task *task)
{
	const char *name = trace_string(selection->trace, task->process_name),
		   *path = trace_string(selection->trace, task->executable);

	vector_for_each(wanted, &selection->processes)
		if (!strcasecmp(*wanted, name) || !fnmatch(*wanted, name, FNM_CASEFOLD) || strcasestr(path, *wanted))
			return true;
	return !selection->processes.count;
}

static enum criterion judge(struct selection *selection, struct event *event)
{
	const struct schema *schema = &selection->trace->schemas.items[event->schema];
	/* First, since a call's exit goes by its enter even where that is not selected. */
	bool meets_condition = condition_holds(&selection->condition, selection->trace, event);

	if (!schema->is_selected)
		return BY_EVENT;
	if (event->is_idle && !selection->takes_idle)
		return BY_IDLENESS;
	if (selection->takes_whole_waits ? !windows_take_whole(&selection->windows, schema, event)
					 : !windows_take(&selection->windows, schema, selection->sums_calls, event))
		return BY_TIME;
	uint8_t *verdict = vector_slot(&selection->verdicts, event->task);

	if (!*verdict) {
		const struct task *task = trace_task(selection->trace, event->task);

		if (task->pid == ID_UNKNOWN && task->tid != ID_UNKNOWN &&
		    (selection->processes.count || selection->pids.count))
			trace_warn(selection->trace,
				   "it does not say which process a thread is in, so --process goes by threads' names, "
				   "and --pid finds none%s",
				   strcmp(json_get_string(selection->trace->description, "format", ""), "perfetto") != 0
					   ? "; 'perf script -F +pid' says it"
					   : " of those; the data source linux.process_stats says it");
		*verdict = 1 + (!is_wanted_process(selection, task)	  ? BY_PROCESS
				: !is_listed(&selection->pids, task->pid) ? BY_PID
				: !is_listed(&selection->tids, task->tid) ? BY_TID
									  : CRITERION_COUNT);
	}
	return *verdict - 1 == CRITERION_COUNT && !meets_condition ? BY_CONDITION : *verdict - 1;
}

bool selection_takes(struct selection *selection, struct event *event)
{
	enum criterion failed = judge(selection, event);

	selection->counts[failed] += event->count;
	return failed == CRITERION_COUNT;
}

static char *list_tasks(const struct selection *selection, enum criterion failed)
{
	CLEANUP(intern_table_free) struct intern_table seen = {0};
	byte_vector list = {0};

	for (size_t id = 0; id < selection->verdicts.count; id++) {
		const struct task *task = trace_task(selection->trace, id);
		const char *name =
			trace_string(selection->trace, failed == BY_TID ? task->thread_name : task->process_name);
		AUTO_FREE char *with_id = string_format("%d (%s)", failed == BY_TID ? task->tid : task->pid, name);

		if (selection->verdicts.items[id] == failed + 1 && (*name || task->tid != ID_UNKNOWN))
			add_example(&seen, &list, failed == BY_PROCESS ? name : with_id);
	}
	return text_terminate(&list);
}

void selection_tell_of_idleness(const struct selection *selection)
{
	uint64_t count = selection->counts[BY_IDLENESS];

	if (count)
		trace_warn(selection->trace,
			   "left out %s sample%s of the idle thread, DPCs and ISRs; --include-idle keeps them",
			   count_text(count).text, plural(count));
}

struct error *selection_explain_emptiness(const struct selection *selection)
{
	const char *options[] = {
		"--event", "the want of --include-idle", selection->time_options, "--process", "--pid", "--tid",
		"--where"};
	int last = CRITERION_COUNT;

	while (last >= 0 && !selection->counts[last])
		last--;
	if (last < 0 || last == CRITERION_COUNT)
		return NULL;
	uint64_t count = selection->counts[last];
	AUTO_FREE char *present = last == BY_EVENT ? list_events(selection->trace) : list_tasks(selection, last);
	struct error *error = error_new("nothing is selected: %s left out the last %s record%s", options[last],
					count_text(count).text, plural(count));

	if (last == BY_IDLENESS)
		return error;
	if (last == BY_CONDITION)
		return error_advise(error, "'tracectl events' without it shows their fields");
	if (last == BY_TIME)
		return error_advise(error, "the source lasts %s", duration_text(selection->trace->duration_ns).text);
	return error_advise(error, "there are records of %s", *present ? present : "tasks without a name");
}

void selection_free(struct selection *selection)
{
	string_vector_free(&selection->processes);
	vector_free(&selection->pids);
	vector_free(&selection->tids);
	vector_free(&selection->verdicts);
	vector_free(&selection->windows);
	condition_free(&selection->condition);
}
