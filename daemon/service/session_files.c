/* A session's folder: who holds it, its measuring, and its removal. */
#include "base/file.h"
#include "base/log.h"
#include "base/quantity.h"
#include "service/sessions.h"
#include "service/task.h"

#include <sys/param.h>

enum { GIVING_WAY_QUIET_MS = 3600 * 1000 };

struct removal {
	struct session *session;
	struct call *call;
	struct error *error;
};

static void remove_files(void *context)
{
	struct removal *removal = context;

	removal->error = state_folder_remove_hidden(&removal->session->sessions->state, removal->session->hidden_name);
}

static void finish_removal(void *context)
{
	AUTO_FREE struct removal *removal = context;
	struct sessions *sessions = removal->session->sessions;

	if (removal->call)
		call_reply(removal->call, removal->error, session_describe(removal->session));
	else
		log_error(removal->error);
	session_free(removal->session);
	retention_refresh(&sessions->retention, NULL, NULL);
	sessions_end_busy(sessions);
}

static void begin_removal(struct session *session, struct call *call)
{
	struct removal *removal = NEW(struct removal);

	*removal = (struct removal){session, call};
	session->sessions->busy_count++;
	task_run(session->sessions->loop, remove_files, finish_removal, removal);
}

struct error *session_remove(struct session *session, struct call *call)
{
	if (session->phase != PHASE_STORED)
		return error_of_kind(ERROR_WRONG_STATE,
				     "session '%s' is running; stop it first with 'tracectl stop %s'", session->name,
				     session->name);
	TRY(state_folder_hide(&session->sessions->state, session->name, &session->hidden_name));
	sessions_unlist(session->sessions, session);
	if (!session->holds)
		begin_removal(session, call);
	else if (call && session->holds == session->is_being_measured)
		session->removal = call;
	else if (call)
		call_reply(call, NULL, session_describe(session));
	return NULL;
}

void session_hold(struct session *session)
{
	session->holds++;
	session->sessions->busy_count++;
}

void session_release(struct session *session)
{
	if (!--session->holds && session->hidden_name)
		begin_removal(session, TAKE(session->removal));
	sessions_end_busy(session->sessions);
}

struct error *session_open_folder(const struct session *session, int *out)
{
	return folder_open(session->sessions->state.sessions, session->hidden_name ?: session->name, out);
}

struct room_session session_begin_tending(struct session *session)
{
	struct room_session tended = {string_copy(session->name), .has_quota = session_has_quota(session),
				      session->owner_uid, session->size};

	if (session->size.is_final)
		return tended;
	AUTO_JSON json_t *description = session_describe(session);

	session->is_being_measured = true;
	session->was_stored = session->phase == PHASE_STORED;
	session->is_being_trimmed =
		session_is_rolling(session) && (session->phase == PHASE_RUNNING || session->awaits_room);
	session_hold(session);
	tended.is_rolling = session->is_being_trimmed;
	tended.limits = session->options.roll;
	tended.now_ns = json_get_integer(description, "duration_ns");
	tended.needs_sweep = session->needs_sweep;
	tended.context = session;
	return tended;
}

void session_end_tending(struct session *session, struct room_session *result)
{
	const struct sessions *sessions = session->sessions;

	room_account(result, session->manifest);
	if (result->gave_way_to && uv_now(sessions->loop) >= session->quiet_until_ms) {
		session->quiet_until_ms = uv_now(sessions->loop) + GIVING_WAY_QUIET_MS;
		log_about(LOG_LEVEL_WARNING, "giving-way", session->name,
			  "%s makes it drop its oldest records early; it has the last %s", result->gave_way_to,
			  duration_text(MAX(0, result->now_ns - result->oldest_ns)).text);
	}
	if (result->must_lose_readers)
		sessions->events.on_readers_in_the_way(sessions->events.context, session);
	session->size = result->size;
	session->size.is_final = session->was_stored && session->phase == PHASE_STORED;
	session->needs_sweep = result->needs_sweep;
	session->is_being_measured = session->is_being_trimmed = false;
	if (session->should_stop && session->phase == PHASE_RUNNING)
		session_stop(session, NULL);
	session_release(session);
}
