/* The disk budget. It measures the spool, and keeps it within its limits by dropping the oldest segments of rolling
 * sessions. It blocks, so it runs in a task, on a copy of what it needs to know of each session. */
#pragma once

#include "service/state_folder.h"
#include "spool/allowance.h"

enum { FREE_MIN_AUTO = -1 };

struct budget_limits {
	int64_t spool_size, free_min, user_quota;
};

/* 0 is no limit. */
struct roll_limits {
	uint64_t size, age_ns;
	uint64_t segment_size; /* that much stays free for the segment that is being written */
};

/* What one measurement hands on to the next. */
struct session_usage {
	int64_t size;	  /* on the disk, without its stored files */
	bool needs_sweep; /* it may have stored files that no segment lists */
};

struct budget_session {
	char *name;
	bool is_rolling;
	struct roll_limits limits;
	int64_t now_ns; /* in the session's time */
	bool has_quota;
	uint32_t owner_uid;
	struct session_usage usage;
	bool is_final; /* its usage can no longer change */
	void *context; /* the caller's */

	int64_t segments_size, newest_size;
	int64_t files_size; /* of the stored files that no earlier session of its owner has, if there is a quota */
	json_t *dropped;    /* their counts, or NULL */
	json_t *expired;    /* all that has rolled off by now, if segments were dropped and the oldest one says */
	int64_t oldest_ns;
	bool cannot_drop;
	const char *evicted_for; /* the limit, other than its own, for which it dropped some */
	bool must_evict_readers; /* they keep on the disk what it would drop, and there is no space left */
};

struct budget {
	const struct state_folder *state;
	struct budget_limits limits;
	VECTOR(struct budget_session) sessions;

	int64_t used, left;
	bool is_short_of_disk; /* min-free leaves less than max-spool-size does */
};

void budget_enforce(struct budget *budget);
struct allowance_terms budget_terms(const struct budget *budget);
struct allowance_terms budget_terms_for(const struct budget *budget, uint32_t uid);
/* Keeps one session within its own limits. */
void budget_trim(const struct state_folder *state, struct budget_session *session);
/* Moves what was dropped to a description's expired counts, and frees it. */
void budget_account(struct budget_session *session, json_t *description);
