/* Reconciles the running sessions with the configuration. After each reload or change of phase, every configured
 * session is compared with what is wanted of it, and takes its next step. */
#pragma once

#include "service/configuration.h"
#include "service/retention.h"

struct configured {
	struct sessions *sessions;
	struct retention *retention;
	struct configuration_source source;
	struct configuration current;
	VECTOR(struct plan) plans;
	uv_timer_t watch;
	bool is_loading, is_wanted_again;
	call_vector asking;   /* for a reload that has not begun */
	call_vector settling; /* for the sessions to be as a reload wants them */
};

/* Puts `current` in force. The sessions, the retention and the source must be set. */
void configured_open(struct configured *configured);
/* A bad configuration changes nothing. It replies to the call, which may be NULL. */
void configured_reload(struct configured *configured, struct call *call);
/* Takes the next steps, and says whether all sessions have been started or stopped, or have failed to. */
bool configured_reconcile(struct configured *configured);
void configured_note_failure(struct configured *configured, const char *name, const struct error *error);
/* Why a session of the configuration is not running; or NULL. */
const char *configured_problem(const struct configured *configured, const char *name);
void configured_close(struct configured *configured);
void configured_free(struct configured *configured);
