#include "convert/import/perfetto/track/slices.h"

#include "convert/model/slice.h"
#include "convert/source/recording.h"

enum { DEPTH_MAX = 512, IDLE_TRACKS_MAX = 4096 };

struct open_slice {
	struct slice_mark mark; /* its arguments are in its track's `arguments` */
	uint64_t id, children_ns;
	int64_t start_ns;
	uint32_t stack;
	size_t arguments_offset;
};

struct slice_track {
	VECTOR(struct open_slice) open;
	byte_vector arguments;
	size_t too_deep_count; /* of those that are open */
};

/* An event's payload. */
struct ended_slice {
	const struct slice_track *track;
	const struct slice_mark *end; /* or NULL */
};

static struct value read_field(const struct schema *schema, const struct event *event, uint32_t field)
{
	struct slices *slices = schema->decoder;
	const struct ended_slice *ended = (const struct ended_slice *)event->payload.data;
	size_t depth = ended->track->open.count - 1;
	const struct open_slice *slice = &ended->track->open.items[depth];
	struct arguments arguments = slice->mark.arguments;
	int64_t thread_end_ns = ended->end ? ended->end->thread_time_ns : -1;

	switch (field) {
	case SLICE_NAME:
		return pool_string_value(slices->pool,
					 slice->mark.name || !ended->end ? slice->mark.name : ended->end->name);
	case SLICE_CATEGORY:
		return pool_string_value(slices->pool, slice->mark.category);
	case SLICE_TRACK:
		return pool_string_value(slices->pool, slice->mark.track_name);
	case SLICE_DEPTH:
		return (struct value){VALUE_UNSIGNED, depth};
	case SLICE_ID:
		return (struct value){VALUE_UNSIGNED, slice->id};
	case SLICE_PARENT_ID:
		return value_if(depth, VALUE_UNSIGNED, depth ? slice[-1].id : 0);
	case SLICE_PARENT:
		return pool_string_value(slices->pool, depth ? slice[-1].mark.name : 0);
	case SLICE_EXCLUSIVE_NS:
		return (struct value){VALUE_UNSIGNED,
				      event->span.duration_ns - MIN(slice->children_ns, event->span.duration_ns)};
	case SLICE_CPU_NS:
		return value_if(slice->mark.thread_time_ns >= 0 && thread_end_ns >= slice->mark.thread_time_ns,
				VALUE_UNSIGNED, (uint64_t)thread_end_ns - slice->mark.thread_time_ns);
	default:
		if (arguments.members.size || arguments.typed.size) {
			arguments.members.data = ended->track->arguments.items + slice->arguments_offset;
			arguments.typed.data = arguments.members.data + arguments.members.size;
		}
		return arguments_value(&slices->text, slices->descriptors, arguments,
				       ended->end ? ended->end->arguments : (struct arguments){0});
	}
}

void slices_init(struct slices *slices, struct source *source, struct descriptors *descriptors)
{
	struct schema *schema = source_schema(&source->trace, SCHEMA_SLICE);

	*slices = (struct slices){source, &source->pool, descriptors};
	schema->role = ROLE_SLICE;
	schema->weight = WEIGHT_DELAY_NS;
	schema->is_extra = schema->is_derived = true;
	schema->read_field = read_field;
	schema->decoder = slices;
	for (size_t index = 0; index < SLICE_FIELD_COUNT; index++)
		schema_add_field(schema, slice_fields[index].name, slice_fields[index].kind);
}

void slices_expect(struct records *records, uint32_t id, enum slice_mark_kind kind)
{
	struct schema *slice = source_schema(&records->source->trace, SCHEMA_SLICE),
		      *mark = source_schema(&records->source->trace, id);

	mark->role = ROLE_SLICE_MARK;
	mark->partner = SCHEMA_SLICE;
	slice->record_count += kind != SLICE_ENDS;
	slice->fills_profiles |= kind == SLICE_BEGINS || kind == SLICE_IS_COMPLETE;
}

static void free_track(struct slice_track *track)
{
	vector_free(&track->open);
	vector_free(&track->arguments);
}

/* Each asynchronous operation has a track of its own. */
static void forget_idle_tracks(struct slices *slices)
{
	CLEANUP(intern_table_free) struct intern_table old = slices->tracks.keys;
	size_t kept = 0;

	slices->tracks.keys = (struct intern_table){0};
	for (size_t index = 0; index < slices->tracks.count; index++) {
		if (!slices->tracks.items[index].open.count) {
			free_track(&slices->tracks.items[index]);
			continue;
		}
		intern(&slices->tracks.keys, intern_key(&old, index), sizeof(struct track_key));
		slices->tracks.items[kept++] = slices->tracks.items[index];
	}
	slices->tracks.count = kept;
}

static struct open_slice *innermost(const struct slice_track *track)
{
	return track->open.count ? &track->open.items[track->open.count - 1] : NULL;
}

static struct error *end(struct slices *slices, struct slice_track *track, int64_t now_ns, int64_t end_ns,
			 enum span_state state, const struct slice_mark *mark)
{
	struct open_slice *slice = innermost(track);
	struct ended_slice ended = {track, mark};
	uint64_t duration_ns = MAX(end_ns, slice->start_ns) - slice->start_ns;
	struct event event = {.time_ns = now_ns,
			      .schema = SCHEMA_SLICE,
			      .cpu = ID_UNKNOWN,
			      .pid = slice->mark.pid,
			      .tid = slice->mark.tid,
			      .count = 1,
			      .weight = duration_ns - MIN(slice->children_ns, duration_ns),
			      .span = {state, false, slice->start_ns, duration_ns},
			      .payload = bytes_of_object(&ended),
			      .stack = slice->stack};

	TRY(stage_add(slices->sink, &event));
	track->arguments.count = slice->arguments_offset;
	if (--track->open.count)
		slice[-1].children_ns += duration_ns;
	else
		slices->open_track_count--;
	return NULL;
}

static int64_t end_of_complete(const struct open_slice *slice)
{
	return slice->start_ns + slice->mark.duration_ns;
}

/* Those that came with their duration, and are over by then. */
static struct error *end_complete(struct slices *slices, struct slice_track *track, int64_t now_ns, int64_t until_ns)
{
	for (const struct open_slice *slice;
	     (slice = innermost(track)) && slice->mark.kind == SLICE_IS_COMPLETE && end_of_complete(slice) <= until_ns;)
		TRY(end(slices, track, now_ns, end_of_complete(slice), SPAN_WHOLE, NULL));
	return NULL;
}

static void begin(struct slices *slices, struct slice_track *track, int64_t time_ns, const struct slice_mark *mark)
{
	uint32_t *label = vector_slot(&slices->labels, mark->name);

	if (!*label)
		*label = frames_add_label(&slices->pool->frames,
					  mark->name ?: pool_add_string(slices->pool, "[unnamed]"));
	slices->open_track_count += !track->open.count;
	vector_push(&track->open, {.mark = *mark,
				   .id = ++slices->last_id,
				   .start_ns = time_ns,
				   .stack = frames_push(&slices->pool->frames,
							track->open.count ? innermost(track)->stack : 0, *label),
				   .arguments_offset = track->arguments.count});
	byte_vector_append(&track->arguments, mark->arguments.members.data, mark->arguments.members.size);
	byte_vector_append(&track->arguments, mark->arguments.typed.data, mark->arguments.typed.size);
}

struct error *slices_take(struct slices *slices, int64_t time_ns, const struct slice_mark *mark)
{
	if (slices->tracks.count > 2 * slices->open_track_count + IDLE_TRACKS_MAX)
		forget_idle_tracks(slices);
	struct slice_track *track = map_slot(&slices->tracks, mark->track);

	if (mark->kind == SLICE_ENDS && track->too_deep_count) {
		track->too_deep_count--;
		return NULL;
	}
	TRY(end_complete(slices, track, time_ns, mark->kind == SLICE_ENDS ? INT64_MAX : time_ns));
	if (mark->kind == SLICE_ENDS) {
		slices->unbegun_count += !track->open.count;
		return track->open.count ? end(slices, track, time_ns, time_ns, SPAN_WHOLE, mark) : NULL;
	}
	if (track->open.count == DEPTH_MAX) {
		slices->too_deep_count++;
		track->too_deep_count += mark->kind == SLICE_BEGINS;
		return NULL;
	}
	begin(slices, track, time_ns, mark);
	return mark->kind == SLICE_IS_INSTANT ? end(slices, track, time_ns, time_ns, SPAN_WHOLE, NULL) : NULL;
}

struct error *slices_finish(struct slices *slices)
{
	int64_t end_ns = slices->source->trace.duration_ns;

	vector_for_each(track, &slices->tracks) {
		while (track->open.count) {
			TRY(end_complete(slices, track, end_ns, INT64_MAX));
			if (track->open.count)
				TRY(end(slices, track, end_ns, end_ns, SPAN_CLIPPED, NULL));
		}
	}
	diagnostics_count_gap(&slices->source->diagnostics, "left out", slices->unbegun_count, "slice",
			      "whose start is not in the trace");
	diagnostics_count_gap(&slices->source->diagnostics, "left out", slices->too_deep_count, "slice",
			      "more than %d deep", DEPTH_MAX);
	return NULL;
}

void slices_free(struct slices *slices)
{
	vector_for_each(track, &slices->tracks)
		free_track(track);
	map_free(&slices->tracks);
	vector_free(&slices->labels);
	vector_free(&slices->text);
}
