/* The daemon's sessions and their states. All runs on the loop; what blocks is handed to tasks. */
#pragma once

#include "capture/capture.h"
#include "service/server.h"
#include "service/start_options.h"
#include "service/state_folder.h"

enum { RUNNING_SESSIONS_MAX = 32 };

enum session_phase { PHASE_STARTING, PHASE_RUNNING, PHASE_STOPPING, PHASE_STORED };

struct session {
	struct sessions *sessions;
	char *name;
	uint32_t owner_uid;
	enum session_phase phase;
	json_t *manifest;
	int folder; /* open while there is a capture */
	struct capture *capture;
	struct start_options options;
	uint64_t client_id; /* of the client that it ends with, or 0 */
	bool should_stop;
	uv_timer_t *deadline, *delay;
	VECTOR(struct call *) waiting; /* for the start or stop under way */
	unsigned syncs, holds;
	char *hidden_name; /* once it is removed */
};

struct sessions {
	uv_loop_t *loop;
	struct state_folder state;
	VECTOR(struct session *) list; /* oldest first */
	/* Sessions that capture, and tasks that use the state folder. */
	unsigned busy_count;
	void (*on_idle)(void *context); /* set while shutting down */
	void *context;
};

struct error *sessions_load(struct sessions *sessions);
/* Takes a name, "last", or NULL for the caller's one running session. */
struct error *sessions_find(const struct sessions *sessions, const char *name, uint32_t uid, struct session **out);
/* Consumes the options. It replies to the call, unless it gives an error. */
struct error *sessions_start(struct sessions *sessions, struct start_options *options, struct call *call);
void sessions_stop_with_client(struct sessions *sessions, uint64_t client_id);
/* Stops all, and calls back when the state folder is no longer in use. */
void sessions_shut_down(struct sessions *sessions, void (*on_idle)(void *context), void *context);
void sessions_free(struct sessions *sessions);

json_t *session_describe(const struct session *session);
/* Replies to the call, which may be NULL, with the description once all is on disk. */
void session_stop(struct session *session, struct call *call);
struct error *session_require_running(const struct session *session);
/* For a running session. Either ends a --delay. */
void session_set_paused(struct session *session, bool is_paused);
struct error *session_mark(struct session *session, const char *name);
/* It replies to the call, unless it gives an error. */
struct error *session_remove(struct session *session, struct call *call);
/* Calls back when the session's folder has all that has happened so far. The session must be held. */
void session_sync(struct session *session, void (*done)(void *context), void *context);
/* A session that is held keeps its files, even if it is removed meanwhile. */
void session_hold(struct session *session);
void session_release(struct session *session);
struct error *session_open_folder(const struct session *session, int *out);
