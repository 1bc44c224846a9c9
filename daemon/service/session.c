#include "service/session.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/quantity.h"
#include "service/sessions.h"
#include "service/task.h"
#include "spool/expiry.h"
#include "spool/manifest.h"
#include "spool/recount.h"

#include <malloc.h>
#include <sys/param.h>

/* A session is not started in less. */
enum { START_ROOM = 16 << 10 };

/* A task's work on a session, and what came of it. */
struct transition {
	struct session *session;
	json_t *manifest;
	struct capture *capture;
	struct capture_home home;
	struct error *error;
	void (*done)(void *context);
	void *context;
};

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
		.options.request.cgroup_fd = -1,
		.manifest_lock = PTHREAD_MUTEX_INITIALIZER,
	};
	vector_push(&sessions->list, session);
	return session;
}

void session_free(struct session *session)
{
	free(session->name);
	free(session->hidden_name);
	json_decref(session->manifest);
	start_options_free(&session->options);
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
	AUTO_VECTOR typeof(session->waiting) waiting = session->waiting;

	session->waiting = (typeof(session->waiting)){0};
	vector_for_each(call, &waiting)
		call_reply(*call, error ? error_of_kind(error->kind, "%s", error->message) : NULL,
			   error ? NULL : session_describe(session));
}

static void detach(void *capture)
{
	capture_free(capture);
	malloc_trim(0);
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

static void stop_capture(void *context)
{
	struct transition *transition = context;
	struct session *session = transition->session;
	json_t *manifest = transition->manifest;
	struct error *error = capture_stop(session->capture);

	capture_describe(session->capture, manifest);
	struct room_session last_trim = {
		session->name,
		session_is_rolling(session),
		{session->options.roll.size, session->options.roll.age_ns},
		json_get_integer(manifest, "duration_ns"),
		.needs_sweep = session_is_rolling(session),
	};

	room_trim(&session->sessions->state, &last_trim);
	room_account(&last_trim, manifest);
	json_set_integer(manifest, "end_unix_us", clock_read_ns(CLOCK_REALTIME) / 1000);
	json_set_string(manifest, "state", error ? "failed" : "finished");
	if (error)
		json_set_string(manifest, "problem", error->message);
	transition->error = error_first(error, save_manifest(session, manifest, true));
}

static void finish_stop(void *context)
{
	AUTO_FREE struct transition *transition = context;
	struct session *session = transition->session;

	json_decref(session->manifest);
	session->manifest = transition->manifest;
	session->phase = PHASE_STORED;
	if (transition->error)
		log_about(LOG_LEVEL_ERROR, "session-failed", session->name, "%s", transition->error->message);
	else if (!session->sessions->is_quiet)
		log_about(LOG_LEVEL_NOTICE, "session-stopped", session->name, "stopped; records: %s, lost: %s",
			  count_text(json_get_integer(session->manifest, "records")).text,
			  count_text(json_get_integer(session->manifest, "lost") +
				     json_get_integer(session->manifest, "expired_lost"))
				  .text);
	/* The trigger may have fired in the last moments. */
	sessions_check_trigger(session);
	answer_waiting(session, transition->error);
	error_free(transition->error);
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
	if (!after_ns)
		return;
	*timer = NEW(uv_timer_t);
	uv_timer_init(session->sessions->loop, *timer);
	(*timer)->data = session;
	uv_timer_start(*timer, callback, (after_ns - 1) / NS_PER_MS + 1, 0);
}

struct error *session_require_running(const struct session *session)
{
	return session->phase == PHASE_RUNNING
		       ? NULL
		       : error_of_kind(ERROR_WRONG_STATE, "session '%s' has stopped; %s", session->name,
				       sessions_is_reserved(session->sessions, session->name)
					       ? "'tracectl reload' starts it again"
					       : "'tracectl start' begins a new one");
}

void session_set_paused(struct session *session, bool is_paused)
{
	cancel_timer(&session->delay);
	capture_set_paused(session->capture, is_paused);
}

struct error *session_mark(struct session *session, const char *name)
{
	return capture_mark(session->capture, name);
}

static void end_delay(uv_timer_t *timer)
{
	session_set_paused(timer->data, false);
}

void session_stop(struct session *session, struct call *call)
{
	if (call)
		vector_push(&session->waiting, call);
	session->should_stop = true;
	if (session->phase == PHASE_STORED)
		answer_waiting(session, NULL);
	/* What is being dropped must be taken out of its counts first. */
	if (session->phase != PHASE_RUNNING || session->is_being_trimmed)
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
	TRY(capture_start(&session->options.request, &transition->home, &transition->capture));
	if (is_new)
		manifest_set_start(transition->manifest, capture_start_unix_ns(transition->capture));
	json_set_string(transition->manifest, "state", "running");
	json_object_del(transition->manifest, "problem");
	json_object_del(transition->manifest, "end_unix_us");
	start_options_describe(&session->options, transition->manifest);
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
	return begin_capture(transition);
}

static void start_capture(void *context)
{
	struct transition *transition = context;
	AUTO_FREE char *hidden_name = NULL;

	transition->error = allowance_take(transition->home.destination.allowance, START_ROOM);
	if (transition->error)
		transition->error =
			error_advise(transition->error, "make room with 'tracectl rm', or change that setting");
	else if (transition->session->phase == PHASE_RESUMING)
		transition->error = open_again(transition);
	else
		transition->error = open_new(transition, &hidden_name);
	if (transition->error)
		capture_free(TAKE(transition->capture));
	if (transition->error && hidden_name)
		log_error(state_folder_remove_hidden(&transition->session->sessions->state, hidden_name));
	/* Loading BPF programs parses the kernel's BTF, which leaves megabytes free on the heap. */
	malloc_trim(0);
}

static void begin_running(struct session *session)
{
	const struct start_options *options = &session->options;

	if (!session->sessions->is_quiet)
		log_about(LOG_LEVEL_NOTICE, "session-started", session->name, "capturing %s, for user %u",
			  options->scope, session->owner_uid);
	retention_reschedule(&session->sessions->retention);
	if (session->should_stop) {
		session_stop(session, NULL);
		return;
	}
	answer_waiting(session, NULL);
	start_timer(session, &session->delay, options->request.options.delay_ns, end_delay);
	start_timer(session, &session->deadline,
		    options->request.options.duration_ns
			    ? options->request.options.delay_ns + options->request.options.duration_ns
			    : 0,
		    reach_deadline);
}

static void finish_start(void *context)
{
	AUTO_FREE struct transition *transition = context;
	struct session *session = transition->session;
	struct sessions *sessions = session->sessions;
	bool is_new = session->phase == PHASE_STARTING;
	struct error *error = transition->error;

	json_decref(error ? transition->manifest : session->manifest);
	session->manifest = error ? session->manifest : transition->manifest;
	session->capture = transition->capture;
	/* A stored session must not keep a deleted binary's space in use. */
	vector_for_each(probe, &session->options.request.probes)
		cleanup_close(&probe->fd);
	session->phase = error ? PHASE_STORED : PHASE_RUNNING;
	if (error) {
		answer_waiting(session, error);
		sessions->events.on_start_failure(sessions->events.context, session->name, error);
		release_capture(session);
	} else {
		begin_running(session);
	}
	if (error && is_new) {
		sessions_unlist(sessions, session);
		session_free(session);
	}
	error_free(error);
	sessions_end_busy(sessions);
}

static void start_with_room(void *context)
{
	struct transition *transition = context;
	struct session *session = transition->session;
	struct spool_destination *destination = &transition->home.destination;

	session->awaits_room = false;
	if ((destination->is_rolling = session_is_rolling(session))) {
		destination->segment_size = session->options.roll.size / 8;
		destination->segment_span_ns = session->options.roll.age_ns / 8;
		session->options.roll.segment_size = MIN(destination->segment_size, SEGMENT_TARGET_SIZE);
	}
	transition->manifest = json_deep_copy(session->manifest);
	task_run(session->sessions->loop, start_capture, finish_start, transition);
}

void session_start(struct session *session, struct start_options *options, struct call *call)
{
	struct transition *transition = transition_begin(session);
	struct sessions *sessions = session->sessions;

	start_options_free(&session->options);
	session->options = *options;
	*options = (struct start_options){.request.cgroup_fd = -1};
	if (session->phase == PHASE_STORED)
		session->phase = PHASE_RESUMING;
	session->should_stop = session->has_final_manifest = session->size.is_final = session->was_stored = false;
	session->awaits_room = true;
	if (call) {
		session->client_id = session->options.request.options.ends_with_client ? call->client_id : 0;
		vector_push(&session->waiting, call);
	}
	transition->home = (struct capture_home){
		session->name,
		{.store_folder = sessions->state.store,
		 .allowance = retention_allowance(&sessions->retention, session)},
		sessions_attend,
		sessions,
	};
	retention_refresh(&sessions->retention, start_with_room, transition);
}

static void sync_capture(void *context)
{
	struct transition *transition = context;

	capture_sync(transition->capture);
	capture_describe(transition->capture, transition->manifest);
	/* No chunk can tell a reader of the records that could not be written. */
	if (json_object_get(transition->manifest, "problem"))
		error_free(save_manifest(transition->session, transition->manifest, false));
}

static void finish_sync(void *context)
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
	session_sync(session, release_saved, session);
}

void session_save_new_outage(struct session *session)
{
	AUTO_JSON json_t *description = session_describe(session);

	if (json_array_size(json_object_get(description, "outages")) != session->saved_outage_count)
		session_save_losses(session);
}

void session_sync(struct session *session, void (*done)(void *context), void *context)
{
	if (session->phase != PHASE_RUNNING && session->phase != PHASE_STOPPING) {
		done(context);
		return;
	}
	struct transition *transition = transition_begin(session);

	transition->capture = session->capture;
	transition->manifest = json_deep_copy(session->manifest);
	transition->done = done;
	transition->context = context;
	session->syncs++;
	task_run(session->sessions->loop, sync_capture, finish_sync, transition);
}
