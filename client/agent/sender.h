/* One request to Pyroscope, and what its answer means. */
#pragma once

#include "client/agent/push_settings.h"

enum verdict {
	VERDICT_TAKEN,
	VERDICT_LATER,	  /* the server is busy or away */
	VERDICT_MISTAKEN, /* the address, the credentials or the certificate are wrong, and the profile is not */
	VERDICT_REFUSED,  /* for good */
};

struct answer {
	enum verdict verdict;
	struct error *error;	 /* unless it was taken; for the caller to free */
	uint64_t retry_after_ns; /* as the server asks, or 0 */
};

/* Keeps its connection between requests. */
struct sender;

struct sender *sender_new(const struct push_settings *settings);
struct answer sender_post(struct sender *sender, struct bytes body);
void sender_free(struct sender *sender);
