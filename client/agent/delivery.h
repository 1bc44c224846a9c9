/* Sends parts, a request at a time. */
#pragma once

#include "client/agent/parts.h"
#include "client/agent/sender.h"

struct push_counts {
	uint64_t profiles, records, bytes; /* that the server took */
	uint64_t refused_profiles, refused_records;
	uint64_t retries;
};

struct delivery {
	const struct push_settings *settings;
	struct sender *sender;
	struct parts parts;
	size_t done_count;  /* of parts that were taken, or refused for good */
	size_t alone_until; /* up to this part, each goes alone, to find the one that is refused */
	uint64_t delay_ns;  /* the last wait before a retry */
	struct push_counts counts;
};

static inline bool delivery_is_done(const struct delivery *delivery)
{
	return delivery->done_count >= delivery->parts.list.count;
}

/* The source gives the parts their labels. A refusal is only reported once it is counted. */
struct answer delivery_send_next(struct delivery *delivery, const char *source);
/* How long to wait after a failure: longer with each in a row, and never less than the server asks. */
uint64_t delivery_back_off(struct delivery *delivery, uint64_t retry_after_ns);
void delivery_forget_parts(struct delivery *delivery);
void delivery_free(struct delivery *delivery);
