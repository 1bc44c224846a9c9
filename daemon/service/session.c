#include "service/session.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/quantity.h"
#include "service/task.h"
#include "spool/expiry.h"
#include "spool/manifest.h"
#include "spool/recount.h"

#include <malloc.h>

/* A session is not started in less space than this. */
enum { START_SIZE_MIN = 16 << 10 };

/* A task's work on a session. */
struct transition {
	struct session *session;
	json_t *manifest;
	struct capture *capture;
	struct capture_home home;
	bool with_open_waits; /* for a sync */
	void (*done)(void *context);
	void *context;
};

void sessions_end_busy(struct sessions *sessions)
{
	if (!sessions->is_shutting_down)
		sessions->events.on_change(sessions->events.context);
	if (--sessions->busy_count || !sessions->is_shutting_down)
		return;
	uv_close((uv_handle_t *)&sessions->attention, NULL);
	sessions->events.on_idle(sessions->events.context);
}

static struct transition *transition_begin(struct session *session)
{
	struct transition *transition = NEW(struct transition);

	transition->session = session;
	session->sessions->busy_count++;
	return transition;
}

struct session *session_new(struct sessions *sessions, const char *name, uint32_t owner_uid, enum session_phase phase)
{
	struct session *session = NEW(struct session);

	*session = (struct session){
		.sessions = sessions,
		.name = string_copy(name),
		.owner_uid = owner_uid,
		.phase = phase,
		.manifest = manifest_new(name, owner_uid, clock_read_ns(CLOCK_REALTIME)),
		.folder = -1,
		.request = CAPTURE_REQUEST_EMPTY,
		.manifest_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	vector_push(&sessions->list, session);
	return session;
}

void session_unlist(const struct session *session)
{
	struct sessions *sessions = session->sessions;
	size_t kept = 0;

	vector_for_each(listed, &sessions->list)
		if (*listed != session)
			sessions->list.items[kept++] = *listed;
	sessions->list.count = kept;
}

void session_free(struct session *session)
{
	free(session->name);
	free(session->hidden_name);
	json_decref(session->manifest);
	start_request_free(&session->request);
	vector_free(&session->waiting);
	free(session);
}

json_t *session_describe(const struct session *session)
{
	json_t *description = json_deep_copy(session->manifest);

	if (session->phase == PHASE_RUNNING || session->phase == PHASE_STOPPING)
		capture_describe(session->capture, description);
	return description;
}

static void answer_waiting(struct session *session, const struct error *error)
{
	AUTO_VECTOR call_vector waiting = session->waiting;

	session->waiting = (call_vector){0};
	vector_for_each(call, &waiting)
		call_reply(*call, error ? error_of_kind(error->kind, "%s", error->message) : NULL,
			   error ? NULL : session_describe(session));
}

static struct error *detach(void *capture)
{
	capture_free(capture);
	malloc_trim(0);
	return NULL;
}

static void release_capture(struct session *session)
{
	if (session->phase != PHASE_STORED || session->syncs)
		return;
	cleanup_close(&session->folder);
	if (session->capture)
		task_run(session->sessions->loop, detach, NULL, TAKE(session->capture));
}

static struct error *save_manifest(struct session *session, const json_t *manifest, bool is_final)
{
	pthread_mutex_lock(&session->manifest_lock);
	struct error *error = session->has_final_manifest ? NULL : manifest_save(session->folder, manifest);

	session->has_final_manifest |= is_final;
	pthread_mutex_unlock(&session->manifest_lock);
	return error;
}

void session_check_trigger(struct session *session)
{
	if (capture_take_trigger(session->capture))
		session->sessions->events.on_trigger(session);
}

static struct error *stop_capture(void *context)
{
	struct transition *transition = context;
	struct session *session = transition->session;
	json_t *manifest = transition->manifest;
	struct error *error = capture_stop(session->capture);

	capture_describe(session->capture, manifest);
	struct budget_session last_trim = {
		.name = session->name,
		.is_rolling = session_is_rolling(session),
		.limits = {.size = session->request.options.max_size, .age_ns = session->request.options.max_age_ns},
		.now_ns = json_get_integer(manifest, "duration_ns"),
		.usage.needs_sweep = session_is_rolling(session),
	};

	budget_trim(&session->sessions->state, &last_trim);
	budget_account(&last_trim, manifest);
	json_set_integer(manifest, "end_unix_us", clock_read_ns(CLOCK_REALTIME) / 1000);
	json_set_string(manifest, "state", error ? "failed" : "finished");
	if (error)
		json_set_string(manifest, "problem", error->message);
	return error_first(error, save_manifest(session, manifest, true));
}

static void finish_stop(void *context, struct error *error)
{
	AUTO_FREE struct transition *transition = context;
	struct session *session = transition->session;

	json_decref(session->manifest);
	session->manifest = transition->manifest;
	session->phase = PHASE_STORED;
	if (error)
		log_about(LOG_LEVEL_ERROR, "session-failed", session->name, "%s", error->message);
	else if (!session->sessions->is_quiet)
		log_about(LOG_LEVEL_NOTICE, "session-stopped", session->name, "stopped; records: %s, lost: %s",
			  count_text(json_get_integer(session->manifest, "records")).text,
			  count_text(json_get_integer(session->manifest, "lost") +
				     json_get_integer(session->manifest, "expired_lost"))
				  .text);
	/* The trigger may have fired in the last moments. */
	session_check_trigger(session);
	answer_waiting(session, error);
	error_free(error);
	release_capture(session);
	sessions_end_busy(session->sessions);
}

static void free_handle(uv_handle_t *handle)
{
	free(handle);
}

static void cancel_timer(uv_timer_t **timer)
{
	if (*timer)
		uv_close((uv_handle_t *)TAKE(*timer), free_handle);
}

static void start_timer(struct session *session, uv_timer_t **timer, uint64_t after_ns, uv_timer_cb callback)
{
	*timer = NEW(uv_timer_t);
	uv_timer_init(session->sessions->loop, *timer);
	(*timer)->data = session;
	uv_timer_start(*timer, callback, (after_ns - 1) / NS_PER_MS + 1, 0);
}

void session_set_paused(struct session *session, bool is_paused)
{
	cancel_timer(&session->delay);
	capture_set_paused(session->capture, is_paused);
}

static void end_delay(uv_timer_t *timer)
{
	session_set_paused(timer->data, false);
}

void session_stop(struct session *session, struct call *call)
{
	if (call)
		vector_push(&session->waiting, call);
	if (session->phase == PHASE_STORED)
		answer_waiting(session, NULL);
	if (session->phase >= PHASE_STOPPING)
		return;
	/* What is being dropped must be taken out of its counts first. */
	session->is_stop_pending = session->phase != PHASE_RUNNING || session->measuring == MEASURING_AND_TRIMMING;
	if (session->is_stop_pending)
		return;
	struct transition *transition = transition_begin(session);

	cancel_timer(&session->deadline);
	cancel_timer(&session->delay);
	session->phase = PHASE_STOPPING;
	transition->manifest = json_deep_copy(session->manifest);
	task_run(session->sessions->loop, stop_capture, finish_stop, transition);
}

static void reach_deadline(uv_timer_t *timer)
{
	session_stop(timer->data, NULL);
}

static struct error *begin_capture(struct transition *transition)
{
	struct session *session = transition->session;
	bool is_new = !transition->home.destination.position.segment;

	transition->home.destination.folder = session->folder;
	TRY(capture_start(&session->request, &transition->home, &transition->capture));
	if (is_new)
		manifest_set_start(transition->manifest, capture_start_unix_ns(transition->capture));
	json_set_string(transition->manifest, "state", "running");
	json_object_del(transition->manifest, "problem");
	json_object_del(transition->manifest, "end_unix_us");
	start_request_describe(&session->request, transition->manifest);
	AUTO_JSON json_t *description = json_deep_copy(transition->manifest);

	capture_describe(transition->capture, description);
	/* The file is not written again when the unit starts. */
	json_object_del(description, "awaits_unit");
	return save_manifest(session, description, false);
}

static struct error *open_new(struct transition *transition, char **hidden_name)
{
	struct session *session = transition->session;
	const struct state_folder *state = &session->sessions->state;

	TRY(state_folder_create_hidden(state, hidden_name, &session->folder));
	TRY(begin_capture(transition));
	return state_folder_reveal(state, *hidden_name, session->name);
}

static struct error *open_again(struct transition *transition)
{
	struct session *session = transition->session;
	struct spool_position *position = &transition->home.destination.position;
	AUTO_JSON json_t *recounted = json_deep_copy(transition->manifest);

	TRY(session_open_folder(session, &session->folder));
	TRY(manifest_recount(session->folder, recounted, position));
	/* The manifest's own counts also have what was damaged, so they stay unless segments were dropped since. */
	if (json_get_integer(recounted, "expired") > json_get_integer(transition->manifest, "expired") ||
	    json_get_integer(recounted, "expired_lost") > json_get_integer(transition->manifest, "expired_lost"))
		json_object_update(transition->manifest, recounted);
	AUTO_JSON json_t *totals = expiry_read_totals(transition->manifest);

	position->earlier_counts = totals;
	/* An earlier release could not read what this run adds. */
	json_set_integer(transition->manifest, "version", SPOOL_VERSION);
	return begin_capture(transition);
}

static struct error *start_capture(void *context)
{
	struct transition *transition = context;
	AUTO_FREE char *hidden_name = NULL;
	struct error *error = allowance_take(transition->home.destination.allowance, START_SIZE_MIN);

	if (error)
		return error_advise(error, "make room with 'tracectl rm', or change that setting");
	error = transition->session->phase == PHASE_RESUMING ? open_again(transition)
							     : open_new(transition, &hidden_name);
	if (error)
		capture_free(TAKE(transition->capture));
	if (error && hidden_name)
		log_error(state_folder_remove_hidden(&transition->session->sessions->state, hidden_name));
	/* Loading BPF programs parses the kernel's BTF, which leaves megabytes free on the heap. */
	malloc_trim(0);
	return error;
}

static void begin_running(struct session *session)
{
	const struct session_options *options = &session->request.options;

	if (!session->sessions->is_quiet)
		log_about(LOG_LEVEL_NOTICE, "session-started", session->name, "capturing %s, for user %u",
			  session->request.scope, session->owner_uid);
	if (session->is_stop_pending) {
		session_stop(session, NULL);
		return;
	}
	answer_waiting(session, NULL);
	if (options->delay_ns)
		start_timer(session, &session->delay, options->delay_ns, end_delay);
	if (options->duration_ns)
		start_timer(session, &session->deadline, options->delay_ns + options->duration_ns, reach_deadline);
}

static void finish_start(void *context, struct error *error)
{
	AUTO_FREE struct transition *transition = context;
	struct session *session = transition->session;
	struct sessions *sessions = session->sessions;
	bool is_new = session->phase == PHASE_STARTING;

	session->capture = transition->capture;
	/* A stored session must not keep a deleted binary's space in use. */
	vector_for_each(probe, &session->request.probes)
		cleanup_close(&probe->fd);
	if (error) {
		json_decref(transition->manifest);
		session->phase = PHASE_STORED;
		session->is_stop_pending = false;
		answer_waiting(session, error);
		release_capture(session);
	} else {
		json_decref(session->manifest);
		session->manifest = transition->manifest;
		session->phase = PHASE_RUNNING;
		begin_running(session);
	}
	sessions->events.on_start(sessions->events.context, session->name, error);
	if (error && is_new) {
		session_unlist(session);
		session_free(session);
	}
	error_free(error);
	sessions_end_busy(sessions);
}

static void notify_loop(void *attention)
{
	uv_async_send(attention);
}

static void start_after_measurement(void *context)
{
	struct transition *transition = context;
	struct session *session = transition->session;

	if (session->phase == PHASE_AWAITING_SPACE)
		session->phase = PHASE_RESUMING;
	transition->manifest = json_deep_copy(session->manifest);
	task_run(session->sessions->loop, start_capture, finish_start, transition);
}

void session_start(struct session *session, struct capture_request *request, struct call *call)
{
	struct transition *transition = transition_begin(session);
	struct sessions *sessions = session->sessions;
	const struct session_options *options = &session->request.options;

	start_request_free(&session->request);
	session->request = *request;
	*request = CAPTURE_REQUEST_EMPTY;
	session->has_final_manifest = false;
	if (session->phase == PHASE_STORED)
		session->phase = PHASE_AWAITING_SPACE;
	if (session->measuring == MEASURING_LAST)
		session->measuring = MEASURING_SIZE;
	if (session->measuring == MEASURING_DONE)
		session->measuring = MEASURING_IDLE;
	if (call) {
		session->client_id = options->ends_with_client ? call->client_id : 0;
		vector_push(&session->waiting, call);
	}
	transition->home = (struct capture_home){
		.session_name = session->name,
		.destination = {.store_folder = sessions->state.store,
				.allowance = session_allowance(session),
				.segment_size = options->max_size / SEGMENTS_PER_LIMIT,
				.segment_span_ns = options->max_age_ns / SEGMENTS_PER_LIMIT,
				.is_rolling = session_is_rolling(session)},
		.notify = notify_loop,
		.context = &sessions->attention,
	};
	quotas_refresh(&sessions->quotas, start_after_measurement, transition);
}

static struct error *sync_capture(void *context)
{
	struct transition *transition = context;

	capture_sync(transition->capture, transition->with_open_waits);
	capture_describe(transition->capture, transition->manifest);
	/* No chunk can tell a reader of the records that could not be written. */
	if (json_object_get(transition->manifest, "problem"))
		error_free(save_manifest(transition->session, transition->manifest, false));
	return NULL;
}

static void finish_sync(void *context, struct error *error)
{
	AUTO_FREE struct transition *transition = context;
	struct sessions *sessions = transition->session->sessions;

	json_decref(transition->manifest);
	transition->session->syncs--;
	release_capture(transition->session);
	transition->done(transition->context);
	sessions_end_busy(sessions);
}

static void release_saved(void *session)
{
	session_release(session);
}

void session_save_losses(struct session *session)
{
	AUTO_JSON json_t *description = session_describe(session);
	int64_t lost = json_get_integer(description, "lost") + json_get_integer(description, "expired_lost");

	if (!json_object_get(description, "outages") || lost == session->saved_lost)
		return;
	session->saved_lost = lost;
	session->saved_outage_count = json_array_size(json_object_get(description, "outages"));
	session_hold(session);
	session_sync(session, false, release_saved, session);
}

void session_save_new_outage(struct session *session)
{
	AUTO_JSON json_t *description = session_describe(session);

	if (json_array_size(json_object_get(description, "outages")) != session->saved_outage_count)
		session_save_losses(session);
}

void session_sync(struct session *session, bool with_open_waits, void (*done)(void *context), void *context)
{
	if (session->phase != PHASE_RUNNING && session->phase != PHASE_STOPPING) {
		done(context);
		return;
	}
	struct transition *transition = transition_begin(session);

	transition->capture = session->capture;
	transition->manifest = json_deep_copy(session->manifest);
	transition->with_open_waits = with_open_waits;
	transition->done = done;
	transition->context = context;
	session->syncs++;
	task_run(session->sessions->loop, sync_capture, finish_sync, transition);
}
