#include "service/snapshots.h"

#include "base/log.h"
#include "options/view.h"
#include "service/task.h"
#include "spool/manifest.h"
#include "spool/snapshot.h"

struct snapshot_job {
	struct session *source, *session;
	struct call *call; /* or NULL */
	json_t *manifest;
	struct snapshot_request request;
	struct error *error; /* from opening the source */
};

static struct error *write_session(struct snapshot_job *job, char **hidden_name)
{
	const struct state_folder *state = &job->session->sessions->state;

	TRY(state_folder_create_hidden(state, hidden_name, &job->request.folder));
	TRY(snapshot_write(&job->request, job->manifest));
	TRY(manifest_save(job->request.folder, job->manifest));
	return state_folder_reveal(state, *hidden_name, job->session->name);
}

static struct error *copy(void *context)
{
	struct snapshot_job *job = context;
	AUTO_FREE char *hidden_name = NULL;
	struct error *error = job->error ?: write_session(job, &hidden_name);

	if (error && hidden_name)
		log_error(state_folder_remove_hidden(&job->session->sessions->state, hidden_name));
	cleanup_close(&job->request.folder);
	cleanup_close(&job->request.source_folder);
	return error;
}

static void report(struct snapshot_job *job, struct error *error)
{
	const char *source = job->source->name;

	if (job->call && error)
		call_reply(job->call, error_wrap(error, "%s", source), NULL);
	else if (job->call)
		call_reply(job->call, NULL, session_describe(job->session));
	else if (error)
		log_about(LOG_LEVEL_ERROR, "snapshot-failed", source, "no snapshot for its trigger: %s",
			  error->message);
	else
		log_about(LOG_LEVEL_NOTICE, "snapshot", source, "its trigger fired; see session %s",
			  job->session->name);
	if (!job->call)
		error_free(error);
}

static void finish(void *context, struct error *error)
{
	AUTO_FREE struct snapshot_job *job = context;
	struct session *session = job->session;

	json_decref(session->manifest);
	json_decref(job->request.description);
	session->manifest = job->manifest;
	session->phase = PHASE_STORED;
	allowance_settle(job->request.allowance, job->request.borrowed);
	report(job, error);
	if (error) {
		session_unlist(session);
		session_free(session);
	}
	quotas_refresh(&job->source->sessions->quotas, NULL, NULL);
	session_release(job->source);
}

static void begin_copy(void *context)
{
	struct snapshot_job *job = context;

	job->request.description = session_describe(job->source);
	job->request.is_running = job->source->phase != PHASE_STORED;
	job->error = session_open_folder(job->source, &job->request.source_folder);
	task_run(job->session->sessions->loop, copy, finish, job);
}

static void sync_source(void *context)
{
	session_sync(((struct snapshot_job *)context)->source, true, begin_copy, context);
}

static void begin(struct session *source, struct session *session, struct time_request range, struct call *call)
{
	struct snapshot_job *job = NEW(struct snapshot_job);
	json_t *manifest = json_deep_copy(session->manifest);

	for (const char *const *key = (const char *const[]){"scope", "stacks", "stack_size", "filter", NULL}; *key;
	     key++)
		if (json_object_get(source->manifest, *key))
			json_object_set_new(manifest, *key, json_deep_copy(json_object_get(source->manifest, *key)));
	json_set_string(manifest, "state", "finished");
	json_set_string(manifest, "snapshot_of", source->name);
	json_object_set_new(manifest, "automatic", json_boolean(!call));
	*job = (struct snapshot_job){
		.source = source,
		.session = session,
		.call = call,
		.manifest = manifest,
		.request = {
			.source_folder = -1, .folder = -1, .range = range, .allowance = session_allowance(session)}};
	session_hold(source);
	quotas_refresh(&source->sessions->quotas, sync_source, job);
}

struct error *snapshots_take(struct session *source, struct call *call)
{
	json_t *parameters = message_parameters(&call->message);
	AUTO_FREE char *name = NULL;
	struct session *session = NULL;
	CLEANUP(view_free) struct view view = {0};

	json_for_each_member(key, value, parameters) {
		if (STRING_IS_ONE_OF(key, "session", "name"))
			continue;
		if (!STRING_IS_ONE_OF(key, "last_ns", "since_unix_ns", "until_unix_ns", "since_ago_ns", "until_ago_ns"))
			return error_usage("Snapshot has no parameter '%s'", key);
		if (!json_is_integer(value))
			return error_usage("%s must be a whole number", key);
	}
	TRY(view_read(parameters, &view));
	TRY(session_name_parse(parameters, &name));
	if (call->user.is_restricted)
		TRY(sessions_check_limits(source->sessions, &call->user));
	TRY(sessions_add(source->sessions, name, source->name, &call->user, &session));
	begin(source, session, view.time, call);
	return NULL;
}

void snapshots_take_automatic(struct session *source)
{
	struct session *session = NULL;
	struct error *error = sessions_add(source->sessions, NULL, source->name, &source->request.owner, &session);
	struct time_request range = TIME_REQUEST_NONE;

	range.last_ns = source->request.options.snapshot_last_ns;
	if (!error)
		begin(source, session, range, NULL);
	log_error(error);
}
