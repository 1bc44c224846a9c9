/* The messages of several CTF traces in order of time, from a graph of libbabeltrace2's components. */
#pragma once

#include "convert/import/archive/ctf_folders.h"

#include <babeltrace2/babeltrace.h>

/* All zeroes is a closed one. */
struct ctf_graph {
	bt_graph *graph;
	VECTOR(const bt_message *) messages;
	size_t given_count;
	bool has_ended;
	char *complaint; /* the library's, after a failure */
};

/* Says whether it could. The graph must not move. */
bool ctf_graph_open(struct ctf_graph *graph, const ctf_folders *folders);
/* The next message, until ctf_graph_advance(). NULL at the end, which with a complaint has come early. */
const bt_message *ctf_graph_peek(struct ctf_graph *graph);
void ctf_graph_advance(struct ctf_graph *graph);
void ctf_graph_close(struct ctf_graph *graph);
