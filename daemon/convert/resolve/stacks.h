/* Turns an event's stack, as it was captured, into the id of a named stack. It unwinds a copy into addresses, and names
 * each distinct list of frames only once. */
#pragma once

#include "convert/resolve/doubtful_mappings.h"
#include "convert/resolve/hotspot/names.h"
#include "convert/resolve/kernel.h"
#include "convert/resolve/python/python_stacks.h"
#include "convert/resolve/runtime/named_frames.h"
#include "convert/resolve/unwind/recent_stacks.h"

/* The owner sets the first two members, and starts the next two. */
struct stacks {
	struct processes *processes;
	struct process *process; /* the current event's */
	struct kernel kernel;
	struct sites sites;
	int64_t time_ns;
	address_vector key;
	MAP(struct known_stack) known;
	struct recent_stacks recent;
	struct named_frames named;
	struct python_stacks python;
	struct hotspot_names hotspot;
	struct doubtful_mappings doubtful;
	uint64_t doubtful_count; /* of records with frames that lost reports have left without a name */
};

/* Also gives the event its addresses and its mappings. */
uint32_t stacks_resolve(struct stacks *stacks, struct event *event);
void stacks_free(struct stacks *stacks);
