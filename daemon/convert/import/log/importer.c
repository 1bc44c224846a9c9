/* Reads the logs of a boot: cloud-init's, waagent's, dmesg's and logcat's, alone or several together. Opening them
 * lists where each entry lies, and its time. Running takes the entries apart again in order of time, as the event
 * `log`, and puts cloud-init's steps between them. */
#include "convert/import/log/description.h"
#include "convert/import/log/steps.h"
#include "convert/source/recording.h"

struct logs {
	struct source *source;
	log_files files;
	log_entries entries;
	step_vector steps;
	uint32_t entry_schema, step_schema;
	struct intern_table serials; /* of processes and threads */
	struct value_list values;
};

static bool recognises(const struct input *input)
{
	return log_recognise(input->content, &(enum log_program){0});
}

/* Nothing relates one kind of clock to another, so the entries of each kind start together. */
static void align_clocks(struct logs *logs)
{
	struct source *source = logs->source;
	int64_t starts_ns[LOG_CLOCK_COUNT];
	enum log_clock best = LOG_CLOCK_NONE;
	const struct log_entry *moved = NULL;

	for (enum log_clock clock = 0; clock < LOG_CLOCK_COUNT; clock++)
		starts_ns[clock] = INT64_MAX;
	vector_for_each(entry, &logs->entries) {
		starts_ns[entry->clock] = MIN(starts_ns[entry->clock], entry->time_ns);
		best = MIN(best, entry->clock);
	}
	vector_for_each(entry, &logs->entries) {
		entry->time_ns = MIN(saturated_sum(entry->time_ns - starts_ns[entry->clock], starts_ns[best]),
				     RECORDING_TIME_MAX_NS);
		recording_note_time(source, entry->time_ns);
		if (entry->clock == best && best != LOG_CLOCK_NONE)
			continue;
		if (entry->clock == LOG_CLOCK_NONE) {
			diagnostics_warn(&source->diagnostics,
					 "entries in logcat's brief format have no times, and are "
					 "shown at 0; 'logcat -v threadtime' writes them");
		} else if (!moved || moved->file != entry->file) {
			AUTO_FREE char *name = text_clean(
				bytes_of_string(logs->files.items[entry->file].name ?: "the log"), TEXT_TERMINAL);

			diagnostics_warn(
				&source->diagnostics,
				"%s has times without a %s, which do not line up with the others, and are shown "
				"from 0 on",
				name, entry->clock == LOG_CLOCK_YEARLESS ? "year" : "date");
			moved = entry;
		}
	}
	if (best == LOG_CLOCK_DATED) {
		source->trace.start_unix_ns = starts_ns[best];
		json_set_string(source->description, "start_time", date_text(starts_ns[best]).text);
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct log_entry *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->file, b->file) ?: COMPARE(a->text.data, b->text.data);
}

/* Where there are steps, they come first, since the first schema decides what a profile shows. */
static void add_schemas(struct logs *logs)
{
	static const char *const fields[] = {"priority", "tag", "message", "buffer"};
	struct trace *trace = &logs->source->trace;

	if (logs->steps.count)
		logs->step_schema = steps_add_schema(&logs->steps, trace);
	logs->entry_schema = recording_add_schema(trace, "log");
	struct schema *schema = source_schema(trace, logs->entry_schema);

	schema->record_count = logs->entries.count;
	if (logs->steps.count) {
		schema->role = ROLE_SLICE_MARK;
		schema->partner = logs->step_schema;
	}
	for (size_t index = 0; index < ARRAY_LENGTH(fields); index++)
		schema_add_field(schema, fields[index], VALUE_TEXT)->is_optional = true;
	if (logs->files.items->name)
		schema_add_field(schema, "file", VALUE_TEXT);
}

static struct error *open_logs(const struct input *input, struct source *source, void **out)
{
	struct logs *logs = *out = NEW(struct logs);
	struct text_damage damage = {0};

	logs->source = source;
	recording_begin(source, "log");
	source->trace.advice.on_missing_pids = NULL;
	if (!input->parts.count)
		log_read_file(NULL, input->content, &logs->files, &logs->entries, &damage);
	vector_for_each(part, &input->parts)
		log_read_file(part->name, part->content, &logs->files, &logs->entries, &damage);
	text_damage_report(&damage, source);
	align_clocks(logs);
	steps_find(&logs->entries, source, &logs->steps);
	vector_for_each(step, &logs->steps)
		recording_note_time(source, step->end_ns);
	log_describe(&logs->files, &logs->entries, source);
	vector_sort(&logs->entries, compare_entries);
	add_schemas(logs);
	return NULL;
}

/* Few logs have ids, so an entry's process has the name of the program whose log it is. Logcat's come from many
 * programs, which it does not name. */
static void set_task(struct logs *logs, enum log_program program, struct bytes thread, struct event *event)
{
	struct pool *pool = &logs->source->pool;
	uint32_t name = program == LOG_LOGCAT ? 0 : pool_add_string(pool, log_program_names[program]);
	uint32_t thread_name = thread.size ? pool_add_bytes(pool, thread) : name;
	uint32_t key[] = {name, event->pid, thread_name, event->tid};

	event->is_resolved = true;
	event->task =
		pool_add_task(pool, (struct task){.process_serial = intern(&logs->serials, key, sizeof(key) / 2) + 1,
						  .thread_serial = intern(&logs->serials, key, sizeof(key)) + 1,
						  .pid = event->pid,
						  .tid = event->tid,
						  .process_name = name,
						  .thread_name = thread_name});
}

/* Its one frame is its tag, so that a profile counts the entries of each. */
static struct error *give_entry(struct logs *logs, const struct log_entry *entry, struct stage *sink)
{
	struct pool *pool = &logs->source->pool;
	struct value_list *values = &logs->values;
	struct log_header header = log_entry_header(entry);
	enum log_program program = entry->form->program;

	/* As `table log` shows the kernel's lines in a trace. */
	if (program == LOG_DMESG && !header.tag.size)
		header.tag = bytes_of_string("printk");
	uint32_t label = pool_add_bytes(pool, header.tag) ?: pool_add_string(pool, "[untagged]");

	value_list_clear(values);
	value_list_add_text(values, bytes_of_string(header.priority ?: ""));
	value_list_add_text(values, header.tag);
	log_entry_append_message(entry, &header, &values->text);
	value_list_add(values, (struct value){VALUE_TEXT});
	value_list_add_text(values, bytes_of_string(program == LOG_DMESG ? "kernel" : ""));
	value_list_add_text(values, bytes_of_string(logs->files.items[entry->file].name ?: ""));
	struct event event = {.time_ns = entry->time_ns - logs->source->trace.clock_origin_ns,
			      .schema = logs->entry_schema,
			      .cpu = header.cpu,
			      .pid = header.pid,
			      .tid = header.tid,
			      .count = 1,
			      .payload = value_list_payload(values),
			      .stack = frames_push(&pool->frames, 0, frames_add_label(&pool->frames, label))};

	set_task(logs, program, header.thread, &event);
	return stage_add(sink, &event);
}

static struct error *give_step(struct logs *logs, const struct step *step, struct stage *sink)
{
	int64_t origin_ns = logs->source->trace.clock_origin_ns;

	step_list_values(step, &logs->source->pool, &logs->values);
	struct event event = {.time_ns = step->end_ns - origin_ns,
			      .schema = logs->step_schema,
			      .cpu = ID_UNKNOWN,
			      .pid = step->pid,
			      .tid = ID_UNKNOWN,
			      .count = 1,
			      .weight = step_exclusive_ns(step),
			      .span = {.state = step->is_clipped ? SPAN_CLIPPED : SPAN_WHOLE,
				       .start_ns = step->start_ns - origin_ns,
				       .duration_ns = step->end_ns - step->start_ns},
			      .payload = value_list_payload(&logs->values),
			      .stack = step->stack};

	set_task(logs, LOG_CLOUD_INIT, (struct bytes){0}, &event);
	return stage_add(sink, &event);
}

static struct error *run(void *state, struct stage *sink)
{
	struct logs *logs = state;
	const schema_vector *wanted = logs->source->wanted;
	size_t step_count = wanted && wanted->items[logs->step_schema].is_selected ? logs->steps.count : 0, next = 0;

	vector_for_each(entry, &logs->entries) {
		while (next < step_count && logs->steps.items[next].end_ns < entry->time_ns)
			TRY(give_step(logs, &logs->steps.items[next++], sink));
		TRY(give_entry(logs, entry, sink));
	}
	while (next < step_count)
		TRY(give_step(logs, &logs->steps.items[next++], sink));
	return NULL;
}

static void free_logs(void *state)
{
	struct logs *logs = state;

	vector_free(&logs->files);
	vector_free(&logs->entries);
	vector_free(&logs->steps);
	intern_table_free(&logs->serials);
	value_list_free(&logs->values);
	free(logs);
}

const struct importer log_importer = {.name = "logs of cloud-init, waagent, dmesg and logcat",
				      .reads_parts = true,
				      .recognises = recognises,
				      .open = open_logs,
				      .run = run,
				      .free = free_logs};
