#include "convert/import/archive/ctf_graph.h"

#include "convert/import/archive/ctf.h"

static const bt_plugin_set *plugins;
static const bt_component_class_source *source_class;
static const bt_component_class_filter *merger_class;

void ctf_load_plugins(void)
{
	if (bt_plugin_find_all(BT_FALSE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugins) !=
	    BT_PLUGIN_FIND_ALL_STATUS_OK) {
		bt_current_thread_clear_error();
		return;
	}
	for (uint64_t index = 0; index < bt_plugin_set_get_plugin_count(plugins); index++) {
		const bt_plugin *plugin = bt_plugin_set_borrow_plugin_by_index_const(plugins, index);

		if (!strcmp(bt_plugin_get_name(plugin), "ctf"))
			source_class = bt_plugin_borrow_source_component_class_by_name_const(plugin, "fs");
		if (!strcmp(bt_plugin_get_name(plugin), "utils"))
			merger_class = bt_plugin_borrow_filter_component_class_by_name_const(plugin, "muxer");
	}
}

/* The first cause is the deepest. */
static bool fail(struct ctf_graph *graph)
{
	const bt_error *error = bt_current_thread_take_error();

	graph->has_ended = true;
	graph->complaint = string_copy(error && bt_error_get_cause_count(error)
					       ? bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0))
					       : "libbabeltrace2 gives no reason");
	if (error)
		bt_error_release(error);
	return false;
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

static bool add_source(struct ctf_graph *graph, const bt_component_filter *merger, const char *name,
		       const bt_value *parameters)
{
	const bt_component_source *source;

	if (bt_graph_add_source_component(graph->graph, source_class, name, parameters, BT_LOGGING_LEVEL_NONE, &source))
		return fail(graph);
	for (uint64_t port = 0; port < bt_component_source_get_output_port_count(source); port++)
		if (bt_graph_connect_ports(graph->graph,
					   bt_component_source_borrow_output_port_by_index_const(source, port),
					   bt_component_filter_borrow_input_port_by_index_const(
						   merger, bt_component_filter_get_input_port_count(merger) - 1),
					   NULL))
			return fail(graph);
	return true;
}

static bool add_sources(struct ctf_graph *graph, const bt_component_filter *merger, const ctf_folders *folders)
{
	CLEANUP(intern_table_free) struct intern_table names = {0};
	AUTO_VECTOR VECTOR(bt_value *) groups = {0};
	bool has_worked = true;

	vector_for_each(folder, folders) {
		AUTO_FREE char *name = find_group(folder->path);
		bt_value **group = vector_slot(&groups, intern(&names, name, strlen(name))), *inputs;

		if (!*group)
			bt_value_map_insert_empty_array_entry(*group = bt_value_map_create(), "inputs", &inputs);
		bt_value_array_append_string_element(bt_value_map_borrow_entry_value(*group, "inputs"), folder->path);
	}
	for (size_t index = 0; index < groups.count; index++) {
		has_worked = has_worked && add_source(graph, merger, intern_key(&names, index), groups.items[index]);
		bt_value_put_ref(groups.items[index]);
	}
	return has_worked;
}

static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *iterator, void *context)
{
	struct ctf_graph *graph = context;
	bt_message_array_const messages;
	uint64_t count;
	bt_message_iterator_next_status status = bt_message_iterator_next(iterator, &messages, &count);

	for (uint64_t index = 0; status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK && index < count; index++)
		vector_push(&graph->messages, messages[index]);
	/* The library gives the two lists of results the same numbers. */
	return (bt_graph_simple_sink_component_consume_func_status)status;
}

bool ctf_graph_open(struct ctf_graph *graph, const ctf_folders *folders)
{
	const bt_component_filter *merger;
	const bt_component_sink *sink;

	if (!source_class || !merger_class) {
		graph->complaint = string_copy("the plugins of libbabeltrace2 are not installed");
		return false;
	}
	graph->graph = bt_graph_create(0);
	if (!graph->graph ||
	    bt_graph_add_filter_component(graph->graph, merger_class, "merger", NULL, BT_LOGGING_LEVEL_NONE, &merger) ||
	    bt_graph_add_simple_sink_component(graph->graph, "sink", NULL, consume, NULL, graph, &sink) ||
	    bt_graph_connect_ports(graph->graph, bt_component_filter_borrow_output_port_by_index_const(merger, 0),
				   bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL))
		return fail(graph);
	return add_sources(graph, merger, folders);
}

const bt_message *ctf_graph_peek(struct ctf_graph *graph)
{
	while (graph->given_count == graph->messages.count && !graph->has_ended) {
		graph->given_count = graph->messages.count = 0;
		bt_graph_run_once_status status = bt_graph_run_once(graph->graph);

		graph->has_ended = status == BT_GRAPH_RUN_ONCE_STATUS_END;
		if (status < 0)
			fail(graph);
	}
	return graph->given_count < graph->messages.count ? graph->messages.items[graph->given_count] : NULL;
}

void ctf_graph_advance(struct ctf_graph *graph)
{
	bt_message_put_ref(graph->messages.items[graph->given_count++]);
}

void ctf_graph_close(struct ctf_graph *graph)
{
	while (graph->given_count < graph->messages.count)
		ctf_graph_advance(graph);
	vector_free(&graph->messages);
	bt_graph_put_ref(graph->graph);
	free(graph->complaint);
	*graph = (struct ctf_graph){0};
}
