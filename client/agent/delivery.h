/* Sends parts, one in each request. A server may keep some series of a request and fail the others without saying
 * which, so only then does its answer tell what is to be sent again.
 *
 * The parts of a series go in order. A series that has failed waits for its retry, and the others go on meanwhile. */
#pragma once

#include "client/agent/sender.h"

struct push_counts {
	uint64_t profiles, records, bytes; /* that the server took */
	uint64_t refused_profiles, refused_records;
	uint64_t uncertain_records; /* in requests of which the server rejected some profiles, without saying which */
	uint64_t expired_profiles, expired_records; /* that grew too old while they waited */
	uint64_t retries;
};

/* A wait that grows with each failure in a row. */
struct back_off {
	uint64_t delay_ns, until_ns;
};

struct delivery {
	const struct push_settings *settings;
	struct sender *sender;
	struct parts parts;
	VECTOR(uint64_t) failed_series; /* in the order in which they are tried again */
	struct back_off retry;		/* holds back those series */
	/* Holds back all: after a series' first failure, since the others may fail too, and as Retry-After asks. */
	struct back_off pause;
	bool was_told_to_wait; /* the last failure was a busy server's answer, which may concern that series alone */
	char *last_warning;    /* of the server's, or NULL */
	struct push_counts counts;
};

static inline bool delivery_is_done(const struct delivery *delivery)
{
	return !parts_first_waiting(&delivery->parts);
}

/* These two are for a delivery that is not done. */
uint64_t delivery_wait_ns(const struct delivery *delivery);
/* The source gives the parts their labels. A refusal is only reported once it is counted. */
struct answer delivery_send_next(struct delivery *delivery, const char *source);
/* Gives up the windows that ended before this time, and returns their length. */
uint64_t delivery_expire(struct delivery *delivery, int64_t unix_ns);
void delivery_free(struct delivery *delivery);

/* Notes a failure, and returns how long to wait. */
uint64_t back_off_fail(struct back_off *back_off);
