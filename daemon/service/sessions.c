#include "service/sessions.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/spelling.h"
#include "service/task.h"
#include "spool/manifest.h"

#include <malloc.h>
#include <sys/param.h>

/* A task's work on a session, and what came of it. */
struct transition {
	struct session *session;
	json_t *manifest;
	struct capture *capture;
	struct error *error;
	struct call *call;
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

static void end_busy(struct sessions *sessions)
{
	if (!--sessions->busy_count && sessions->on_idle)
		TAKE(sessions->on_idle)(sessions->context);
}

static struct session *add_session(struct sessions *sessions, const char *name, uint32_t owner_uid,
				   enum session_phase phase)
{
	struct session *session = NEW(struct session);

	*session = (struct session){
		.sessions = sessions,
		.name = string_copy(name),
		.owner_uid = owner_uid,
		.phase = phase,
		.folder = -1,
		.options.request.cgroup_fd = -1,
	};
	vector_push(&sessions->list, session);
	return session;
}

static void unlist(struct session *session)
{
	struct sessions *sessions = session->sessions;
	size_t kept = 0;

	vector_for_each(listed, &sessions->list)
		if (*listed != session)
			sessions->list.items[kept++] = *listed;
	sessions->list.count = kept;
}

static void session_free(struct session *session)
{
	free(session->name);
	free(session->hidden_name);
	json_decref(session->manifest);
	start_options_free(&session->options);
	vector_free(&session->waiting);
	free(session);
}

static int compare_starts(const void *left, const void *right)
{
	const struct session *a = *(struct session *const *)left, *b = *(struct session *const *)right;

	return COMPARE(json_get_integer(a->manifest, "start_unix_us"), json_get_integer(b->manifest, "start_unix_us"));
}

struct error *sessions_load(struct sessions *sessions)
{
	AUTO_STRINGS string_vector names = {0};

	TRY(folder_list(sessions->state.sessions, ".", &names));
	vector_for_each(name, &names) {
		if (!session_name_is_valid(*name))
			continue;
		json_t *manifest = state_folder_load(&sessions->state, *name);

		add_session(sessions, *name, json_get_integer(manifest, "owner_uid"), PHASE_STORED)->manifest =
			manifest;
	}
	vector_sort(&sessions->list, compare_starts);
	return NULL;
}

static struct error *find_running(const struct sessions *sessions, uint32_t uid, struct session **out)
{
	AUTO_VECTOR byte_vector names = {0};
	size_t count = 0;

	vector_for_each(session, &sessions->list) {
		if ((*session)->owner_uid == uid && (*session)->phase == PHASE_RUNNING) {
			text_append_format(&names, "%s%s", count++ ? ", " : "", (*session)->name);
			*out = *session;
		}
	}
	if (!count)
		return error_of_kind(ERROR_NO_SUCH_SESSION,
				     "no session of yours is running; 'tracectl list' shows them all");
	if (count > 1)
		return error_of_kind(ERROR_WRONG_STATE, "%zu sessions of yours are running (%s); name one", count,
				     text_terminate(&names));
	return NULL;
}

struct error *sessions_find(const struct sessions *sessions, const char *name, uint32_t uid, struct session **out)
{
	struct spelling spelling = {.typed = name};

	*out = NULL;
	if (!name)
		return find_running(sessions, uid, out);
	bool wants_last = !strcmp(name, "last");

	vector_for_each(session, &sessions->list)
		if ((*session)->phase != PHASE_STARTING &&
		    (wants_last ? (*session)->owner_uid == uid : !strcmp((*session)->name, name)))
			*out = *session;
	if (*out)
		return NULL;
	if (wants_last)
		return error_of_kind(ERROR_NO_SUCH_SESSION,
				     "you have no session yet; 'tracectl start' or 'tracectl record' makes one");
	vector_for_each(session, &sessions->list)
		spelling_consider(&spelling, (*session)->name);
	if (spelling.best)
		return error_of_kind(ERROR_NO_SUCH_SESSION, "no session '%s'; did you mean '%s'?", name, spelling.best);
	return error_of_kind(ERROR_NO_SUCH_SESSION, "no session '%s'; 'tracectl list' shows those that there are",
			     name);
}

json_t *session_describe(const struct session *session)
{
	json_t *description = json_deep_copy(session->manifest);

	if (session->phase != PHASE_STORED)
		capture_describe(session->capture, description);
	return description;
}

static void answer_waiting(struct session *session, struct error *error)
{
	AUTO_VECTOR typeof(session->waiting) waiting = session->waiting;

	session->waiting = (typeof(session->waiting)){0};
	vector_for_each(call, &waiting)
		call_reply(*call, error ? error_of_kind(error->kind, "%s", error->message) : NULL,
			   error ? NULL : session_describe(session));
	error_free(error);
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

static void stop_capture(void *context)
{
	struct transition *transition = context;
	struct error *error = capture_stop(transition->session->capture);

	capture_describe(transition->session->capture, transition->manifest);
	json_set_string(transition->manifest, "state", error ? "failed" : "finished");
	if (error)
		json_set_string(transition->manifest, "problem", error->message);
	transition->error = error_first(error, manifest_save(transition->session->folder, transition->manifest));
}

static void finish_stop(void *context)
{
	AUTO_FREE struct transition *transition = context;
	struct session *session = transition->session;

	json_decref(session->manifest);
	session->manifest = transition->manifest;
	session->phase = PHASE_STORED;
	if (transition->error)
		log_message("session %s: %s", session->name, transition->error->message);
	answer_waiting(session, transition->error);
	release_capture(session);
	end_busy(session->sessions);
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
		       : error_of_kind(ERROR_WRONG_STATE, "session '%s' has stopped; 'tracectl start' begins a new one",
				       session->name);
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
	if (session->phase != PHASE_RUNNING)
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

static struct error *open_session(struct transition *transition, char **hidden_name)
{
	struct session *session = transition->session;
	const struct state_folder *state = &session->sessions->state;

	TRY(state_folder_create_hidden(state, hidden_name, &session->folder));
	TRY(capture_start(&session->options.request, session->folder, state->store, &transition->capture));
	transition->manifest =
		manifest_new(session->name, session->owner_uid, capture_start_unix_ns(transition->capture));
	json_set_string(transition->manifest, "scope", session->options.scope);
	json_set_string(transition->manifest, "stacks", stack_mode_name(session->options.request.stacks));
	if (session->options.request.filter)
		json_set_string(transition->manifest, "filter", session->options.request.filter);
	capture_describe(transition->capture, transition->manifest);
	TRY(manifest_save(session->folder, transition->manifest));
	return state_folder_reveal(state, *hidden_name, session->name);
}

static void start_capture(void *context)
{
	struct transition *transition = context;
	AUTO_FREE char *hidden_name = NULL;

	transition->error = open_session(transition, &hidden_name);
	if (transition->error)
		capture_free(TAKE(transition->capture));
	if (transition->error && hidden_name)
		log_error(state_folder_remove_hidden(&transition->session->sessions->state, hidden_name));
	/* Loading BPF programs parses the kernel's BTF, which leaves megabytes free on the heap. */
	malloc_trim(0);
}

static void finish_start(void *context)
{
	AUTO_FREE struct transition *transition = context;
	struct session *session = transition->session;
	struct sessions *sessions = session->sessions;

	session->manifest = transition->manifest;
	session->capture = transition->capture;
	/* A stored session must not keep a deleted binary's space in use. */
	vector_for_each(probe, &session->options.request.probes)
		cleanup_close(&probe->fd);
	session->phase = transition->error ? PHASE_STORED : PHASE_RUNNING;
	answer_waiting(session, transition->error);
	if (session->phase == PHASE_STORED) {
		release_capture(session);
		unlist(session);
		session_free(session);
	} else if (session->should_stop) {
		session_stop(session, NULL);
	} else {
		const struct start_options *options = &session->options;

		start_timer(session, &session->delay, options->delay_ns, end_delay);
		start_timer(session, &session->deadline,
			    options->duration_ns ? options->delay_ns + options->duration_ns : 0, reach_deadline);
	}
	end_busy(sessions);
}

static bool name_is_taken(const struct sessions *sessions, const char *name)
{
	vector_for_each(session, &sessions->list)
		if (!strcmp((*session)->name, name))
			return true;
	return false;
}

static char *choose_name(const struct sessions *sessions)
{
	time_t now = time(NULL);
	struct tm parts;
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime_r(&now, &parts));
	char *name = string_copy(stamp);

	for (unsigned number = 2; name_is_taken(sessions, name); number++) {
		free(name);
		name = string_format("%s-%u", stamp, number);
	}
	return name;
}

struct error *sessions_start(struct sessions *sessions, struct start_options *options, struct call *call)
{
	AUTO_FREE char *name = options->name ? string_copy(options->name) : choose_name(sessions);
	size_t running = 0;

	vector_for_each(session, &sessions->list)
		running += (*session)->phase != PHASE_STORED;
	if (name_is_taken(sessions, name))
		return error_of_kind(
			ERROR_NAME_IN_USE,
			"there is already a session '%s'; choose another name, or remove it with 'tracectl rm %s'",
			name, name);
	if (running >= RUNNING_SESSIONS_MAX)
		return error_of_kind(ERROR_LIMIT, "at most %d sessions can run at once; stop one",
				     RUNNING_SESSIONS_MAX);
	struct session *session = add_session(sessions, name, call->uid, PHASE_STARTING);

	session->options = *options;
	*options = (struct start_options){.request.cgroup_fd = -1};
	session->client_id = session->options.ends_with_client ? call->client_id : 0;
	vector_push(&session->waiting, call);
	task_run(sessions->loop, start_capture, finish_start, transition_begin(session));
	return NULL;
}

static void remove_files(void *context)
{
	struct transition *transition = context;

	transition->error =
		state_folder_remove_hidden(&transition->session->sessions->state, transition->session->hidden_name);
}

static void finish_removal(void *context)
{
	AUTO_FREE struct transition *transition = context;
	struct sessions *sessions = transition->session->sessions;

	if (transition->call)
		call_reply(transition->call, transition->error, session_describe(transition->session));
	else
		log_error(transition->error);
	session_free(transition->session);
	end_busy(sessions);
}

static void begin_removal(struct session *session, struct call *call)
{
	struct transition *transition = transition_begin(session);

	transition->call = call;
	task_run(session->sessions->loop, remove_files, finish_removal, transition);
}

struct error *session_remove(struct session *session, struct call *call)
{
	if (session->phase != PHASE_STORED)
		return error_of_kind(ERROR_WRONG_STATE,
				     "session '%s' is running; stop it first with 'tracectl stop %s'", session->name,
				     session->name);
	TRY(state_folder_hide(&session->sessions->state, session->name, &session->hidden_name));
	unlist(session);
	if (session->holds)
		call_reply(call, NULL, session_describe(session));
	else
		begin_removal(session, call);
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
		begin_removal(session, NULL);
	end_busy(session->sessions);
}

struct error *session_open_folder(const struct session *session, int *out)
{
	return folder_open(session->sessions->state.sessions, session->hidden_name ?: session->name, out);
}

static void sync_capture(void *context)
{
	capture_sync(((struct transition *)context)->capture);
}

static void finish_sync(void *context)
{
	AUTO_FREE struct transition *transition = context;
	struct sessions *sessions = transition->session->sessions;

	transition->session->syncs--;
	release_capture(transition->session);
	transition->done(transition->context);
	end_busy(sessions);
}

void session_sync(struct session *session, void (*done)(void *context), void *context)
{
	if (session->phase == PHASE_STORED) {
		done(context);
		return;
	}
	struct transition *transition = transition_begin(session);

	transition->capture = session->capture;
	transition->done = done;
	transition->context = context;
	session->syncs++;
	task_run(session->sessions->loop, sync_capture, finish_sync, transition);
}

void sessions_stop_with_client(struct sessions *sessions, uint64_t client_id)
{
	vector_for_each(session, &sessions->list)
		if ((*session)->client_id == client_id)
			session_stop(*session, NULL);
}

void sessions_shut_down(struct sessions *sessions, void (*on_idle)(void *context), void *context)
{
	sessions->on_idle = on_idle;
	sessions->context = context;
	sessions->busy_count++;
	vector_for_each(session, &sessions->list)
		session_stop(*session, NULL);
	end_busy(sessions);
}

void sessions_free(struct sessions *sessions)
{
	vector_for_each(session, &sessions->list)
		session_free(*session);
	vector_free(&sessions->list);
	state_folder_close(&sessions->state);
}
