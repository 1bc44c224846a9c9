#include "convert/import/archive/ctf_graph.h"

#include "convert/import/archive/ctf.h"

static const bt_plugin *plugin;
static const bt_component_class_source *source_class;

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
	while (stream->iterator && stream->given_count == stream->messages.count) {
		bt_message_array_const messages;
		uint64_t count;
		bt_message_iterator_next_status status = bt_message_iterator_next(stream->iterator, &messages, &count);

		stream->given_count = stream->messages.count = 0;
		for (uint64_t index = 0; status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK && index < count; index++)
			vector_push(&stream->messages, messages[index]);
		if (status < 0)
			stream->complaint = take_complaint();
		if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
			stream->iterator = NULL;
	}
	if (stream->iterator)
		stream->next_ns = time_of(stream->messages.items[stream->given_count]);
}

bool ctf_graph_open(struct ctf_graph *graph, const ctf_folders *folders)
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

const bt_message *ctf_graph_peek(struct ctf_graph *graph)
{
	if (!graph->next)
		vector_for_each(stream, &graph->streams)
			if ((*stream)->iterator && (!graph->next || (*stream)->next_ns < graph->next->next_ns))
				graph->next = *stream;
	return graph->next ? graph->next->messages.items[graph->next->given_count] : NULL;
}

void ctf_graph_advance(struct ctf_graph *graph)
{
	struct ctf_stream *stream = TAKE(graph->next);
	const bt_message *message = stream->messages.items[stream->given_count++];

	stream->event_count += bt_message_get_type(message) == BT_MESSAGE_TYPE_EVENT;
	bt_message_put_ref(message);
	look_ahead(stream);
}

void ctf_graph_close(struct ctf_graph *graph)
{
	vector_for_each(stream, &graph->streams) {
		for (size_t index = (*stream)->given_count; index < (*stream)->messages.count; index++)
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
