/* Decides when the spool is measured and trimmed, and tells the writers how much they may add until the next time. */
#pragma once

#include "service/room.h"
#include "spool/allowance.h"

#include <uv.h>

struct session;

struct retention_waiter {
	void (*done)(void *context);
	void *context;
};

typedef VECTOR(struct retention_waiter) retention_waiters;

struct retention {
	struct sessions *sessions;
	struct room_limits limits;
	uint64_t keep_finished_ns; /* 0 is for ever */
	int64_t used;		   /* of the whole spool, when it was last measured */
	struct allowance spool;
	VECTOR(struct quota *) quotas;

	uv_timer_t timer;
	uint64_t save_ms; /* when running sessions are next written through to the disk */
	bool is_open, is_measuring, is_wanted_again, is_saving;
	retention_waiters waiters;
};

void retention_open(struct retention *retention, struct sessions *sessions);
/* Measures soon. Calls back, unless `done` is NULL, when a measurement that began after this call is in force. */
void retention_refresh(struct retention *retention, void (*done)(void *context), void *context);
/* After a change to the ages that it has to watch. */
void retention_reschedule(struct retention *retention);
/* What a session draws on. It lasts as long as the retention. */
struct allowance *retention_allowance(struct retention *retention, const struct session *session);
/* No measurement begins by itself after this. */
void retention_close(struct retention *retention);
void retention_free(struct retention *retention);
