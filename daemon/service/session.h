/* A session is a named folder of segments and, while it runs, the capture that fills it. Everything here runs on the
 * loop, and hands what blocks to tasks. session.c takes a session through its phases; session_files.c measures and
 * removes its folder. */
#pragma once

#include "capture/capture.h"
#include "service/quotas.h"
#include "service/server.h"
#include "service/start_request.h"

#include <pthread.h>

/* A rolling session ends a segment at this fraction of its --max-size or --max-age. */
enum { SEGMENTS_PER_LIMIT = 8 };

/* A new session goes from STARTING to RUNNING, and a configured one that goes on from STORED through AWAITING_SPACE and
 * RESUMING. */
enum session_phase {
	PHASE_STARTING, /* it has no folder under its name yet */
	PHASE_AWAITING_SPACE,
	PHASE_RESUMING,
	PHASE_RUNNING,
	PHASE_STOPPING,
	PHASE_STORED,
};

/* A session's part in the measurement of the spool. */
enum session_measuring {
	MEASURING_IDLE,
	MEASURING_SIZE,
	MEASURING_AND_TRIMMING, /* segments may be dropped, so a stop has to wait */
	MEASURING_LAST,		/* it has been stored since before the measurement began */
	MEASURING_DONE,
};

struct session {
	struct sessions *sessions;
	char *name;
	uint32_t owner_uid;
	enum session_phase phase;
	bool is_stop_pending; /* until its start or its trimming has ended */
	/* While there is a capture, this lacks that one's counts, and is less those of the segments that were dropped.
	 */
	json_t *manifest;
	int folder; /* open while there is a capture */
	struct capture *capture;
	struct capture_request request;
	uint64_t client_id; /* of the client that it ends with, or 0 */
	uv_timer_t *deadline, *delay;
	call_vector waiting; /* for the start or stop under way */
	unsigned syncs, holds;
	char *hidden_name;    /* once it is removed */
	struct call *removal; /* is answered when its files are gone */

	enum session_measuring measuring;
	struct session_usage usage;
	int64_t saved_lost;
	size_t saved_outage_count;
	uint64_t next_warning_ms; /* about early drops, which go on for as long as the spool is full */

	pthread_mutex_t manifest_lock; /* guards the file, and the member below */
	bool has_final_manifest;
};

struct session_events {
	/* Follows anything that may have changed a session's phase. */
	void (*on_change)(void *context);
	/* The error is NULL when the session runs. */
	void (*on_start)(void *context, const char *name, const struct error *error);
	void (*on_trigger)(struct session *session);
	void (*on_evict_readers)(void *context, struct session *session);
	/* Follows sessions_shut_down(), when the state folder is no longer in use. */
	void (*on_idle)(void *context);
	void *context;
};

/* What a daemon's sessions share. sessions.h opens it and searches its list. */
struct sessions {
	uv_loop_t *loop;
	struct session_events events;
	bool is_quiet; /* it logs only what goes wrong */
	struct state_folder state;
	struct quotas quotas;
	VECTOR(struct session *) list; /* oldest first */
	string_vector reserved_names;  /* for the sessions of the configuration */
	uv_async_t attention;	       /* a drain thread has the loop look at the triggers and the spool */
	unsigned busy_count;	       /* of the tasks that use the state folder */
	bool is_shutting_down;
};

/* Ends what raising busy_count began. */
void sessions_end_busy(struct sessions *sessions);

/* Lists the session as the newest. */
struct session *session_new(struct sessions *sessions, const char *name, uint32_t owner_uid, enum session_phase phase);
void session_unlist(const struct session *session);
void session_free(struct session *session);
/* Starts a new session, or goes on with a stored one that has no capture left. It consumes the request, and replies to
 * the call, which may be NULL. */
void session_start(struct session *session, struct capture_request *request, struct call *call);
json_t *session_describe(const struct session *session);
/* Replies to the call, which may be NULL, with the description once all is on disk. */
void session_stop(struct session *session, struct call *call);
void session_check_trigger(struct session *session);
/* The session must be running. Pausing and resuming both end a --delay. */
void session_set_paused(struct session *session, bool is_paused);
/* Calls back when the session's folder has all that has happened so far. The session must be held. */
void session_sync(struct session *session, bool with_open_waits, void (*done)(void *context), void *context);

/* Has the manifest of a running session tell of records that could not be written, in case the power fails. */
void session_save_losses(struct session *session);
/* Does so only if an outage has begun since. */
void session_save_new_outage(struct session *session);

/* Replies to the call, which may be NULL, unless it gives an error. */
struct error *session_remove(struct session *session, struct call *call);
/* A session that is held keeps its files, even if it is removed meanwhile. */
void session_hold(struct session *session);
void session_release(struct session *session);
struct error *session_open_folder(const struct session *session, int *out);
struct allowance *session_allowance(const struct session *session);
/* Only a result that has the session as its context needs the second of these. */
struct budget_session session_begin_measuring(struct session *session);
void session_end_measuring(struct budget_session *result);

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
	return session->request.options.max_size || session->request.options.max_age_ns;
}
