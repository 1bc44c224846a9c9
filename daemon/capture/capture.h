/* One running capture: its events in the kernel, and the thread that drains them into the spool. Starting, syncing,
 * stopping and freeing block, and belong off the daemon's loop. */
#pragma once

#include "base/json.h"
#include "capture/request.h"

struct capture;

/* Returns once events flow. Even after an error there is a capture to free. The folders must outlast capture_stop(). */
struct error *capture_start(const struct capture_request *request, int session_folder, int store_folder,
			    struct capture **out);
int64_t capture_start_unix_ns(const struct capture *capture);
/* Returns when all that has happened so far is in the session's folder. */
void capture_sync(struct capture *capture);
/* These two return once in force, and at once. They are for a capture that is not being stopped. */
void capture_set_paused(struct capture *capture, bool is_paused);
struct error *capture_mark(struct capture *capture, const char *name);
/* Returns when all is on disk. */
struct error *capture_stop(struct capture *capture);
/* Sets the counts, the size and the duration. */
void capture_describe(struct capture *capture, json_t *description);
/* Detaches from the kernel, which can take seconds. */
void capture_free(struct capture *capture);
