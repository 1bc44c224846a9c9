/* Reads the text that `perf script` prints. A sample is a heading, with any of perf's columns, and a line for each
 * frame. A first pass learns the events and their fields. The second parses the samples again, in order of time. */
#include "convert/decode/constants.h"
#include "convert/import/script/fields.h"
#include "convert/import/script/samples.h"
#include "convert/model/folded_format.h"
#include "convert/source/recording.h"

#include <fnmatch.h>

enum { SAMPLES_TO_RECOGNISE = 20, LINES_TO_RECOGNISE = 100, STRAY_LINES_PER_SAMPLE = 4, PROGRESS_INTERVAL = 4096 };

struct place {
	int64_t time_ns;
	const uint8_t *start;
};

struct script {
	struct source *source;
	struct bytes content;
	size_t released_size;
	bool is_in_order;
	uint64_t sample_count;
	MAP(uint32_t) schemas;
	byte_vector have_periods;    /* for each schema */
	MAP(uint32_t) field_indexes; /* by a schema and a name */
	MAP(uint32_t) process_names;
	struct script_frames frames;
	text_fields fields;
	byte_vector key;
	VECTOR(struct value) values;
};

/* Names in folded stacks can look like any part of a heading, and their counts like addresses. */
static bool is_mostly_folded_stacks(struct bytes content)
{
	size_t line_count = 0, stack_count = 0;
	bool has_separator = false;

	for (struct cursor in = cursor_over(content); in.left && line_count < LINES_TO_RECOGNISE;) {
		struct bytes line = bytes_trim(cursor_line(&in));

		if (!line.size || *line.data == '#')
			continue;
		line_count++;
		if (!folded_take_number(&line, &(struct folded_number){0}))
			continue;
		stack_count++;
		has_separator |= memchr(line.data, ';', line.size) != NULL;
	}
	return has_separator && stack_count * 2 > line_count;
}

static bool is_unmistakable(const struct heading *heading)
{
	return heading->has_time && heading->tid != ID_UNKNOWN && heading->event.size &&
	       heading->comm.size <= COMM_LENGTH_MAX;
}

/* ftrace's text has times too, but with longer words before them. Without a time, a sample must have perf's layout of a
 * frame or a place, or an event that is more than a word with a colon. */
static bool is_evidence(const struct script_sample *sample, const uint8_t *end)
{
	const struct heading *heading = &sample->heading;
	size_t size = end - sample->start;
	bool has_short_name = heading->comm.size <= COMM_LENGTH_MAX;

	if (heading->has_time)
		return heading->tid != ID_UNKNOWN || has_short_name;
	if (sample->has_padded_frame)
		return true;
	if (has_short_name &&
	    (heading->frame.size || heading->is_tracepoint || (heading->event.size && heading->has_period)))
		return true;
	/* Frames that were edited or written by another tool still have a tab, and a thread or their modules. */
	return sample->frame_count && (*sample->start == '\t' || memmem(sample->start, size, "\n\t", 2)) &&
	       ((heading->event.size && heading->tid != ID_UNKNOWN) ||
		text_find_module((struct bytes){sample->start, size}));
}

/* The header that `perf script --header` writes is enough, for a recording without samples. */
static bool recognises(const struct input *input)
{
	struct script_reader reader = {.in = cursor_over(input->content)};
	struct script_sample sample;
	size_t seen = 0, count = 0, sure_count = 0;

	if (!text_is_plausible(input->content))
		return false;
	for (; seen < SAMPLES_TO_RECOGNISE && script_reader_next(&reader, &sample); seen++) {
		count += is_evidence(&sample, reader.in.next);
		sure_count += is_unmistakable(&sample.heading);
	}
	if (sure_count * 2 <= seen && is_mostly_folded_stacks(input->content))
		return false;
	if (!seen)
		return !reader.skipped_count &&
		       memmem(input->content.data, input->content.size, "# captured on", strlen("# captured on"));
	/* The traced program's own output may come between the samples, and damage leaves parts of two chains. */
	return count * 2 > seen && (count * STRAY_LINES_PER_SAMPLE > reader.skipped_count ||
				    count == SAMPLES_TO_RECOGNISE || reader.damage.line_count);
}

static uint32_t add_schema(struct script *script, const struct heading *heading, struct bytes name)
{
	struct trace *trace = &script->source->trace;
	AUTO_FREE char *text = memory_copy(name.data, name.size);
	uint32_t id = recording_add_schema(trace, text);

	if (heading->has_period && bytes_start_with(name, "offcpu-time")) {
		/* The first schema has no records. It lets --event find the waits by perf's name for them too. */
		uint32_t waits = recording_add_waits(trace, false, 0);

		trace->schemas.items[waits].carrier = id + 1;
		return waits;
	}
	struct schema *schema = &trace->schemas.items[id];

	schema->is_extra = heading->is_other_record;
	if (heading->has_period && !heading->is_tracepoint) {
		schema->weight =
			fnmatch("@(cpu|task)-clock*", schema->name, FNM_EXTMATCH) ? WEIGHT_COUNT : WEIGHT_CPU_NS;
		*vector_slot(&script->have_periods, id) = true;
		schema->period = schema->weight == WEIGHT_CPU_NS ? heading->period : 0;
	}
	return id;
}

/* Other records get the names that they have in a perf.data file. */
static uint32_t find_schema(struct script *script, const struct heading *heading)
{
	struct bytes name = heading->event.size ? heading->event : bytes_of_string("cpu-sample");

	if (heading->is_other_record) {
		script->key.count = 0;
		for (size_t index = strlen("PERF_RECORD_");
		     index < name.size && (isalnum(name.data[index]) || name.data[index] == '_'); index++)
			vector_push(&script->key, tolower(name.data[index]));
		name = bytes_of_string(text_terminate(&script->key));
	}
	uint32_t id = intern(&script->schemas.keys, name.data, name.size);

	if (id == script->schemas.count)
		vector_push(&script->schemas, add_schema(script, heading, name));
	return script->schemas.items[id];
}

/* A field has one kind in all records: text unless all its values are numbers. */
static enum value_kind join_kinds(enum value_kind a, enum value_kind b)
{
	if (a == b || !a)
		return b;
	if (a == VALUE_TEXT || b == VALUE_TEXT)
		return VALUE_TEXT;
	return a == VALUE_SIGNED || b == VALUE_SIGNED ? VALUE_SIGNED : VALUE_HEX;
}

/* Gives NULL past the limit. */
static struct field *find_field(struct script *script, uint32_t schema_id, struct bytes name)
{
	struct schema *schema = source_schema(&script->source->trace, schema_id);

	script->key.count = 0;
	byte_vector_append(&script->key, &schema_id, sizeof(schema_id));
	byte_vector_append(&script->key, name.data, name.size);
	uint32_t id = intern_find(&script->field_indexes.keys, script->key.items, script->key.count);

	if (id != INTERN_MISSING)
		return &schema->fields.items[script->field_indexes.items[id]];
	if (schema->fields.count == RECORDING_FIELDS_MAX)
		return NULL;
	intern(&script->field_indexes.keys, script->key.items, script->key.count);
	vector_push(&script->field_indexes, schema->fields.count);
	return schema_add_raw_field(schema, name, VALUE_NULL);
}

static void parse_fields(struct script *script, uint32_t schema_id, const struct heading *heading)
{
	const struct schema *schema = source_schema(&script->source->trace, schema_id);

	script->fields.count = 0;
	if (*vector_slot(&script->have_periods, schema_id))
		vector_push(&script->fields, {bytes_of_string("period"), {VALUE_UNSIGNED, heading->period}});
	if (schema->is_extra && string_starts_with(schema->name, "switch"))
		vector_push(&script->fields,
			    {bytes_of_string("out"), {VALUE_BOOLEAN, bytes_start_with(heading->text, "OUT")}});
	if (schema->is_extra && heading->text.size)
		vector_push(&script->fields, {bytes_of_string("trace"), {VALUE_TEXT, 0, heading->text}});
	if (!schema->is_extra)
		text_fields_parse(schema->name, heading->text, &script->fields);
}

static void note_loss(struct source *source, const char *name, struct cursor text)
{
	uint64_t count;

	if (!strcmp(name, "lost") && bytes_equal(cursor_word(&text), "lost") &&
	    word_parse_decimal(cursor_word(&text), &count))
		recording_count_lost(source, NULL, count);
}

static struct error *survey_sample(struct script *script, const struct heading *heading)
{
	struct source *source = script->source;
	uint32_t id = find_schema(script, heading);

	TRY(recording_check_schema(id));
	source_schema(&source->trace, id)->record_count++;
	if (heading->is_tracepoint && heading->has_period)
		schema_note_period(source_schema(&source->trace, id), heading->period);
	if (heading->time_ns == HEADING_MADE_UP_TIME)
		diagnostics_warn(&source->diagnostics,
				 "perf has summed waits into off-cpu records without a time, placed at the trace's "
				 "end; a part of the trace does not get its true share of them");
	else if (heading->has_time)
		recording_note_time(source, heading->time_ns);
	if (heading->pid == heading->tid && heading->pid != ID_UNKNOWN &&
	    !*map_slot(&script->process_names, heading->pid))
		*map_slot(&script->process_names, heading->pid) = pool_add_bytes(&source->pool, heading->comm);
	if (heading->is_other_record)
		note_loss(source, source_schema(&source->trace, id)->name, cursor_over(heading->text));
	parse_fields(script, id, heading);
	vector_for_each(parsed, &script->fields) {
		struct field *field = find_field(script, id, parsed->name);

		if (!field)
			return error_of_kind(ERROR_LIMIT, "%s has more than %d fields",
					     source_schema(&source->trace, id)->name, RECORDING_FIELDS_MAX);
		field->kind = join_kinds(field->kind, parsed->value.kind);
	}
	return NULL;
}

static void finish_schema(struct schema *schema)
{
	constants_attach(schema);
	vector_for_each(field, &schema->fields) {
		if (schema->call && !strcmp(field->name, "ret"))
			field->kind = VALUE_SIGNED;
		else if (string_ends_with(field->name, "comm"))
			field->kind = VALUE_TEXT;
		if (field->kind == VALUE_TEXT)
			field->explain = NULL;
	}
}

/* perf ends every line. An editor may not, but a line that ends with its module is whole. */
static void note_cut(struct script *script)
{
	uint8_t end = script->content.data[script->content.size - 1];

	if (end && end != '\n' && end != '\r' && end != ')')
		diagnostics_warn(&script->source->diagnostics,
				 "it ends inside a line at byte %s, so its last sample may be cut short",
				 count_text(script->content.size).text);
}

static struct error *open_script(const struct input *input, struct source *source, void **out)
{
	struct script *script = *out = NEW(struct script);
	struct script_reader reader = {cursor_over(input->content)};
	struct script_sample sample, last = {0};

	*script = (struct script){source, input->content, .is_in_order = true, .frames.pool = &source->pool};
	recording_begin(source, "perf-script");
	for (; script_reader_next(&reader, &sample); last = sample) {
		TRY(survey_sample(script, &sample.heading));
		script->is_in_order &= sample.heading.time_ns >= last.heading.time_ns;
		script->sample_count++;
		input_release_behind(script->content, &script->released_size, sample.start, 0);
	}
	if (reader.is_past_limit)
		return error_of_kind(ERROR_LIMIT, "line %s: a line may have %s, and a stack %s frames",
				     count_text(reader.line_number).text, size_text(SCRIPT_LINE_SIZE_MAX).text,
				     count_text(SCRIPT_FRAMES_MAX).text);
	vector_for_each(id, &script->schemas)
		finish_schema(source_schema(&source->trace, *id));
	text_damage_report(&reader.damage, source);
	recording_count(source, "unknown_records", reader.skipped_count);
	diagnostics_count_gap(&source->diagnostics, "skipped", reader.skipped_count, "line",
			      "outside any sample; the first is line %s", count_text(reader.first_skipped).text);
	note_cut(script);
	return NULL;
}

static struct bytes list_values(struct script *script, uint32_t id, const struct heading *heading)
{
	const struct schema *schema = source_schema(&script->source->trace, id);

	script->values.count = 0;
	parse_fields(script, id, heading);
	vector_for_each(parsed, &script->fields) {
		const struct field *field = find_field(script, id, parsed->name);

		parsed->value.kind = field->kind;
		*vector_slot(&script->values, field - schema->fields.items) = parsed->value;
	}
	return vector_bytes(&script->values);
}

static struct error *deliver(struct script *script, const struct heading *heading, struct stage *sink)
{
	struct source *source = script->source;
	struct event event = {.schema = find_schema(script, heading),
			      .cpu = heading->cpu,
			      .pid = heading->pid,
			      .tid = heading->tid,
			      .count = 1,
			      .comm = heading->comm};

	if (heading->has_time)
		event.time_ns = MIN(heading->time_ns - source->trace.clock_origin_ns, source->trace.duration_ns);
	if (event.pid == event.tid && event.pid != ID_UNKNOWN &&
	    *map_slot(&script->process_names, event.pid) != pool_add_bytes(&source->pool, event.comm)) {
		*map_slot(&script->process_names, event.pid) = pool_add_bytes(&source->pool, event.comm);
		stage_change_process(sink, PROCESS_THREAD_NAME, event.time_ns, event.pid, event.comm);
	}
	event.weight = heading->has_period ? heading->period : 0;
	if (source_schema(&source->trace, event.schema)->role == ROLE_OFF_CPU) {
		event.weight = recording_clamp_time(event.weight);
		event.span = span_of_wait(SPAN_WHOLE, event.time_ns - (int64_t)event.weight, event.weight);
	}
	event.payload = list_values(script, event.schema, heading);
	event.raw_stack.frames = vector_bytes(&script->frames.stack);
	return stage_add(sink, &event);
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->start, b->start);
}

static struct error *run(void *state, struct stage *sink)
{
	struct script *script = state;
	struct script_reader reader = {cursor_over(script->content)};
	AUTO_VECTOR VECTOR(struct place) places = {0};
	struct script_sample sample;

	for (uint32_t id = 0; id < intern_count(&script->process_names.keys); id++)
		stage_change_process(sink, PROCESS_THREAD_NAME, TIME_BEFORE_ALL,
				     *(const int32_t *)intern_key(&script->process_names.keys, id),
				     pool_bytes(&script->source->pool, script->process_names.items[id]));
	while (!script->is_in_order && script_reader_next(&reader, &sample))
		vector_push(&places, {sample.heading.time_ns, sample.start});
	vector_sort(&places, compare_places);
	reader.frames = &script->frames;
	for (uint64_t index = 0; index < script->sample_count; index++) {
		if (index < places.count)
			reader.in = cursor_at(script->content, places.items[index].start - script->content.data);
		if (!script_reader_next(&reader, &sample))
			break;
		TRY(deliver(script, &sample.heading, sink));
		if (index % PROGRESS_INTERVAL)
			continue;
		/* This pass starts again, and goes back where samples are out of order. */
		if (sample.start < script->content.data + script->released_size)
			script->released_size = 0;
		input_release_behind(script->content, &script->released_size, sample.start, 0);
		source_tell_progress(script->source, index, script->sample_count);
	}
	return NULL;
}

static void free_script(void *state)
{
	struct script *script = state;

	map_free(&script->schemas);
	vector_free(&script->have_periods);
	map_free(&script->field_indexes);
	map_free(&script->process_names);
	script_frames_free(&script->frames);
	vector_free(&script->fields);
	vector_free(&script->key);
	vector_free(&script->values);
	free(script);
}

const struct importer script_importer = {
	.name = "perf script text", .recognises = recognises, .open = open_script, .run = run, .free = free_script};
