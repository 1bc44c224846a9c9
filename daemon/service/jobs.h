/* Conversions of sessions. The daemon starts a converter with the session's folder and the client's channel, and those
 * two then talk without it. */
#pragma once

#include "service/sessions.h"

enum { JOBS_MAX = 16, JOBS_PER_USER_MAX = 2 };

struct jobs {
	struct job *slots[JOBS_MAX];
};

/* It replies to the call when the converter has ended, unless it gives an error. The channel stays the call's. */
struct error *jobs_start(struct jobs *jobs, struct session *session, int channel, uint64_t cache_size,
			 struct call *call);
/* Ends the session's conversions, since what they have mapped cannot leave the disk. */
void jobs_evict(struct jobs *jobs, const struct session *session);
