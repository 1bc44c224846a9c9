/* A session's folder: who holds it, its measuring, and its removal. */
#include "base/file.h"
#include "base/log.h"
#include "base/quantity.h"
#include "service/session.h"
#include "service/task.h"

enum { WARNING_INTERVAL_MS = 3600 * 1000 };

static struct error *remove_files(void *context)
{
	struct session *session = context;

	return state_folder_remove_hidden(&session->sessions->state, session->hidden_name);
}

static void finish_removal(void *context, struct error *error)
{
	struct session *session = context;
	struct sessions *sessions = session->sessions;

	if (session->removal)
		call_reply(session->removal, error, session_describe(session));
	else
		log_error(error);
	session_free(session);
	quotas_refresh(&sessions->quotas, NULL, NULL);
	sessions_end_busy(sessions);
}

static void begin_removal(struct session *session)
{
	session->sessions->busy_count++;
	task_run(session->sessions->loop, remove_files, finish_removal, session);
}

struct error *session_remove(struct session *session, struct call *call)
{
	if (session->phase != PHASE_STORED)
		return error_of_kind(ERROR_WRONG_STATE,
				     "session '%s' is running; stop it first with 'tracectl stop %s'", session->name,
				     session->name);
	TRY(state_folder_hide(&session->sessions->state, session->name, &session->hidden_name));
	session_unlist(session);
	bool is_measured = session->measuring != MEASURING_IDLE && session->measuring != MEASURING_DONE;

	/* A measurement ends soon, but a conversion may hold the files for any length of time. */
	if (session->holds <= is_measured)
		session->removal = call;
	else if (call)
		call_reply(call, NULL, session_describe(session));
	if (!session->holds)
		begin_removal(session);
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
		begin_removal(session);
	sessions_end_busy(session->sessions);
}

struct error *session_open_folder(const struct session *session, int *out)
{
	return folder_open(session->sessions->state.sessions, session->hidden_name ?: session->name, out);
}

struct allowance *session_allowance(const struct session *session)
{
	struct quotas *quotas = &session->sessions->quotas;

	return session_has_quota(session) ? quotas_user_allowance(quotas, session->owner_uid) : &quotas->spool;
}

struct budget_session session_begin_measuring(struct session *session)
{
	const struct session_options *options = &session->request.options;
	struct budget_session measured = {
		.name = string_copy(session->name),
		.is_rolling = session_is_rolling(session) &&
			      (session->phase == PHASE_RUNNING || session->phase == PHASE_AWAITING_SPACE),
		.limits = {.size = options->max_size, .age_ns = options->max_age_ns},
		.has_quota = session_has_quota(session),
		.owner_uid = session->owner_uid,
		.usage = session->usage,
		.is_final = session->measuring == MEASURING_DONE,
	};

	if (measured.is_final)
		return measured;
	AUTO_JSON json_t *description = session_describe(session);

	if (session->phase == PHASE_STORED)
		session->measuring = MEASURING_LAST;
	else
		session->measuring = measured.is_rolling ? MEASURING_AND_TRIMMING : MEASURING_SIZE;
	if (session->phase == PHASE_RUNNING)
		measured.limits.segment_size = MIN(options->max_size / SEGMENTS_PER_LIMIT, SEGMENT_TARGET_SIZE);
	measured.now_ns = json_get_integer(description, "duration_ns");
	measured.context = session;
	session_hold(session);
	return measured;
}

void session_end_measuring(struct budget_session *result)
{
	struct session *session = result->context;
	const struct sessions *sessions = session->sessions;

	budget_account(result, session->manifest);
	if (result->evicted_for && uv_now(sessions->loop) >= session->next_warning_ms) {
		session->next_warning_ms = uv_now(sessions->loop) + WARNING_INTERVAL_MS;
		log_about(LOG_LEVEL_WARNING, "giving-way", session->name,
			  "%s makes it drop its oldest records early; it has the last %s", result->evicted_for,
			  duration_text(MAX(0, result->now_ns - result->oldest_ns)).text);
	}
	if (result->must_evict_readers)
		sessions->events.on_evict_readers(sessions->events.context, session);
	session->usage = result->usage;
	session->measuring = session->measuring == MEASURING_LAST ? MEASURING_DONE : MEASURING_IDLE;
	if (session->is_stop_pending)
		session_stop(session, NULL);
	session_release(session);
}
