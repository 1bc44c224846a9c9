#include "convert/source/profile.h"

#include "convert/model/measure.h"

enum { PROFILE_SIZE_MAX = 1 << 30 };

struct error *profile_check_size(const struct input *input)
{
	return input->content.size > PROFILE_SIZE_MAX
		       ? error_of_kind(ERROR_LIMIT, "it holds more than %s, the most for a profile",
				       size_text(PROFILE_SIZE_MAX).text)
		       : NULL;
}

struct profile *profile_new(struct source *source, const char *format, const struct input *input)
{
	struct profile *profile = NEW(struct profile);

	profile->source = source;
	source->trace.is_profile = source->trace.has_no_times = source->trace.has_no_tasks = true;
	source->description = json_pack("{s:s, s:n, s:i, s:I, s:i}", "format", format, "start_time", "duration_ns", 0,
					"bytes", (json_int_t)input->file_size, "lost", 0);
	return profile;
}

/* The payload is the sample's labels. */
static struct value read_field(const struct schema *schema, const struct event *event, uint32_t index)
{
	const struct pool *pool = schema->decoder;
	const struct field *field = &schema->fields.items[index];
	struct cursor in = cursor_over(event->payload);
	struct group_label label;

	/* Labels are text or signed. */
	if (field->kind == VALUE_UNSIGNED)
		return (struct value){VALUE_UNSIGNED, index ? event->weight : event->count};
	while (cursor_read(&in, &label, sizeof(label)))
		if (!strcmp(pool_string(pool, label.name), field->name))
			return (struct value){field->kind, strtoll(pool_string(pool, label.value), NULL, 10),
					      pool_bytes(pool, label.value)};
	return (struct value){VALUE_NULL};
}

void profile_add_schema(struct profile *profile, const char *name, enum weight_kind weight, uint8_t decimals)
{
	struct schema *schema = vector_slot(&profile->source->trace.schemas, profile->source->trace.schemas.count);

	*schema = (struct schema){.name = string_copy(name),
				  .weight = weight,
				  .weight_decimals = decimals,
				  .read_field = read_field,
				  .decoder = &profile->source->pool};
	schema->role = weight == WEIGHT_DELAY_NS && !strcmp(name, "off-cpu") ? ROLE_OFF_CPU : ROLE_PLAIN;
	vector_push(&schema->fields, {string_copy("count"), VALUE_UNSIGNED});
	if (decimals)
		vector_push(&schema->fields, {string_format("weight_%s", schema_weight_unit(schema)), VALUE_UNSIGNED});
	else if (weight)
		vector_push(&schema->fields, {string_copy("weight"), VALUE_UNSIGNED});
}

void profile_add_label_field(struct profile *profile, const char *name, enum value_kind kind)
{
	vector_for_each(schema, &profile->source->trace.schemas)
		if (!STRING_IS_ONE_OF(name, "count", "weight"))
			vector_push(&schema->fields, {string_copy(name), kind});
}

uint32_t profile_add_task(struct profile *profile, uint32_t process_name, uint32_t thread_name)
{
	struct pool *pool = &profile->source->pool;
	uint32_t thread_serial =
		frames_push(&pool->frames, frames_push(&pool->frames, 0, frames_add_label(&pool->frames, process_name)),
			    frames_add_label(&pool->frames, thread_name));
	struct task task = {process_name, thread_serial, ID_UNKNOWN, ID_UNKNOWN, process_name, thread_name};

	return pool_add_task(pool, task);
}

void profile_note_loss(struct profile *profile, const char *text)
{
	const char *next = text;
	int64_t count = 0;

	for (; strchr("0123456789,", *next) && *next && count < INT64_MAX / 100; next++)
		count = *next == ',' ? count : count * 10 + (*next - '0');
	if (string_starts_with(next, " records lost") || string_starts_with(next, " record lost"))
		diagnostics_count(&profile->source->diagnostics, COUNT_LOST, count);
	else
		diagnostics_gap(&profile->source->diagnostics, "%s", text);
}

void profile_finish(struct profile *profile)
{
	struct source *source = profile->source;
	json_t *events = json_object();
	uint64_t total = 0;

	vector_for_each(sample, &profile->samples)
		source_schema(&source->trace, sample->schema)->record_count += sample->count;
	vector_for_each(schema, &source->trace.schemas) {
		AUTO_FREE char *name = text_clean(bytes_of_string(schema->name), TEXT_PLAIN);

		json_set_integer(events, name, (int64_t)(json_get_integer(events, name) + schema->record_count));
		total += schema->record_count;
	}
	json_object_set_new(source->description, "events", events);
	json_set_integer(source->description, "records", (int64_t)total);
}

struct error *profile_run(void *state, struct stage *sink)
{
	const struct profile *profile = state;

	vector_for_each(sample, &profile->samples) {
		struct event event = {
			.schema = sample->schema,
			.cpu = ID_UNKNOWN,
			.pid = ID_UNKNOWN,
			.tid = ID_UNKNOWN,
			.count = sample->count,
			.weight = sample->weight,
			.payload = profile->source->pool.groups.keys.items[sample->labels],
			.is_resolved = true,
			.task = sample->task,
			.stack = sample->stack,
		};

		TRY(stage_add(sink, &event));
	}
	return NULL;
}

void profile_free(void *state)
{
	struct profile *profile = state;

	vector_free(&profile->samples);
	free(profile);
}
