#include "convert/import/log/steps.h"

#include "convert/model/slice.h"
#include "convert/model/values.h"
#include "convert/source/recording.h"

enum { DEPTH_MAX = 512 };

struct step_finder {
	struct pool *pool;
	step_vector open, *ended;
	uint64_t last_id;
	bool has_banner, has_start; /* which lines the outermost open step has had */
	/* While steps are open, their time only goes forward: it is ahead of the log's by what that has stepped back.
	 */
	int64_t now_ns, ahead_ns;
	uint64_t unstarted_count, too_deep_count;
};

static bool take_prefix(struct bytes *text, const char *prefix)
{
	if (!bytes_start_with(*text, prefix))
		return false;
	*text = (struct bytes){text->data + strlen(prefix), text->size - strlen(prefix)};
	return true;
}

/* Takes what comes before the separator, or else all. */
static struct bytes take_until(struct bytes *text, const char *separator)
{
	const uint8_t *end = memmem(text->data, text->size, separator, strlen(separator));
	struct bytes taken = {text->data, end ? (size_t)(end - text->data) : text->size};

	*text = (struct bytes){text->data + taken.size, text->size - taken.size};
	take_prefix(text, separator);
	return taken;
}

/* One of the parts of "NAME: RESULT: TEXT", where an empty text leaves a colon at the end. */
static struct bytes take_field(struct bytes *text)
{
	struct bytes field = take_until(text, ": ");

	bytes_take_ending(&field, ":");
	return field;
}

static void begin(struct step_finder *finder, uint32_t name, int32_t pid)
{
	const struct step *parent =
		finder->open.count ? &finder->open.items[finder->open.count - 1] : &(struct step){0};
	struct frames *frames = &finder->pool->frames;

	vector_push(&finder->open, {.id = ++finder->last_id,
				    .parent_id = parent->id,
				    .name = name,
				    .parent_name = parent->name,
				    .stack = frames_push(frames, parent->stack, frames_add_label(frames, name)),
				    .depth = finder->open.count,
				    .pid = pid,
				    .start_ns = finder->now_ns});
}

static void end_innermost(struct step_finder *finder, bool is_clipped)
{
	struct step *step = &finder->open.items[--finder->open.count];

	step->end_ns = finder->now_ns;
	step->end_order = finder->ended->count;
	step->is_clipped |= is_clipped;
	if (finder->open.count)
		step[-1].children_ns += step->end_ns - step->start_ns;
	else
		finder->has_banner = finder->has_start = false;
	vector_push(finder->ended, *step);
}

/* Steps whose finish is missing last until the last entry that can have been theirs. */
static void abandon(struct step_finder *finder, size_t depth)
{
	while (finder->open.count > depth)
		end_innermost(finder, true);
}

static void advance(struct step_finder *finder, int64_t time_ns)
{
	if (!finder->open.count) {
		finder->now_ns = time_ns;
		finder->ahead_ns = 0;
		return;
	}
	int64_t step_ns = MIN(saturated_sum(time_ns, finder->ahead_ns), RECORDING_TIME_MAX_NS) - finder->now_ns;

	finder->now_ns += MAX(step_ns, 0);
	if (step_ns < -LOG_DISORDER_MAX_NS) {
		finder->ahead_ns = finder->now_ns - time_ns;
		vector_for_each(step, &finder->open)
			step->is_clipped = true;
	}
}

/* A stage may have both a banner and a start line, in either order. */
static bool has_just_begun(const struct step_finder *finder, uint32_t name)
{
	return finder->open.count == 1 && finder->open.items->name == name && finder->open.items->id == finder->last_id;
}

/* The stage of "Cloud-init v. 24.1 running 'modules:final' at ...", as its finish line names it; or 0. */
static uint32_t read_banner(struct pool *pool, struct bytes message)
{
	if (!take_prefix(&message, "Cloud-init v. "))
		return 0;
	take_until(&message, " running '");
	struct bytes mode = take_until(&message, "'");
	AUTO_FREE char *name = memory_copy(mode.data, mode.size);

	if (strchr(name, ':'))
		*strchr(name, ':') = '-';
	return pool_add_string(pool, strcmp(name, "init") != 0 ? name : "init-network");
}

static void take_banner(struct step_finder *finder, uint32_t stage, int64_t time_ns, int32_t pid)
{
	if (finder->has_banner || !has_just_begun(finder, stage))
		abandon(finder, 0);
	advance(finder, time_ns);
	if (!finder->open.count)
		begin(finder, stage, pid);
	finder->has_banner = true;
}

static void take_start(struct step_finder *finder, struct bytes text, int32_t pid)
{
	uint32_t name = pool_add_bytes(finder->pool, take_field(&text));

	if (finder->open.count == DEPTH_MAX) {
		finder->too_deep_count++;
		return;
	}
	if (finder->has_start || !has_just_begun(finder, name))
		begin(finder, name, pid);
	finder->has_start |= finder->open.count == 1;
	finder->open.items[finder->open.count - 1].description = text;
}

static void take_finish(struct step_finder *finder, struct bytes text)
{
	struct bytes written = take_field(&text);
	uint32_t name = pool_add_bytes(finder->pool, written);
	size_t depth = finder->open.count;

	while (depth && finder->open.items[depth - 1].name != name)
		depth--;
	/* The stage of `cloud-init single` finishes under the name of its module. */
	if (!depth && finder->has_banner && bytes_start_with(written, "single/") &&
	    bytes_equal(pool_bytes(finder->pool, finder->open.items->name), "single"))
		depth = 1;
	if (!depth) {
		finder->unstarted_count++;
		return;
	}
	abandon(finder, depth);
	finder->open.items[depth - 1].result = take_field(&text);
	finder->open.items[depth - 1].outcome = text;
	end_innermost(finder, false);
}

static void take_entry(struct step_finder *finder, const struct log_entry *entry)
{
	struct log_header header = log_entry_header(entry);
	uint32_t stage = read_banner(finder->pool, header.message);

	if (stage) {
		take_banner(finder, stage, entry->time_ns, header.pid);
		return;
	}
	advance(finder, entry->time_ns);
	if (take_prefix(&header.message, "start: "))
		take_start(finder, header.message, header.pid);
	else if (take_prefix(&header.message, "finish: "))
		take_finish(finder, header.message);
}

static int compare_ends(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return COMPARE(a->end_ns, b->end_ns) ?: COMPARE(a->end_order, b->end_order);
}

void steps_find(const log_entries *entries, struct source *source, step_vector *out)
{
	struct step_finder finder = {.pool = &source->pool, .ended = out};

	vector_for_each(entry, entries) {
		if (entry > entries->items && entry->file != entry[-1].file)
			abandon(&finder, 0);
		if (entry->form->program == LOG_CLOUD_INIT)
			take_entry(&finder, entry);
	}
	abandon(&finder, 0);
	vector_free(&finder.open);
	vector_sort(out, compare_ends);
	diagnostics_count_gap(&source->diagnostics, "left out", finder.unstarted_count, "step",
			      "whose start is not in the log");
	diagnostics_count_gap(&source->diagnostics, "left out", finder.too_deep_count, "step", "more than %d deep",
			      DEPTH_MAX);
}

uint32_t steps_add_schema(const step_vector *steps, struct trace *trace)
{
	uint32_t id = recording_add_schema(trace, "slice");
	struct schema *schema = source_schema(trace, id);

	schema->role = ROLE_SLICE;
	schema->weight = WEIGHT_DELAY_NS;
	schema->is_extra = schema->is_derived = schema->fills_profiles = true;
	schema->record_count = steps->count;
	for (size_t index = 0; index < SLICE_FIELD_COUNT; index++)
		schema_add_field(schema, slice_fields[index].name, slice_fields[index].kind);
	return id;
}

static void append_argument(byte_vector *out, const char *name, struct bytes text)
{
	if (!text.size)
		return;
	json_append_key(out, name);
	text_append(out, text, TEXT_JSON);
}

void step_list_values(const struct step *step, const struct pool *pool, struct value_list *out)
{
	struct bytes program = bytes_of_string(log_program_names[LOG_CLOUD_INIT]);

	value_list_clear(out);
	value_list_add_text(out, pool_bytes(pool, step->name));
	value_list_add_text(out, program);
	value_list_add_text(out, program);
	value_list_add(out, (struct value){VALUE_UNSIGNED, step->depth});
	value_list_add(out, (struct value){VALUE_UNSIGNED, step->id});
	value_list_add(out, value_if(step->parent_id, VALUE_UNSIGNED, step->parent_id));
	value_list_add_text(out, pool_bytes(pool, step->parent_name));
	value_list_add(out, (struct value){VALUE_UNSIGNED, step_exclusive_ns(step)});
	value_list_add(out, (struct value){VALUE_NULL});
	vector_push(&out->text, '{');
	append_argument(&out->text, "result", step->result);
	append_argument(&out->text, "description", step->description);
	append_argument(&out->text, "message", step->outcome);
	vector_push(&out->text, '}');
	value_list_add(out, (struct value){VALUE_JSON});
}
