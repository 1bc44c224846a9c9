/* Measures the spool, and makes room in it by dropping the oldest segments of rolling sessions. All of it blocks. */
#pragma once

#include "service/state_folder.h"
#include "spool/allowance.h"

enum { FREE_MIN_AUTO = -1 };

struct room_limits {
	int64_t spool_size, free_min, user_quota;
};

/* 0 is no limit. */
struct roll_limits {
	uint64_t size, age_ns;
	uint64_t segment_size; /* that much stays free for the segment that is being written */
};

/* On the disk, without its stored files. */
struct session_size {
	int64_t own;
	bool is_final; /* the session is stored, and has been measured */
};

struct room_session {
	char *name;
	bool is_rolling;
	struct roll_limits limits;
	int64_t now_ns; /* in the session's time */
	bool has_quota;
	uint32_t owner_uid;
	struct session_size size;
	bool needs_sweep; /* it may have stored files that no segment lists */
	void *context;	  /* the caller's */

	int64_t segments_size, newest_size;
	int64_t files_size; /* of the stored files that no earlier session of its owner has, if there is a quota */
	json_t *dropped;    /* their counts, or NULL */
	json_t *expired;    /* all that has rolled off by now, if segments were dropped and the oldest one says */
	int64_t oldest_ns;
	bool cannot_drop;
	const char *gave_way_to; /* the limit, other than its own, for which it dropped some */
	bool must_lose_readers;	 /* they keep on the disk what it would drop, and there is no room left */
};

struct room {
	const struct state_folder *state;
	struct room_limits limits;
	VECTOR(struct room_session) sessions;

	int64_t used, left;
	bool is_short_of_disk; /* min-free leaves less than max-spool-size does */
};

void room_make(struct room *room);
/* These two leave `spent` to the caller. */
struct allowance_terms room_terms(const struct room *room);
struct allowance_terms room_terms_for(const struct room *room, uint32_t uid);
/* Keeps one session within its own limits. */
void room_trim(const struct state_folder *state, struct room_session *session);
/* Moves what was dropped to a description's expired counts, and frees it. */
void room_account(struct room_session *session, json_t *description);
