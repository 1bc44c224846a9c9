#include "convert/import/perfetto/track/tracks.h"

#include "convert/source/recording.h"

enum {
	TRACK_UUID = 1,
	TRACK_NAME,
	TRACK_PROCESS,
	TRACK_THREAD,
	TRACK_PARENT,
	TRACK_COUNTER = 8,
	TRACK_STATIC_NAME = 10,
	TRACK_ATRACE_NAME = 13,
};
enum { OWNER_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };
enum { COUNTER_TYPE = 1, COUNTER_UNIT = 3, COUNTER_MULTIPLIER, COUNTER_IS_INCREMENTAL, COUNTER_UNIT_NAME };
enum { TYPE_THREAD_TIME = 1, TYPE_INSTRUCTIONS = 2, ANCESTORS_MAX = 64 };

static const struct track no_track = {.pid = ID_UNKNOWN, .tid = ID_UNKNOWN};

struct track tracks_read_thread(struct tracks *tracks, int64_t time_ns, struct bytes descriptor)
{
	struct track track = {.pid = wire_id(descriptor, OWNER_PID), .tid = wire_id(descriptor, THREAD_TID)};

	tasks_describe_thread(tracks->tasks, time_ns, track.pid, track.tid, wire_bytes(descriptor, THREAD_NAME));
	return track;
}

static void read_counter(struct pool *pool, struct bytes counter, struct track *out)
{
	static const char *const units[] = {"", "ns", "count", "bytes"};
	uint64_t type = wire_number(counter, COUNTER_TYPE), unit = wire_number(counter, COUNTER_UNIT);

	out->is_thread_time = type == TYPE_THREAD_TIME;
	out->is_incremental = wire_number(counter, COUNTER_IS_INCREMENTAL);
	out->multiplier = (int64_t)wire_number(counter, COUNTER_MULTIPLIER);
	const char *unit_name = unit < ARRAY_LENGTH(units) ? units[unit] : "";

	out->unit = pool_add_bytes(pool, wire_bytes(counter, COUNTER_UNIT_NAME))
			    ?: pool_add_string(pool, out->is_thread_time ? "ns" : unit_name);
	if (!out->name && type)
		out->name = pool_add_string(pool, type == TYPE_INSTRUCTIONS ? "instructions" : "thread time");
}

void tracks_read_descriptor(struct tracks *tracks, int64_t time_ns, struct bytes descriptor)
{
	struct pool *pool = tracks->tasks->pool;
	struct wire_field thread = wire_find(descriptor, TRACK_THREAD);
	struct track track = thread.number ? tracks_read_thread(tracks, time_ns, thread.bytes) : no_track;
	uint64_t uuid = 0;

	for (struct wire_field field = wire_begin(descriptor); wire_next(&field);) {
		if (field.number == TRACK_UUID) {
			uuid = field.value;
		} else if (field.number == TRACK_PARENT) {
			track.parent = field.value;
		} else if (field.number == TRACK_NAME || field.number == TRACK_STATIC_NAME ||
			   field.number == TRACK_ATRACE_NAME) {
			track.name = pool_add_bytes(pool, field.bytes);
		} else if (field.number == TRACK_PROCESS) {
			track.pid = wire_id(field.bytes, OWNER_PID);
			tasks_read_process(tracks->tasks, time_ns, field.bytes);
		}
	}
	read_counter(pool, wire_bytes(descriptor, TRACK_COUNTER), &track);
	/* Chrome describes a track for each operation, and says nothing of most. */
	if (!track.name && !track.parent && track.pid == ID_UNKNOWN && !wire_find(descriptor, TRACK_COUNTER).number)
		return;
	struct track *known = map_slot(&tracks->tracks, uuid);

	track.name = track.name ?: known->name;
	*known = track;
}

static const struct track *find(const struct tracks *tracks, uint64_t uuid)
{
	return map_find(&tracks->tracks, uuid) ?: &no_track;
}

struct track tracks_find(const struct tracks *tracks, uint64_t uuid)
{
	const struct track *owner = find(tracks, uuid);
	struct track track = *owner;

	for (int depth = 0; owner->pid == ID_UNKNOWN && owner->parent && depth < ANCESTORS_MAX; depth++)
		owner = find(tracks, owner->parent);
	track.is_child = track.pid == ID_UNKNOWN;
	track.pid = owner->pid;
	track.tid = owner->tid;
	return track;
}

void tracks_free(struct tracks *tracks)
{
	map_free(&tracks->tracks);
}

enum { FIELD_TYPE, FIELD_NAME, FIELD_CATEGORY, FIELD_TRACK, FIELD_ARGUMENTS };

static struct arguments read_payload(struct bytes payload, struct track_record *out)
{
	struct cursor in = cursor_over(payload);

	cursor_read(&in, out, sizeof(*out));
	struct bytes members = cursor_take(&in, out->members_size);

	return (struct arguments){members, cursor_rest(&in)};
}

bool track_phase_kind(char phase, enum slice_mark_kind *out)
{
	static const char *const phases[] = {
		[SLICE_BEGINS] = "BbS", [SLICE_ENDS] = "EeF", [SLICE_IS_INSTANT] = "IiRnTp", [SLICE_IS_COMPLETE] = "X"};

	for (*out = 0; phase && *out < ARRAY_LENGTH(phases); ++*out)
		if (strchr(phases[*out], phase))
			return true;
	return false;
}

static struct value read_field(const struct schema *schema, const struct event *event, uint32_t field)
{
	static const char *const types[] = {"begin", "end", "instant", "complete"};
	struct track_decoder *decoder = schema->decoder;
	struct track_record record;
	struct arguments arguments = read_payload(event->payload, &record);
	enum slice_mark_kind kind;

	switch (field) {
	case FIELD_TYPE:
		if (track_phase_kind(record.phase, &kind))
			return (struct value){VALUE_TEXT, .bytes = bytes_of_string(types[kind])};
		if (record.phase == 'C' || record.phase == PHASE_STATE)
			return (struct value){VALUE_TEXT,
					      .bytes = bytes_of_string(record.phase == 'C' ? "counter" : "state")};
		return (struct value){record.phase ? VALUE_TEXT : VALUE_NULL,
				      .bytes = {event->payload.data + offsetof(struct track_record, phase), 1}};
	case FIELD_NAME:
		return pool_string_value(decoder->pool, record.name);
	case FIELD_CATEGORY:
		return pool_string_value(decoder->pool, record.category);
	case FIELD_TRACK:
		return pool_string_value(decoder->pool, tracks_find(decoder->tracks, record.track).name);
	default:
		return arguments_value(&decoder->text, decoder->descriptors, arguments, (struct arguments){0});
	}
}

void track_decoder_attach(struct track_decoder *decoder, struct schema *schema)
{
	static const char *const names[] = {"type", "name", "category", "track", "args"};

	schema->read_field = read_field;
	schema->decoder = decoder;
	for (size_t index = 0; index < ARRAY_LENGTH(names); index++)
		schema_add_field(schema, names[index], index == FIELD_ARGUMENTS ? VALUE_JSON : VALUE_TEXT);
}

/* In Chrome's older form, an operation that can nest has a track for its category and id, and another for its name
 * too. */
static void place_operation(const struct track_record *record, struct slice_mark *mark)
{
	bool can_nest = strchr("ben", record->phase);

	mark->track = (struct track_key){TRACK_OF_ID, record->is_id_local ? mark->pid : 0,
					 can_nest ? record->category : record->name, record->scope, record->id};
	mark->track_name = record->name;
	mark->tid = ID_UNKNOWN;
}

bool track_record_read(const struct track_decoder *decoder, struct event *event, struct track_record *record,
		       struct slice_mark *out)
{
	struct arguments arguments = read_payload(event->payload, record);
	struct track track = tracks_find(decoder->tracks, record->track);
	struct track writer = track.tid != ID_UNKNOWN ? track : tracks_find(decoder->tracks, record->writer_track);

	if (writer.pid != ID_UNKNOWN &&
	    (event->pid == ID_UNKNOWN || event->tid == ID_UNKNOWN || track.tid != ID_UNKNOWN))
		event->pid = writer.pid;
	if (event->tid == ID_UNKNOWN || track.tid != ID_UNKNOWN)
		event->tid = writer.tid;
	if (track.pid != ID_UNKNOWN && track.pid != event->pid) {
		event->pid = track.pid;
		event->tid = ID_UNKNOWN;
	}
	*out = (struct slice_mark){.track = {TRACK_OF_UUID, .id = record->track},
				   .pid = event->pid,
				   .tid = track.tid,
				   .name = record->name,
				   .category = record->category,
				   .track_name = track.name,
				   .thread_time_ns = record->thread_time_ns,
				   .duration_ns = record->duration_ns,
				   .arguments = arguments};
	if (!track_phase_kind(record->phase, &out->kind))
		return false;
	if (!record->track && strchr("benSTpF", record->phase)) {
		place_operation(record, out);
	} else if (!record->track && record->is_of_process) {
		out->track = (struct track_key){TRACK_OF_THREAD, event->pid, .id = ID_UNKNOWN};
	} else if ((track.tid != ID_UNKNOWN && !track.is_child) || (!record->track && !record->is_global)) {
		out->track = (struct track_key){TRACK_OF_THREAD, event->pid, .id = event->tid};
		out->tid = event->tid;
		out->track_name = 0;
		return true;
	}
	/* Its two ends may be on different threads. */
	out->thread_time_ns = -1;
	return true;
}
