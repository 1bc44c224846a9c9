#include "convert/import/archive/ctf.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "convert/import/archive/ctf_graph.h"
#include "convert/import/archive/ctf_values.h"
#include "convert/source/recording.h"

#include <sys/param.h>

struct ctf {
	struct source *source;
	ctf_folders folders;
	struct ctf_graph graph;
	/* Events are placed by the first clock's own readings, which for LTTng are those of perf's -k mono. */
	bool has_clock;
	int64_t clock_offset_ns;
	struct intern_table keys; /* an event's name, and its fields' names and kinds */
	id_vector key_schemas;
	struct intern_table classes; /* the addresses of the open graph's classes of event */
	id_vector class_schemas;
	struct value_list values;
};

static void adopt_clock(struct ctf *ctf, const bt_clock_class *clock)
{
	struct recording *recording = &ctf->source->recording;

	ctf->has_clock = true;
	if (bt_clock_class_cycles_to_ns_from_origin(clock, 0, &ctf->clock_offset_ns))
		bt_current_thread_clear_error();
	if (!recording->wall_offset_ns && bt_clock_class_origin_is_unix_epoch(clock))
		recording->wall_offset_ns = ctf->clock_offset_ns;
}

static bool read_time(struct ctf *ctf, const bt_message *message, int64_t *out)
{
	const bt_clock_class *clock = bt_message_event_borrow_stream_class_default_clock_class_const(message);

	if (!clock)
		return false;
	if (!ctf->has_clock)
		adopt_clock(ctf, clock);
	if (bt_clock_snapshot_get_ns_from_origin(bt_message_event_borrow_default_clock_snapshot_const(message), out)) {
		bt_current_thread_clear_error();
		return false;
	}
	*out = MAX(-RECORDING_TIME_MAX_NS,
		   MIN(saturated_difference(*out, ctf->clock_offset_ns), RECORDING_TIME_MAX_NS));
	return true;
}

static uint32_t identify(struct ctf *ctf, const bt_event *event)
{
	const char *name = bt_event_class_get_name(bt_event_borrow_class_const(event)) ?: "unnamed";
	AUTO_VECTOR byte_vector key = {0};
	struct schema described = {0};

	ctf_values_describe(event, &described);
	text_append_raw(&key, name);
	vector_for_each(field, &described.fields) {
		text_append_format(&key, "\n%s %d", field->name, field->kind);
		free(field->name);
	}
	vector_free(&described.fields);
	uint32_t id = intern(&ctf->keys, key.items, key.count);

	if (id == ctf->key_schemas.count) {
		vector_push(&ctf->key_schemas, recording_add_schema(ctf->source, bytes_of_string(name)));
		ctf_values_describe(event, &ctf->source->trace.schemas.items[ctf->key_schemas.items[id]]);
	}
	return ctf->key_schemas.items[id];
}

static uint32_t find_schema(struct ctf *ctf, const bt_event *event)
{
	const bt_event_class *class = bt_event_borrow_class_const(event);
	uint32_t id = intern(&ctf->classes, &class, sizeof(class));

	if (id == ctf->class_schemas.count)
		vector_push(&ctf->class_schemas, identify(ctf, event));
	return ctf->class_schemas.items[id];
}

static struct error *survey(struct ctf *ctf)
{
	struct source *source = ctf->source;
	uint64_t lost_packets = 0, count;
	int64_t time_ns;

	for (const bt_message *message; (message = ctf_graph_peek(&ctf->graph)); ctf_graph_advance(&ctf->graph)) {
		bt_message_type type = bt_message_get_type(message);

		if (type == BT_MESSAGE_TYPE_DISCARDED_EVENTS)
			recording_count_lost(source, NULL,
					     bt_message_discarded_events_get_count(message, &count) ? count : 1);
		if (type == BT_MESSAGE_TYPE_DISCARDED_PACKETS)
			lost_packets += bt_message_discarded_packets_get_count(message, &count) ? count : 1;
		if (type != BT_MESSAGE_TYPE_EVENT)
			continue;
		uint32_t schema = find_schema(ctf, bt_message_event_borrow_event_const(message));

		TRY(recording_check_schema(schema));
		source->trace.schemas.items[schema].record_count++;

		if (read_time(ctf, message, &time_ns))
			recording_note_time(source, time_ns);
	}
	ctf_folders_add_gaps(&ctf->folders, source);
	diagnostics_count_gap(&source->diagnostics, "LTTng dropped", lost_packets, "packet", "of events");
	vector_for_each(stream, &ctf->graph.streams) {
		AUTO_FREE char *cause = (*stream)->complaint ? ctf_complaint_summary((*stream)->complaint) : NULL;

		if (cause)
			diagnostics_gap(&source->diagnostics,
					"a stream beside %s is damaged after %s of its events, "
					"and its rest is missing: %s",
					(*stream)->folder->files.items[0].member->name,
					count_text((*stream)->event_count).text, cause);
	}
	return NULL;
}

static struct error *begin_pass(struct ctf *ctf, struct members *members)
{
	intern_table_free(&ctf->classes);
	ctf->class_schemas.count = 0;
	for (ctf_graph_close(&ctf->graph); !ctf_graph_open(&ctf->graph, &ctf->folders); ctf_graph_close(&ctf->graph)) {
		if (!ctf->graph.refused)
			return error_new("%s", ctf->graph.complaint);
		ctf_folders_repair(&ctf->folders, members, ctf->graph.refused, ctf->graph.complaint);
	}
	vector_for_each(folder, &ctf->folders)
		if (!folder->problem)
			return NULL;
	return error_new("%s: %s", ctf->folders.items[0].files.items[0].member->name, ctf->folders.items[0].problem);
}

struct error *ctf_open(struct members *members, struct source *source, struct ctf **out)
{
	struct ctf *ctf = NEW(struct ctf);
	struct error *error = ctf_folders_find(members, &ctf->folders);

	ctf->source = source;
	if (!error && ctf->folders.count)
		error = begin_pass(ctf, members) ?: survey(ctf) ?: begin_pass(ctf, members);
	if (error || !ctf->folders.count)
		ctf_free(TAKE(ctf));
	*out = ctf;
	return error;
}

struct error *ctf_run_until(struct ctf *ctf, int64_t time_ns, struct stage *sink)
{
	struct source *source = ctf->source;

	for (const bt_message *message; (message = ctf_graph_peek(&ctf->graph)); ctf_graph_advance(&ctf->graph)) {
		if (bt_message_get_type(message) != BT_MESSAGE_TYPE_EVENT)
			continue;
		const bt_event *given = bt_message_event_borrow_event_const(message);
		struct event event = {.count = 1};

		event.time_ns =
			read_time(ctf, message, &event.time_ns) ? event.time_ns - source->trace.clock_origin_ns : 0;
		if (event.time_ns >= time_ns)
			break;
		event.schema = find_schema(ctf, given);
		/* It has no stack, and a profile is to tell its events apart. */
		struct frame frame = {
			.name = pool_add_string(&source->pool, source->trace.schemas.items[event.schema].name)};

		event.raw_stack.frames = (struct bytes){(const uint8_t *)&frame, sizeof(frame)};
		ctf_values_read(given, &ctf->values, &event);
		TRY(stage_add(sink, &event));
	}
	return NULL;
}

void ctf_free(struct ctf *ctf)
{
	if (!ctf)
		return;
	ctf_graph_close(&ctf->graph);
	ctf_folders_free(&ctf->folders);
	intern_table_free(&ctf->keys);
	vector_free(&ctf->key_schemas);
	intern_table_free(&ctf->classes);
	vector_free(&ctf->class_schemas);
	value_list_free(&ctf->values);
	free(ctf);
}
