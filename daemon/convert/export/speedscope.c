/* Speedscope's format: a sampled profile per thread and event, with its samples in order of time; and the slices. */
#include "base/quantity.h"
#include "config.h"
#include "convert/export/speedscope_slices.h"
#include "convert/model/measure.h"

/* The viewer reads the file into one string, and fails from about here on. */
#define VIEWER_SIZE_MAX 380000000ULL

enum { WALL_CLOCK = -1 };

struct run {
	uint32_t text;
	uint64_t weight;
};

struct profile {
	int32_t schema; /* or WALL_CLOCK */
	uint32_t task;
	uint64_t weight;
	VECTOR(struct run) runs;
};

struct speedscope {
	struct output output;
	stack_sums sums;
	struct measure wall_clock;
	MAP(struct profile) profiles;
	struct intern_table stack_texts;
	struct evented evented;
	size_t written_count;	       /* of profiles */
	MAP(uint32_t) frame_functions; /* for each frame */
	id_vector sum_texts;	       /* for each sum, in stack_texts */
};

/* One function may have code from several files, and is still one frame. */
static uint32_t frame_of(struct speedscope *speedscope, const struct frames *frames, uint32_t id)
{
	uint32_t key[] = {frames_function(frames, id)->name, frames_function(frames, id)->module};
	uint32_t frame = intern(&speedscope->frame_functions.keys, key, sizeof(key));

	if (frame == speedscope->frame_functions.count)
		vector_push(&speedscope->frame_functions, id);
	return frame;
}

static uint32_t render_stack(struct speedscope *speedscope, const struct frames *frames, const struct sum *sum)
{
	AUTO_VECTOR id_vector functions = {0};
	AUTO_VECTOR byte_vector text = {0};

	vector_push(&text, '[');
	for (sum_list_functions(sum, frames, &functions); functions.count;) {
		byte_vector_append(&text, ",", text.count > 1);
		text_append_decimal(&text, frame_of(speedscope, frames, functions.items[--functions.count]));
	}
	vector_push(&text, ']');
	return intern(&speedscope->stack_texts, text.items, text.count);
}

static struct error *start(void *self)
{
	struct speedscope *speedscope = self;

	speedscope->wall_clock = measure_wall_clock(speedscope->output.stream);
	return NULL;
}

static void add_to_profile(struct speedscope *speedscope, const struct event *event, int32_t schema, uint32_t text)
{
	uint32_t key[] = {pool_task(speedscope->output.pool, event->task)->thread_serial, schema};
	struct profile *profile = map_slot(&speedscope->profiles, key);
	uint64_t weight = stream_schema(speedscope->output.stream, event)->weight ? event->weight : event->count;

	if (!profile->runs.count || profile->runs.items[profile->runs.count - 1].text != text)
		vector_push(&profile->runs, {text, 0});
	profile->runs.items[profile->runs.count - 1].weight += weight;
	profile->weight += weight;
	profile->schema = schema;
	profile->task = event->task;
}

static struct error *add(void *self, struct event *event)
{
	struct speedscope *speedscope = self;
	const struct stream *stream = speedscope->output.stream;
	bool is_on_timeline = stream_schema(stream, event)->role == ROLE_SLICE && !stream->field_weight.name;

	if (is_on_timeline)
		evented_add(&speedscope->evented, stream, event,
			    frame_of(speedscope, &stream->pool->frames,
				     frames_leaf_function(&stream->pool->frames, event->stack)));
	if (is_on_timeline || (event->is_slice_mark && !stream->field_weight.name))
		return NULL;
	uint32_t sum = sums_add(&speedscope->sums, event);

	if (sum == speedscope->sum_texts.count)
		vector_push(&speedscope->sum_texts,
			    render_stack(speedscope, &speedscope->output.pool->frames, &speedscope->sums.items[sum]));
	add_to_profile(speedscope, event, (int32_t)event->schema, speedscope->sum_texts.items[sum]);
	if (measure_includes(&speedscope->wall_clock, speedscope->output.stream, event->schema))
		add_to_profile(speedscope, event, WALL_CLOCK, speedscope->sum_texts.items[sum]);
	return NULL;
}

static const char *unit_of(const struct stream *stream, const struct profile *profile)
{
	enum weight_kind weight =
		profile->schema == WALL_CLOCK ? WEIGHT_CPU_NS : stream->schemas.items[profile->schema].weight;

	return weight_is_time(weight) ? "nanoseconds" : weight == WEIGHT_BYTES ? "bytes" : "none";
}

/* A profile that was read has a name for what is added up, such as inuse_space. */
static const char *name_of(const struct stream *stream, const struct profile *profile)
{
	if (profile->schema == WALL_CLOCK)
		return "wall-clock";
	const struct schema *schema = &stream->schemas.items[profile->schema];

	if (stream->trace->has_separate_measures && schema->weight && schema->weight_name)
		return pool_string(stream->pool, schema->weight_name);
	return schema->name;
}

/* The viewer shows a profile's name and nothing else about it, so that is where gaps are told. */
static void append_name(struct output *output, const char *name)
{
	AUTO_VECTOR byte_vector text = {0};

	text_append_raw(&text, name);
	vector_for_each(gap, &output->diagnostics->gaps)
		text_append_format(&text, " [%s]", *gap);
	text_append(&output->pending, vector_bytes(&text), TEXT_JSON);
}

static void append_task(byte_vector *name, const struct stream *stream, uint32_t id)
{
	const struct task *task = pool_task(stream->pool, id);

	if (stream->trace->has_no_tasks)
		return;
	text_append_format(name, "%s / %s", pool_string(stream->pool, task->process_name),
			   pool_string(stream->pool, task->thread_name));
	text_append_format(name, task->tid == ID_UNKNOWN ? ": " : " (%d): ", task->tid);
}

static void begin_profile(struct speedscope *speedscope, const char *type, const char *name)
{
	text_append_format(&speedscope->output.pending,
			   "%s{\"type\":\"%s\",\"name\":", speedscope->written_count++ ? ",\n" : "", type);
	append_name(&speedscope->output, name);
}

static void write_slices(struct speedscope *speedscope)
{
	struct output *output = &speedscope->output;
	struct evented *evented = &speedscope->evented;

	evented_arrange(evented);
	vector_for_each(lane, &evented->lanes) {
		AUTO_VECTOR byte_vector name = {0};

		append_task(&name, output->stream, lane->task);
		text_append_raw(&name, lane->name ? pool_string(output->pool, lane->name) : "slices");
		if (lane->number)
			text_append_format(&name, " #%u", lane->number + 1);
		begin_profile(speedscope, "evented", text_terminate(&name));
		evented_write(evented, lane, output);
		vector_push(&output->pending, '}');
	}
}

static void write_profile(struct speedscope *speedscope, const struct profile *profile, const char *name)
{
	struct output *output = &speedscope->output;
	byte_vector *out = &output->pending;
	uint8_t decimals =
		profile->schema == WALL_CLOCK ? 0 : schema_decimals(&output->stream->schemas.items[profile->schema]);

	begin_profile(speedscope, "sampled", name);
	text_append_format(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":", unit_of(output->stream, profile));
	text_append_weight(out, profile->weight, decimals);
	text_append_raw(out, ",\"samples\":[");
	vector_for_each(run, &profile->runs) {
		struct bytes text = speedscope->stack_texts.keys.items[run->text];

		byte_vector_append(out, ",", run != profile->runs.items);
		byte_vector_append(out, text.data, text.size);
		output_flush_if_full(output);
	}
	text_append_raw(out, "],\"weights\":[");
	vector_for_each(run, &profile->runs) {
		byte_vector_append(out, ",", run != profile->runs.items);
		text_append_weight(out, run->weight, decimals);
		output_flush_if_full(output);
	}
	text_append_raw(out, "]}");
}

static void write_profiles(struct speedscope *speedscope)
{
	const struct stream *stream = speedscope->output.stream;
	bool has_slices = speedscope->evented.slices.count;

	vector_for_each(profile, &speedscope->profiles) {
		AUTO_VECTOR byte_vector name = {0};

		/* They have their event's place. */
		if (has_slices && profile->schema > (int32_t)speedscope->evented.schema) {
			write_slices(speedscope);
			has_slices = false;
		}
		append_task(&name, stream, profile->task);
		text_append_raw(&name, name_of(stream, profile));
		write_profile(speedscope, profile, text_terminate(&name));
	}
	if (has_slices)
		write_slices(speedscope);
	/* The viewer does not recognise a file without a profile. */
	if (!speedscope->written_count)
		write_profile(speedscope, &(struct profile){0}, "no records");
}

static void write_frames(struct speedscope *speedscope)
{
	const struct stream *stream = speedscope->output.stream;
	byte_vector *out = &speedscope->output.pending;

	vector_for_each(id, &speedscope->frame_functions) {
		const struct function *function = frames_function(&stream->pool->frames, *id);

		text_append_raw(out, id == speedscope->frame_functions.items ? "{\"name\":" : ",\n{\"name\":");
		text_append(out, pool_bytes(stream->pool, function->name), TEXT_JSON);
		if (function->file) {
			text_append_raw(out, ",\"file\":");
			text_append(out, pool_bytes(stream->pool, function->file), TEXT_JSON);
		}
		if (function->file && function->start_line)
			text_append_format(out, ",\"line\":%u", function->start_line);
		vector_push(out, '}');
		output_flush_if_full(&speedscope->output);
	}
}

/* The viewer opens the first: the heaviest thread of the first event. */
static int compare_profiles(const void *left, const void *right)
{
	const struct profile *a = left, *b = right;

	return COMPARE(a->schema, b->schema) ?: COMPARE(b->weight, a->weight) ?: COMPARE(a->task, b->task);
}

static struct error *finish(void *self)
{
	struct speedscope *speedscope = self;
	struct output *output = &speedscope->output;
	byte_vector *out = &output->pending;

	vector_sort(&speedscope->profiles, compare_profiles);
	text_append_raw(
		out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\"exporter\":\"" PACKAGE_NAME
		     "@" PACKAGE_VERSION "\",\"activeProfileIndex\":0,\"name\":");
	append_name(output, output->trace->name);
	text_append_raw(out, ",\n\"shared\":{\"frames\":[\n");
	write_frames(speedscope);
	text_append_raw(out, "]},\n\"profiles\":[\n");
	write_profiles(speedscope);
	text_append_raw(out, "]}\n");
	if (output->size > VIEWER_SIZE_MAX)
		diagnostics_warn(
			output->diagnostics,
			"%s has %s, more than speedscope can open (about 380 MB); shrink it with --time-start and "
			"--time-end, "
			"--process, --pid, --tid, --event or --no-inline, or use pprof",
			output->name, size_text(output->size).text);
	return NULL;
}

static void free_state(void *self)
{
	struct speedscope *speedscope = self;

	vector_for_each(profile, &speedscope->profiles)
		vector_free(&profile->runs);
	aggregator_free(&speedscope->sums);
	evented_free(&speedscope->evented);
	intern_table_free(&speedscope->stack_texts);
	map_free(&speedscope->profiles);
	map_free(&speedscope->frame_functions);
	vector_free(&speedscope->sum_texts);
}

const struct exporter speedscope_exporter = {
	.size = sizeof(struct speedscope),
	.methods = {.start = start, .add = add, .finish = finish, .free = free_state},
	.is_profile = true,
	.keeps_events_apart = true,
};
