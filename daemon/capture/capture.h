/* A capture is the running part of a session: its events in the kernel, and the drain thread that empties their rings
 * into the spool. Starting, syncing, stopping and freeing all block, so they belong off the daemon's loop. */
#pragma once

#include "base/json.h"
#include "capture/request.h"
#include "spool/writer.h"

struct capture;

/* Where a capture goes. All that it refers to must outlast capture_stop(). */
struct capture_home {
	const char *session_name;
	struct spool_destination destination; /* with segment 0 in its position for a session that starts now */
	/* This is called on the drain thread when a segment has ended, when a write has failed for lack of space, and
	 * when the trigger has fired. */
	void (*notify)(void *context);
	void *context;
};

/* Finds what capture_start() would refuse in the events, the filter and the trigger, and attaches nothing. */
struct error *capture_check(const struct capture_request *request);
/* Returns once events flow. Even after an error there is a capture to free. The request must outlast capture_stop(). */
struct error *capture_start(const struct capture_request *request, const struct capture_home *home,
			    struct capture **out);
int64_t capture_start_unix_ns(const struct capture *capture);
/* Returns when all that has happened so far is in the session's folder, if asked with notes of the waits that have not
 * ended. */
void capture_sync(struct capture *capture, bool with_open_waits);
/* These two return once in force, and at once. They are for a capture that is not being stopped. */
void capture_set_paused(struct capture *capture, bool is_paused);
struct error *capture_mark(struct capture *capture, const char *name);
/* Says, once, that the trigger has fired. */
bool capture_take_trigger(struct capture *capture);
/* Returns when all is on disk. */
struct error *capture_stop(struct capture *capture);
/* Adds its counts and its size to those of the description, and sets the duration. */
void capture_describe(struct capture *capture, json_t *description);
/* Detaches from the kernel, which can take seconds. */
void capture_free(struct capture *capture);
