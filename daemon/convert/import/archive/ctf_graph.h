/* The messages of several CTF traces in order of time. libbabeltrace2 decodes each stream, but they are merged here:
 * its own merger ends them all where one is damaged. */
#pragma once

#include "convert/import/archive/ctf_folders.h"

#include <babeltrace2/babeltrace.h>

struct ctf_stream {
	const struct ctf_folder *folder;
	bt_message_iterator *iterator; /* NULL once it has ended */
	VECTOR(const bt_message *) messages;
	size_t given_count;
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

/* Says whether it could. It leaves out the folders that have a problem. */
bool ctf_graph_open(struct ctf_graph *graph, const ctf_folders *folders);
/* The next message, until ctf_graph_advance(); or NULL. */
const bt_message *ctf_graph_peek(struct ctf_graph *graph);
void ctf_graph_advance(struct ctf_graph *graph);
void ctf_graph_close(struct ctf_graph *graph);
