/* The service's periodic work. It removes finished sessions that have aged, has the quotas refreshed while any session
 * runs, and writes running sessions through to the disk. */
#pragma once

#include "service/sessions.h"

struct retention {
	struct sessions *sessions;
	uint64_t keep_finished_ns; /* 0 is for ever */
	uv_timer_t timer;
	uint64_t save_ms;  /* when running sessions are next written through */
	int_vector saving; /* the folders of those that a task is writing through */
};

void retention_open(struct retention *retention, struct sessions *sessions);
/* Call it after a change to the ages that it has to watch. */
void retention_reschedule(struct retention *retention);
void retention_close(struct retention *retention);
