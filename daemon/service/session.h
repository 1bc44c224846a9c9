/* One session, and its way from start to removal. All runs on the loop; what blocks is handed to tasks. */
#pragma once

#include "capture/capture.h"
#include "service/server.h"
#include "service/start_options.h"

#include <pthread.h>

/* A session that is starting has no folder under its name yet. One that is resuming is stored, and about to go on. */
enum session_phase { PHASE_STARTING, PHASE_RESUMING, PHASE_RUNNING, PHASE_STOPPING, PHASE_STORED };

struct session {
	struct sessions *sessions;
	char *name;
	uint32_t owner_uid;
	enum session_phase phase;
	/* While there is a capture, without that one's counts, and less those of the segments that were dropped. */
	json_t *manifest;
	int folder; /* open while there is a capture */
	struct capture *capture;
	struct start_options options;
	uint64_t client_id; /* of the client that it ends with, or 0 */
	bool should_stop;
	uv_timer_t *deadline, *delay;
	VECTOR(struct call *) waiting; /* for the start or stop under way */
	unsigned syncs, holds;
	char *hidden_name;    /* once it is removed */
	struct call *removal; /* waits only for a measurement */

	struct session_size size;
	bool awaits_room, needs_sweep;
	int64_t saved_lost;
	size_t saved_outage_count;
	uint64_t quiet_until_ms; /* of its giving way, which goes on for as long as the spool is full */
	bool is_being_measured, is_being_trimmed, was_stored; /* as of the measurement under way */

	pthread_mutex_t manifest_lock; /* guards the file, and the member below */
	bool has_final_manifest;
};

/* Lists it, as the newest. */
struct session *session_new(struct sessions *sessions, const char *name, uint32_t owner_uid, enum session_phase phase);
void session_free(struct session *session);
/* Starts a new session, or goes on with a stored one that has no capture left. It consumes the options, and replies to
 * the call, which may be NULL. */
void session_start(struct session *session, struct start_options *options, struct call *call);
json_t *session_describe(const struct session *session);
/* Replies to the call, which may be NULL, with the description once all is on disk. */
void session_stop(struct session *session, struct call *call);
struct error *session_require_running(const struct session *session);
/* For a running session. Either ends a --delay. */
void session_set_paused(struct session *session, bool is_paused);
struct error *session_mark(struct session *session, const char *name);
/* Calls back when the session's folder has all that has happened so far. The session must be held. */
void session_sync(struct session *session, void (*done)(void *context), void *context);

/* Has the manifest of a running session tell of records that could not be written, in case the power fails. */
void session_save_losses(struct session *session);
/* Does so only if an outage has begun since. */
void session_save_new_outage(struct session *session);

/* It replies to the call, which may be NULL, unless it gives an error. */
struct error *session_remove(struct session *session, struct call *call);
/* A session that is held keeps its files, even if it is removed meanwhile. */
void session_hold(struct session *session);
void session_release(struct session *session);
struct error *session_open_folder(const struct session *session, int *out);
/* Around a measurement. Only if the result has the session as its context does it need the second. */
struct room_session session_begin_tending(struct session *session);
void session_end_tending(struct session *session, struct room_session *result);

static inline bool session_is_configured(const struct session *session)
{
	return json_get_boolean(session->manifest, "configured");
}

static inline bool session_has_quota(const struct session *session)
{
	return json_get_boolean(session->manifest, "restricted");
}

static inline bool session_is_rolling(const struct session *session)
{
	return session->options.roll.size || session->options.roll.age_ns;
}
