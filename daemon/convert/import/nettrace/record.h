/* An event whose ids have been looked up. The file may give those another meaning before the event's turn comes. */
#pragma once

#include "convert/import/nettrace/threads.h"

struct nettrace_record {
	uint64_t ticks;
	struct bytes payload, labels;
	const uint8_t *activity, *related_activity; /* GUIDs, or NULL */
	struct nettrace_task task;
	int32_t cpu;
	uint32_t kind, stack;
};

typedef VECTOR(struct nettrace_record) nettrace_records;
