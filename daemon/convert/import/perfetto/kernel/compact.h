/* Compact scheduler data: a CPU's switches and wake-ups as columns, without what the switch before them tells. */
#pragma once

#include "base/intern.h"
#include "convert/import/perfetto/wire.h"

enum { COMPACT_COLUMNS = 13 };

struct running {
	bool is_known;
	uint64_t tid, priority;
	uint8_t name_size, name[64];
};

/* All zeroes is an empty one. */
struct compact {
	MAP(struct running) running; /* by CPU. After a gap, it is not known what runs there */
	number_vector columns[COMPACT_COLUMNS];
	VECTOR(struct bytes) names;
	byte_vector message;
};

typedef void compact_receiver(void *context, uint64_t time, int32_t tid, uint32_t kind, struct bytes message,
			      uint64_t flags);

/* Gives each as the message that it stands for. Returns how many could not be read. */
uint64_t compact_read(struct compact *compact, int32_t cpu, struct bytes data, compact_receiver *receive,
		      void *context);
uint64_t compact_first_time(struct bytes data);
void compact_free(struct compact *compact);
