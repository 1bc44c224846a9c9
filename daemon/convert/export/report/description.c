#include "convert/export/report/description.h"

#include "convert/model/measure.h"

void report_description_add(struct report_description *description, const struct event *event)
{
	*vector_slot(&description->counts, event->schema) += event->count;
}

/* Gives 0 unless the scope is "process PID and ...". */
static int32_t target_pid(const struct trace *trace)
{
	const char *scope = trace->scope ?: "";

	return string_starts_with(scope, "process ") ? (int32_t)strtol(scope + strlen("process "), NULL, 10) : 0;
}

/* A recorded command is what its process first executes. That may be too short for its arguments to be read. */
void report_description_follow(struct report_description *description, const struct output *output,
			       const struct process_change *change)
{
	if (description->is_command_final || (change->kind != PROCESS_EXEC && change->kind != PROCESS_COMMAND_LINE) ||
	    change->pid != target_pid(output->trace))
		return;
	description->is_command_final = description->has_executed;
	if (change->kind == PROCESS_COMMAND_LINE || !description->has_executed)
		description->command_line = pool_add_bytes(output->pool, change->text);
	description->has_executed |= change->kind == PROCESS_EXEC;
}

/* That of a source with only one process, such as a trace of .NET; or 0. */
static uint32_t only_command_line(const struct pool *pool)
{
	const struct task *found = NULL;

	for (uint32_t id = 0; id < intern_count(&pool->tasks); id++) {
		const struct task *task = pool_task(pool, id);

		if (task->pid <= 0)
			continue;
		if (found && task->pid != found->pid)
			return 0;
		found = task;
	}
	return found ? found->command_line : 0;
}

static json_t *list_arguments(const struct report_description *description, const struct output *output)
{
	uint32_t line = output->trace->recorder_command ?: description->command_line;
	json_t *list = json_array();

	if (!line && !output->trace->scope)
		line = only_command_line(output->pool);
	for (struct cursor in = cursor_over(pool_bytes(output->pool, line)); in.left;)
		json_array_append_new(list, blocks_text(cursor_until(&in, '\0')));
	return list;
}

static json_t *list_texts(const string_vector *texts)
{
	json_t *list = json_array();

	vector_for_each(text, texts)
		json_array_append_new(list, blocks_text(bytes_of_string(*text)));
	return list;
}

static json_t *list_marks(const struct output *output)
{
	json_t *list = json_array();

	vector_for_each(mark, &output->trace->marks)
		json_array_append_new(list, json_pack("[I, o]", (json_int_t)mark->time_ns,
						      blocks_text(bytes_of_string(output_mark_name(output, mark)))));
	return list;
}

static json_t *list_windows(const struct stream *stream)
{
	if (!stream->windows || stream->trace->has_no_times)
		return json_pack("[[I, I]]", (json_int_t)INT64_MIN, (json_int_t)INT64_MAX);
	json_t *list = json_array();

	vector_for_each(window, stream->windows)
		json_array_append_new(list,
				      json_pack("[I, I]", (json_int_t)window->start_ns, (json_int_t)window->end_ns));
	return list;
}

/* What `top` would add up. Unlike the report, it takes no derived event that it is not asked for, but for slices. */
static struct measure measure_of_top(const struct stream *stream)
{
	CLEANUP(diagnostics_free) struct diagnostics unheard = {0};
	AUTO_VECTOR schema_vector schemas = {0};
	struct stream narrowed = *stream;

	vector_for_each(schema, &stream->schemas) {
		struct schema copy = *schema;

		copy.is_selected &= !copy.is_uncounted || copy.role == ROLE_SLICE;
		vector_push(&schemas, copy);
	}
	narrowed.schemas = schemas;
	return measure_choose(&narrowed, &unheard);
}

static const char *role_name(const struct schema *schema)
{
	static const char *const names[ROLE_ROW + 1] = {
		[ROLE_SLICE_MARK] = "slice-mark", [ROLE_CALL_ENTER] = "call", [ROLE_CALL_EXIT] = "exit",
		[ROLE_OFF_CPU] = "wait",	  [ROLE_SLICE] = "slice",
	};

	return schema->weight == WEIGHT_CPU_NS ? "cpu" : names[schema->role] ?: "";
}

static json_t *list_fields(const struct schema *schema)
{
	static const char *const types[VALUE_JSON + 1] = {
		[VALUE_TEXT] = "text", [VALUE_ARRAY] = "array", [VALUE_JSON] = "structure"};
	json_t *list = json_array();

	vector_for_each(field, &schema->fields)
		if (!field->is_hidden)
			json_array_append_new(list,
					      json_pack("{s:o, s:s}", "name", blocks_text(bytes_of_string(field->name)),
							"type", types[field->kind] ?: "number"));
	return list;
}

static json_t *list_events(struct report_description *description, const struct stream *stream)
{
	struct measure wall_clock = measure_wall_clock(stream), of_top = measure_of_top(stream);
	json_t *list = json_array();

	for (uint32_t id = 0; id < stream->schemas.count; id++) {
		const struct schema *schema = &stream->schemas.items[id];

		json_array_append_new(
			list, json_pack("{s:o, s:s, s:s, s:o, s:f, s:b, s:b}", "name",
					blocks_text(bytes_of_string(schema->name)), "role", role_name(schema), "unit",
					schema->weight ? schema_weight_unit(schema) : "", "fields", list_fields(schema),
					"recordCount", (double)*vector_slot(&description->counts, id), "isWallClock",
					measure_includes(&wall_clock, stream, id), "isInTop",
					measure_includes(&of_top, stream, id)));
	}
	return list;
}

json_t *report_description_finish(struct report_description *description, const struct output *output)
{
	const struct trace *trace = output->stream->trace;

	return json_pack(
		"{s:o, s:o, s:o, s:o, s:b, s:b, s:b, s:I, s:o, s:o, s:o, s:o, s:o}", "name",
		blocks_text(bytes_of_string(trace->name)), "scope", blocks_text(bytes_of_string(trace->scope ?: "")),
		"startTime", blocks_text(bytes_of_string(trace->start_time ?: "")), "command",
		list_arguments(description, output), "hasTimes", !trace->has_no_times, "hasRecords",
		!trace->is_difference && !output->view->why, "hasSeparateMeasures", trace->has_separate_measures,
		"duration", (json_int_t)output->stream->duration_ns, "windows", list_windows(output->stream), "losses",
		list_texts(&output->diagnostics->gaps), "warnings", list_texts(&output->diagnostics->warnings), "marks",
		list_marks(output), "events", list_events(description, output->stream));
}

void report_description_free(struct report_description *description)
{
	vector_free(&description->counts);
}
