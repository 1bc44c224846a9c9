/* The list of the daemon's sessions: who may see one, and who may add one. */
#pragma once

#include "service/retention.h"
#include "service/session.h"

enum { RUNNING_SESSIONS_MAX = 32, RUNNING_SESSIONS_PER_USER_MAX = 4 };

struct sessions_events {
	/* After anything that may have changed a session's phase. */
	void (*on_change)(void *context);
	void (*on_start_failure)(void *context, const char *name, const struct error *error);
	void (*on_trigger)(void *context, struct session *session);
	void (*on_readers_in_the_way)(void *context, struct session *session);
	/* After sessions_shut_down(), when the state folder is no longer in use. */
	void (*on_idle)(void *context);
	void *context;
};

struct sessions {
	uv_loop_t *loop;
	struct sessions_events events;
	bool is_quiet; /* it logs only what goes wrong */
	struct state_folder state;
	struct retention retention;
	VECTOR(struct session *) list; /* oldest first */
	string_vector reserved_names;  /* for the sessions of the configuration */
	uv_async_t attention;
	unsigned busy_count; /* of the tasks that use the state folder */
	bool is_shutting_down;
};

/* The loop, the events and the state folder must be set. */
struct error *sessions_open(struct sessions *sessions);
/* Takes a name, "last", or NULL for the user's one running session. */
struct error *sessions_find(const struct sessions *sessions, const char *name, const struct user *user,
			    struct session **out);
/* In any phase, and whoever owns it; or NULL. */
struct session *sessions_named(const struct sessions *sessions, const char *name);
bool sessions_is_reserved(const struct sessions *sessions, const char *name);
bool session_is_visible(const struct session *session, const struct user *user);
/* Whether there is room for one more to run. */
struct error *sessions_check_limits(const struct sessions *sessions, const struct user *user);
/* Adds one that is starting. Without a name, it gets the prefix and the time. */
struct error *sessions_add(struct sessions *sessions, const char *name, const char *prefix, const struct user *user,
			   struct session **out);
void sessions_unlist(struct sessions *sessions, const struct session *session);
void sessions_stop_with_client(struct sessions *sessions, uint64_t client_id);

/* From any thread: has the loop look at the triggers and the spool. */
void sessions_attend(void *sessions);
void sessions_check_trigger(struct session *session);
/* Ends what raising busy_count began. */
void sessions_end_busy(struct sessions *sessions);
void sessions_shut_down(struct sessions *sessions);
void sessions_free(struct sessions *sessions);
