/* Turns an event's stack, as it was captured, into the id of a named stack. It unwinds a copy into addresses, and names
 * each distinct list of frames only once. */
#pragma once

#include "convert/resolve/doubtful_mappings.h"
#include "convert/resolve/hotspot/names.h"
#include "convert/resolve/kernel.h"
#include "convert/resolve/python/python_stacks.h"
#include "convert/resolve/runtime/named_frames.h"
#include "convert/resolve/unwind/recent_stacks.h"

enum { REPEATED_STACKS = 1 << 14 };

/* What a stack with this fingerprint came to, while addresses meant what they did in these generations. */
struct repeated_stack {
	struct fingerprint fingerprint;
	uint64_t process_generation, kernel_generation;
	uint32_t schema;
	uint32_t known; /* an index of `known` */
};

/* The owner sets the first two members, and starts the next two. */
struct stacks {
	struct processes *processes;
	struct process *process; /* the current event's */
	struct kernel kernel;
	struct sites sites;
	int64_t time_ns;
	address_vector key;
	MAP(struct known_stack) known;
	struct repeated_stack *repeated; /* REPEATED_STACKS of them, by fingerprint; or NULL */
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
