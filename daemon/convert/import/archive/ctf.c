#include "convert/import/archive/ctf.h"

#include "convert/import/archive/ctf_folders.h"
#include "convert/import/archive/ctf_values.h"
#include "convert/source/recording.h"

/* The messages of several CTF traces in order of time. libbabeltrace2 decodes each stream, but they are merged here:
 * its own merger ends them all where one is damaged. */

struct ctf_stream {
	const struct ctf_folder *folder;
	bt_message_iterator *iterator; /* NULL once it has ended */
	VECTOR(const bt_message *) messages;
	size_t passed_count;
	int64_t next_ns;
	uint64_t event_count;
	char *complaint; /* why it has ended early, or NULL */
};

/* All zeroes is a closed one. */
struct ctf_graph {
	bt_graph *graph;
	VECTOR(struct ctf_stream *) streams;
	struct ctf_stream *next;
	/* When it could not be opened. */
	char *complaint;
	struct ctf_folder *refused;
};

static const bt_plugin *plugin;
static const bt_component_class_source *source_class;
static void (*on_need_of_plugins)(void);

void ctf_do_without_plugins(void (*on_need)(void))
{
	on_need_of_plugins = on_need;
}

void ctf_load_plugins(void)
{
	if (bt_plugin_find("ctf", BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin) == BT_PLUGIN_FIND_STATUS_OK)
		source_class = bt_plugin_borrow_source_component_class_by_name_const(plugin, "fs");
	bt_current_thread_clear_error();
}

/* A line for each cause, from the deepest on. */
static char *take_complaint(void)
{
	const bt_error *error = bt_current_thread_take_error();
	byte_vector text = {0};

	if (!error)
		return string_copy("libbabeltrace2 gives no reason");
	for (uint64_t index = 0; index < bt_error_get_cause_count(error); index++)
		text_append_format(&text, "%s\n",
				   bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, index)));
	bt_error_release(error);
	return text_terminate(&text);
}

static void put_value(bt_value **value)
{
	bt_value_put_ref(*value);
}

/* The parts of one trace, such as rotations and snapshots, belong to one component, which drops what they repeat. */
static char *find_group(const char *path)
{
	CLEANUP(put_value) bt_value *parameters = bt_value_map_create();
	const bt_value *answer = NULL;

	bt_value_map_insert_string_entry(parameters, "type", "directory");
	bt_value_map_insert_string_entry(parameters, "input", path);
	bt_query_executor *query =
		bt_query_executor_create(bt_component_class_source_as_component_class_const(source_class),
					 "babeltrace.support-info", parameters);

	if (bt_query_executor_query(query, &answer) != BT_QUERY_EXECUTOR_QUERY_STATUS_OK)
		bt_current_thread_clear_error();
	const bt_value *group =
		answer && bt_value_is_map(answer) ? bt_value_map_borrow_entry_value_const(answer, "group") : NULL;
	char *name = string_copy(group && bt_value_is_string(group) ? bt_value_string_get(group) : path);

	bt_value_put_ref(answer);
	bt_query_executor_put_ref(query);
	return name;
}

/* Each stream's sink is there only to get its iterator. */
static bt_graph_simple_sink_component_initialize_func_status keep_iterator(bt_message_iterator *iterator, void *stream)
{
	((struct ctf_stream *)stream)->iterator = iterator;
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_INITIALIZE_FUNC_STATUS_OK;
}

static bt_graph_simple_sink_component_consume_func_status consume_nothing(bt_message_iterator *iterator, void *stream)
{
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_AGAIN;
}

static bool add_source(struct ctf_graph *graph, struct ctf_folder *first, const char *name, const bt_value *parameters)
{
	const bt_component_source *source;
	const bt_component_sink *sink;

	graph->refused = first;
	if (bt_graph_add_source_component(graph->graph, source_class, name, parameters, BT_LOGGING_LEVEL_NONE, &source))
		return false;
	for (uint64_t port = 0; port < bt_component_source_get_output_port_count(source); port++) {
		AUTO_FREE char *sink_name = string_format("sink %zu", graph->streams.count);
		struct ctf_stream *stream = NEW(struct ctf_stream);

		stream->folder = first;
		vector_push(&graph->streams, stream);
		if (bt_graph_add_simple_sink_component(graph->graph, sink_name, keep_iterator, consume_nothing, NULL,
						       stream, &sink) ||
		    bt_graph_connect_ports(graph->graph,
					   bt_component_source_borrow_output_port_by_index_const(source, port),
					   bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL))
			return false;
	}
	return true;
}

static bool add_sources(struct ctf_graph *graph, const ctf_folders *folders)
{
	CLEANUP(intern_table_free) struct intern_table names = {0};
	AUTO_VECTOR VECTOR(struct group {
		struct ctf_folder *first;
		bt_value *parameters;
	}) groups = {0};
	bool has_worked = true;

	vector_for_each(folder, folders) {
		if (folder->problem)
			continue;
		AUTO_FREE char *name = find_group(folder->path);
		struct group *group = vector_slot(&groups, intern(&names, name, strlen(name)));
		bt_value *inputs;

		if (!group->first) {
			*group = (struct group){folder, bt_value_map_create()};
			bt_value_map_insert_empty_array_entry(group->parameters, "inputs", &inputs);
		}
		bt_value_array_append_string_element(bt_value_map_borrow_entry_value(group->parameters, "inputs"),
						     folder->path);
	}
	for (size_t index = 0; index < groups.count; index++) {
		has_worked = has_worked && add_source(graph, groups.items[index].first, intern_key(&names, index),
						      groups.items[index].parameters);
		bt_value_put_ref(groups.items[index].parameters);
	}
	return has_worked;
}

/* Only events need an order. */
static int64_t time_of(const bt_message *message)
{
	int64_t time_ns = INT64_MIN;

	if (bt_message_get_type(message) == BT_MESSAGE_TYPE_EVENT &&
	    bt_message_event_borrow_stream_class_default_clock_class_const(message) &&
	    bt_clock_snapshot_get_ns_from_origin(bt_message_event_borrow_default_clock_snapshot_const(message),
						 &time_ns))
		bt_current_thread_clear_error();
	return time_ns;
}

static void look_ahead(struct ctf_stream *stream)
{
	while (stream->iterator && stream->passed_count == stream->messages.count) {
		bt_message_array_const messages;
		uint64_t count;
		bt_message_iterator_next_status status = bt_message_iterator_next(stream->iterator, &messages, &count);

		stream->passed_count = stream->messages.count = 0;
		for (uint64_t index = 0; status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK && index < count; index++)
			vector_push(&stream->messages, messages[index]);
		if (status < 0)
			stream->complaint = take_complaint();
		if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
			stream->iterator = NULL;
	}
	if (stream->iterator)
		stream->next_ns = time_of(stream->messages.items[stream->passed_count]);
}

/* Says whether it could. It leaves out the folders that have a problem. */
static bool ctf_graph_open(struct ctf_graph *graph, const ctf_folders *folders)
{
	if (!source_class) {
		graph->complaint = string_copy("the plugins of libbabeltrace2 are not installed");
		return false;
	}
	graph->graph = bt_graph_create(0);
	if (!graph->graph || !add_sources(graph, folders) ||
	    (graph->streams.count && bt_graph_run_once(graph->graph) < 0)) {
		graph->complaint = take_complaint();
		return false;
	}
	vector_for_each(stream, &graph->streams)
		look_ahead(*stream);
	return true;
}

/* The next message, until ctf_graph_advance(); or NULL. */
static const bt_message *ctf_graph_peek(struct ctf_graph *graph)
{
	if (!graph->next)
		vector_for_each(stream, &graph->streams)
			if ((*stream)->iterator && (!graph->next || (*stream)->next_ns < graph->next->next_ns))
				graph->next = *stream;
	return graph->next ? graph->next->messages.items[graph->next->passed_count] : NULL;
}

static void ctf_graph_advance(struct ctf_graph *graph)
{
	struct ctf_stream *stream = TAKE(graph->next);
	const bt_message *message = stream->messages.items[stream->passed_count++];

	stream->event_count += bt_message_get_type(message) == BT_MESSAGE_TYPE_EVENT;
	bt_message_put_ref(message);
	look_ahead(stream);
}

static void ctf_graph_close(struct ctf_graph *graph)
{
	vector_for_each(stream, &graph->streams) {
		for (size_t index = (*stream)->passed_count; index < (*stream)->messages.count; index++)
			bt_message_put_ref((*stream)->messages.items[index]);
		vector_free(&(*stream)->messages);
		free((*stream)->complaint);
		free(*stream);
	}
	vector_free(&graph->streams);
	bt_graph_put_ref(graph->graph);
	free(graph->complaint);
	*graph = (struct ctf_graph){0};
}

struct ctf {
	struct source *source;
	ctf_folders folders;
	struct ctf_graph graph;
	/* Events are placed by the first clock's own readings, which for LTTng are those of perf's -k mono. */
	bool has_clock;
	int64_t clock_offset_ns;
	MAP(uint32_t) key_schemas;   /* by an event's name, and its fields' names and kinds */
	MAP(uint32_t) class_schemas; /* by the address of one of the open graph's classes of event */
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
	uint32_t id = intern(&ctf->key_schemas.keys, key.items, key.count);

	if (id == ctf->key_schemas.count) {
		vector_push(&ctf->key_schemas, recording_add_schema(&ctf->source->trace, name));
		ctf_values_describe(event, source_schema(&ctf->source->trace, ctf->key_schemas.items[id]));
	}
	return ctf->key_schemas.items[id];
}

static uint32_t find_schema(struct ctf *ctf, const bt_event *event)
{
	const bt_event_class *class = bt_event_borrow_class_const(event);
	uint32_t id = intern(&ctf->class_schemas.keys, &class, sizeof(class));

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
		source_schema(&source->trace, schema)->record_count++;

		if (read_time(ctf, message, &time_ns))
			recording_note_time(source, time_ns);
	}
	ctf_folders_add_gaps(&ctf->folders, &source->diagnostics);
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
	map_free(&ctf->class_schemas);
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
	vector_for_each(member, &members->list)
		if (on_need_of_plugins && member_is_ctf_metadata(member))
			on_need_of_plugins();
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
		const bt_event *decoded = bt_message_event_borrow_event_const(message);
		struct event event = {.count = 1};

		event.time_ns =
			read_time(ctf, message, &event.time_ns) ? event.time_ns - source->trace.clock_origin_ns : 0;
		if (event.time_ns >= time_ns)
			break;
		event.schema = find_schema(ctf, decoded);
		/* It has no stack, and a profile is to tell its events apart. */
		struct frame frame = {
			.name = pool_add_string(&source->pool, source_schema(&source->trace, event.schema)->name)};

		event.raw_stack.frames = bytes_of_object(&frame);
		ctf_values_read(decoded, &ctf->values, &event);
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
	map_free(&ctf->key_schemas);
	map_free(&ctf->class_schemas);
	value_list_free(&ctf->values);
	free(ctf);
}
