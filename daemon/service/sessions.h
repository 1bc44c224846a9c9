/* The list of the daemon's sessions: who may see one, and who may add one. */
#pragma once

#include "service/session.h"

enum { RUNNING_SESSIONS_MAX = 32, RUNNING_SESSIONS_PER_USER_MAX = 4 };

/* The loop, the events and the state folder must be set. */
struct error *sessions_open(struct sessions *sessions);
/* Takes a name, "last", or NULL for the user's one running session. */
struct error *sessions_find(const struct sessions *sessions, const char *name, const struct user *user,
			    struct session **out);
/* Finds a session in any phase, whoever owns it; or NULL. */
struct session *sessions_named(const struct sessions *sessions, const char *name);
bool sessions_is_reserved(const struct sessions *sessions, const char *name);
bool session_is_visible(const struct session *session, const struct user *user);
/* Checks that one more may run. */
struct error *sessions_check_limits(const struct sessions *sessions, const struct user *user);
/* Adds one that is starting. Without a name, it gets the prefix and the time. */
struct error *sessions_add(struct sessions *sessions, const char *name, const char *prefix, const struct user *user,
			   struct session **out);
void sessions_stop_with_client(struct sessions *sessions, uint64_t client_id);

void sessions_shut_down(struct sessions *sessions);
void sessions_free(struct sessions *sessions);
