/* One request to the destination, and what its answer means. */
#pragma once

#include "client/agent/destination.h"
#include "client/agent/push_settings.h"

struct answer {
	enum verdict verdict;
	struct error *error;	 /* for the caller to free; if it was taken, a warning or NULL */
	long status;		 /* 0 where no answer came */
	uint64_t retry_after_ns; /* as the server asks, or 0 */
	uint64_t rejected_count; /* as in the judgement */
};

/* Keeps its connection between requests. */
struct sender;

struct sender *sender_new(const struct push_settings *settings);
struct answer sender_post(struct sender *sender, struct bytes body);
void sender_free(struct sender *sender);
