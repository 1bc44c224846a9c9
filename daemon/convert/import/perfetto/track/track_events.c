#include "convert/import/perfetto/track/track_events.h"

#include "convert/source/recording.h"

enum {
	EVENT_TIME_DELTA_US = 1,
	EVENT_THREAD_TIME_DELTA_US = 2,
	EVENT_CATEGORY_ID = 3,
	EVENT_ANNOTATION = 4,
	EVENT_TASK = 5,
	EVENT_OLD_FORM = 6,
	EVENT_TYPE = 9,
	EVENT_NAME_ID = 10,
	EVENT_TRACK = 11,
	EVENT_COUNTER_VALUES = 12,
	EVENT_TIME_US = 16,
	EVENT_THREAD_TIME_US = 17,
	EVENT_LOG = 21,
	EVENT_CATEGORY = 22,
	EVENT_NAME = 23,
	EVENT_VALUE = 30,
	EVENT_COUNTER_TRACKS = 31,
	EVENT_LOCATION = 33,
	EVENT_LOCATION_ID = 34,
	EVENT_REAL_VALUE = 44,
	EVENT_REAL_COUNTER_TRACKS = 45,
	EVENT_REAL_COUNTER_VALUES = 46,
	EVENT_CALL_STACK = 55,
	EVENT_CALL_STACK_ID,
};
enum {
	OLD_NAME_ID = 1,
	OLD_PHASE,
	OLD_DURATION_US,
	OLD_ID = 6,
	OLD_ID_SCOPE,
	OLD_LOCAL_ID = 10,
	OLD_GLOBAL_ID,
	OLD_INSTANT_SCOPE = 14,
	OLD_PID = 18,
	OLD_TID,
};
enum { SCOPE_GLOBAL = 1, SCOPE_PROCESS = 2, TASK_LOCATION_ID = 1, LOCATION_FILE = 2 };
enum { LOG_LOCATION_ID = 1, LOG_TEXT_ID, LOG_PRIORITY, PRIORITY_INFO = 4 };
enum { CATEGORIES_SIZE_MAX = 1024 };

/* One event, while it is read. */
struct reading {
	struct track_events *events;
	struct sequence *sequence;
	struct pool *pool;
	struct record record;
	struct track_record event;
	bool has_track, is_incomplete;
	struct wire_field value, log;
	struct bytes old_form;
};

static int64_t from_microseconds(uint64_t time_us)
{
	return (int64_t)MIN(time_us, RECORDING_TIME_MAX_NS / 1000) * 1000;
}

static void add_category(struct reading *reading, uint32_t category)
{
	byte_vector *text = &reading->events->text;

	if (reading->event.category) {
		if (pool_bytes(reading->pool, reading->event.category).size + pool_bytes(reading->pool, category).size >
		    CATEGORIES_SIZE_MAX) {
			reading->is_incomplete = true;
			return;
		}
		text->count = 0;
		text_append_format(text, "%s,%s", pool_string(reading->pool, reading->event.category),
				   pool_string(reading->pool, category));
		category = pool_add_string(reading->pool, text_terminate(text));
	}
	reading->event.category = category;
}

static void add_category_ids(struct reading *reading, const struct wire_field *field)
{
	struct cursor in = cursor_over(field->bytes);

	do
		add_category(reading, sequence_string(reading->sequence, reading->pool, INTERNED_CATEGORY,
						      field->type == WIRE_BYTES ? cursor_varint(&in) : field->value));
	while (in.left);
}

static struct bytes location_of(const struct reading *reading, uint64_t id)
{
	return sequence_message(reading->sequence, INTERNED_SOURCE_LOCATION, id);
}

static void read_time(struct reading *reading, const struct wire_field *field)
{
	struct sequence *sequence = reading->sequence;
	uint64_t time_us = field->value;

	if (field->number == EVENT_TIME_DELTA_US && !sequence_has_time(sequence))
		return;
	if (field->number == EVENT_TIME_DELTA_US)
		time_us = sequence->time_us += time_us;
	if (field->number == EVENT_THREAD_TIME_DELTA_US)
		time_us = sequence->thread_time_us += time_us;
	if (field->number == EVENT_TIME_US || field->number == EVENT_TIME_DELTA_US)
		reading->record.time_ns =
			clocks_convert(reading->events->clocks, 0, CLOCK_ID_MONOTONIC, from_microseconds(time_us));
	else
		reading->event.thread_time_ns = from_microseconds(time_us);
}

static void read_field(struct reading *reading, const struct wire_field *field)
{
	static const char phases[] = {0, 'B', 'E', 'I', 'C', PHASE_STATE};
	struct track_events *events = reading->events;
	struct track_record *event = &reading->event;

	switch (field->number) {
	case EVENT_TYPE:
		event->phase = field->value < sizeof(phases) ? phases[field->value] : '\0';
		break;
	case EVENT_TRACK:
		event->track = field->value;
		reading->has_track = true;
		break;
	case EVENT_NAME_ID:
		event->name = sequence_string(reading->sequence, reading->pool, INTERNED_EVENT_NAME, field->value);
		break;
	case EVENT_NAME:
		event->name = pool_add_bytes(reading->pool, field->bytes);
		break;
	case EVENT_CATEGORY_ID:
		add_category_ids(reading, field);
		break;
	case EVENT_CATEGORY:
		add_category(reading, pool_add_bytes(reading->pool, field->bytes));
		break;
	case EVENT_ANNOTATION:
		arguments_add_annotation(&events->members, &events->typed, reading->sequence, field->bytes);
		break;
	case EVENT_TASK:
		arguments_add_location(&events->members, "posted_from",
				       location_of(reading, wire_number(field->bytes, TASK_LOCATION_ID)));
		break;
	case EVENT_LOCATION:
	case EVENT_LOCATION_ID:
		arguments_add_location(&events->members, "source",
				       field->number == EVENT_LOCATION ? field->bytes
								       : location_of(reading, field->value));
		break;
	case EVENT_LOG:
		reading->log = *field;
		break;
	case EVENT_OLD_FORM:
		reading->old_form = field->bytes;
		break;
	case EVENT_VALUE:
	case EVENT_REAL_VALUE:
		reading->value = *field;
		break;
	case EVENT_COUNTER_TRACKS:
	case EVENT_REAL_COUNTER_TRACKS:
		wire_add_numbers(&events->counter_tracks[field->number != EVENT_COUNTER_TRACKS], field, WIRE_VARINT);
		break;
	case EVENT_COUNTER_VALUES:
		wire_add_numbers(&events->counter_values[0], field, WIRE_VARINT);
		break;
	case EVENT_REAL_COUNTER_VALUES:
		wire_add_numbers(&events->counter_values[1], field, WIRE_FIXED_64);
		break;
	case EVENT_TIME_DELTA_US:
	case EVENT_TIME_US:
	case EVENT_THREAD_TIME_DELTA_US:
	case EVENT_THREAD_TIME_US:
		read_time(reading, field);
		break;
	case EVENT_CALL_STACK:
		event->stack = call_stacks_read_inline(events->stacks, field->bytes);
		break;
	case EVENT_CALL_STACK_ID:
		event->stack = call_stacks_find(events->stacks, reading->sequence, field->value);
		break;
	default:
		wire_append_field(&events->typed, field->number, field);
	}
}

static void read_old_form(struct reading *reading)
{
	struct track_record *event = &reading->event;

	for (struct wire_field field = wire_begin(reading->old_form); wire_next(&field);) {
		if (field.number == OLD_NAME_ID)
			event->name =
				sequence_string(reading->sequence, reading->pool, INTERNED_EVENT_NAME, field.value);
		else if (field.number == OLD_PHASE)
			event->phase = (char)field.value;
		else if (field.number == OLD_DURATION_US)
			event->duration_ns = (int64_t)field.value < 0 ? 0 : from_microseconds(field.value);
		else if (field.number == OLD_ID || field.number == OLD_LOCAL_ID || field.number == OLD_GLOBAL_ID)
			event->id = field.value;
		else if (field.number == OLD_ID_SCOPE)
			event->scope = pool_add_bytes(reading->pool, field.bytes);
		else if (field.number == OLD_PID || field.number == OLD_TID)
			*(field.number == OLD_PID ? &reading->record.head.pid : &reading->record.head.tid) =
				MAX((int32_t)field.value, ID_UNKNOWN);
		event->is_id_local |= field.number == OLD_LOCAL_ID;
		event->is_global |= field.number == OLD_INSTANT_SCOPE && field.value == SCOPE_GLOBAL;
		event->is_of_process |= field.number == OLD_INSTANT_SCOPE && field.value == SCOPE_PROCESS;
	}
	/* The sequence's own track is not meant where the event says whose it is. */
	if (!reading->has_track && (wire_find(reading->old_form, OLD_TID).number || event->is_global ||
				    event->is_of_process || (event->phase && strchr("benSTpF", event->phase))))
		event->track = 0;
}

/* Of the thread that wrote it, as far as that is known by now. */
static struct record record_of_writer(const struct reading *reading)
{
	struct track writer = tracks_find(reading->events->tracks, reading->event.track ?: reading->event.writer_track);
	struct record record = reading->record;

	if (record.head.tid == ID_UNKNOWN && writer.pid != ID_UNKNOWN) {
		record.head.pid = writer.pid;
		record.head.tid = writer.tid;
	}
	return record;
}

static void add_counter(struct reading *reading, uint64_t uuid, struct wire_field value, bool is_own)
{
	struct track track = tracks_find(reading->events->tracks, uuid);
	uint64_t *sum = track.is_incremental ? sequence_sum(reading->sequence, SUM_OF_TRACK, uuid) : &(uint64_t){0};
	struct record record = reading->record;

	if (value.type == WIRE_VARINT) {
		value.value = *sum += value.value * (uint64_t)(track.multiplier ?: 1);
	} else {
		double real = wire_real(&value) * (double)(track.multiplier ?: 1) +
			      wire_real(&(struct wire_field){.type = WIRE_FIXED_64, .value = *sum});

		memcpy(sum, &real, sizeof(real));
		value = (struct wire_field){.type = WIRE_FIXED_64, .value = *sum};
	}
	if (track.is_thread_time && !is_own) {
		reading->event.thread_time_ns = recording_clamp_time(value.value);
		return;
	}
	record.head.pid = track.pid;
	record.head.tid = track.tid;
	if (!track.name && is_own)
		track.name = reading->event.name;
	records_add_counter(reading->events->records, record, pool_bytes(reading->pool, track.name), &value,
			    pool_bytes(reading->pool, track.unit), uuid);
}

static void add_counters(struct reading *reading)
{
	struct track_events *events = reading->events;

	for (int is_real = 0; is_real <= 1; is_real++) {
		const number_vector *values = &events->counter_values[is_real],
				    *uuids = &events->counter_tracks[is_real];

		if (!uuids->count)
			uuids = is_real ? &reading->sequence->real_counter_tracks : &reading->sequence->counter_tracks;
		events->records->malformed_count += values->count > uuids->count;
		for (size_t index = 0; index < MIN(values->count, uuids->count); index++)
			add_counter(reading, uuids->items[index],
				    (struct wire_field){.type = is_real ? WIRE_FIXED_64 : WIRE_VARINT,
							.value = values->items[index]},
				    false);
	}
}

/* In the older form, each annotation of a counter is a value, and that of some metadata is a name. */
static void read_old_annotations(struct reading *reading, struct bytes message)
{
	const char *name = pool_string(reading->pool, reading->event.name);
	struct record record = record_of_writer(reading);
	struct tasks *tasks = reading->events->tracks->tasks;
	byte_vector *text = &reading->events->text;

	for (struct wire_field field = wire_begin(message);
	     !reading->events->records->error && wire_next_of(&field, EVENT_ANNOTATION);) {
		struct wire_field value = annotation_number(field.bytes);

		if (reading->event.phase == 'C' && value.number) {
			text->count = 0;
			text_append_format(text, "%s ", name);
			text_append(text, annotation_name(reading->sequence, field.bytes), TEXT_PLAIN);
			record.head.tid = ID_UNKNOWN;
			records_add_counter(reading->events->records, record, vector_bytes(text), &value,
					    (struct bytes){0}, reading->event.id);
		} else if (reading->event.phase == 'M' && !strcmp(name, "thread_name")) {
			tasks_describe_thread(tasks, record.time_ns, record.head.pid, record.head.tid,
					      annotation_text(reading->sequence, field.bytes));
		} else if (reading->event.phase == 'M' && !strcmp(name, "process_name")) {
			tasks_name_process(tasks, record.time_ns, record.head.pid,
					   annotation_text(reading->sequence, field.bytes));
		}
	}
}

static void add_log(struct reading *reading)
{
	struct bytes log = reading->log.bytes, location = location_of(reading, wire_number(log, LOG_LOCATION_ID)),
		     text = sequence_text(reading->sequence, INTERNED_LOG_TEXT, wire_number(log, LOG_TEXT_ID));

	arguments_add_text(&reading->events->members, "message", text);
	records_add_log(reading->events->records, record_of_writer(reading),
			wire_number(log, LOG_PRIORITY) ?: PRIORITY_INFO, wire_bytes(location, LOCATION_FILE), text,
			NULL);
}

static void add_record(struct reading *reading)
{
	struct track_events *events = reading->events;
	byte_vector *out = records_begin(events->records);
	enum slice_mark_kind kind;

	reading->event.members_size = events->members.count;
	byte_vector_append(out, &reading->event, sizeof(reading->event));
	byte_vector_append(out, events->members.items, events->members.count);
	byte_vector_append(out, events->typed.items, events->typed.count);
	records_add(events->records, reading->record, vector_bytes(&events->records->payload));
	if (!track_phase_kind(reading->event.phase, &kind))
		return;
	slices_expect(events->records, SCHEMA_TRACK_EVENT, kind);
	recording_note_time(events->records->source,
			    recording_clamp_time(reading->record.time_ns + reading->event.duration_ns));
}

void track_events_read(struct track_events *events, struct sequence *sequence, struct record record,
		       struct bytes message)
{
	uint64_t own_track = sequence->has_track ? sequence->track : 0;
	struct reading reading = {.events = events,
				  .sequence = sequence,
				  .pool = &events->records->source->pool,
				  .record = record,
				  .event = {.track = own_track, .writer_track = own_track, .thread_time_ns = -1}};
	struct wire_field field = wire_begin(message);

	events->members.count = events->typed.count = 0;
	for (int is_real = 0; is_real <= 1; is_real++)
		events->counter_tracks[is_real].count = events->counter_values[is_real].count = 0;
	reading.record.head.schema = SCHEMA_TRACK_EVENT;
	if (sequence->has_thread) {
		reading.record.head.pid = sequence->pid;
		reading.record.head.tid = sequence->tid;
	}
	while (wire_next(&field))
		read_field(&reading, &field);
	events->records->malformed_count += field.in.overrun || reading.is_incomplete;
	if (reading.record.time_ns < 0) {
		events->untimed_count++;
		return;
	}
	bool has_type = reading.event.phase;

	if (reading.old_form.size)
		read_old_form(&reading);
	/* With a type, and without a track, it is on the trace's own. */
	reading.event.is_global |= has_type && reading.record.head.tid == ID_UNKNOWN;
	add_counters(&reading);
	if (reading.value.number && reading.value.type != WIRE_BYTES) {
		add_counter(&reading, reading.event.track, reading.value, true);
		return;
	}
	if (reading.event.phase == 'C' || reading.event.phase == 'M')
		read_old_annotations(&reading, message);
	if (reading.log.number)
		add_log(&reading);
	add_record(&reading);
}

void track_events_free(struct track_events *events)
{
	vector_free(&events->members);
	vector_free(&events->typed);
	vector_free(&events->text);
	for (int is_real = 0; is_real <= 1; is_real++) {
		vector_free(&events->counter_tracks[is_real]);
		vector_free(&events->counter_values[is_real]);
	}
}
