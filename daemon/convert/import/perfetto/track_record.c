#include "convert/import/perfetto/track_record.h"

#include "convert/source/recording.h"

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
