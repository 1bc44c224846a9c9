#include "service/methods.h"

#include "capture/events/catalog.h"
#include "service/snapshots.h"
#include "service/task.h"
#include "spool/manifest.h"

#include <ctype.h>

enum { MARK_NAME_MAX = 128 };

static struct error *find_session(struct service *service, const struct call *call, bool may_be_implied,
				  struct session **out)
{
	const json_t *name = json_object_get(message_parameters(&call->message), "session");

	if (name ? !json_is_string(name) : !may_be_implied)
		return error_usage("session must be a session's name");
	struct error *error = sessions_find(&service->sessions, json_string_value(name), &call->user, out);
	const char *problem = error && name && !call->user.is_restricted
				      ? configured_problem(&service->configured, json_string_value(name))
				      : NULL;

	if (!problem)
		return error;
	error_free(error);
	return error_of_kind(ERROR_NO_SUCH_SESSION, "session '%s' has not been able to start: %s",
			     json_string_value(name), problem);
}

static struct error *start(struct service *service, struct call *call)
{
	CLEANUP(start_request_free) struct capture_request request;
	struct session *session = NULL;

	TRY(start_request_parse(&call->message, &call->user, &request));
	TRY(sessions_check_limits(&service->sessions, &call->user));
	TRY(sessions_add(&service->sessions, request.options.name, "", &call->user, &session));
	session_start(session, &request, call);
	return NULL;
}

static struct error *reload(struct service *service, struct call *call)
{
	if (call->user.is_restricted)
		return error_of_kind(ERROR_PERMISSION, "only root and the group %s may reload the daemon; try sudo",
				     service->configured.current.group);
	configured_reload(&service->configured, call);
	return NULL;
}

static struct error *stop(struct session *session, struct call *call)
{
	session_stop(session, call);
	return NULL;
}

static struct error *require_running(const struct session *session)
{
	if (session->phase == PHASE_RUNNING)
		return NULL;
	return error_of_kind(ERROR_WRONG_STATE, "session '%s' has stopped; %s", session->name,
			     sessions_is_reserved(session->sessions, session->name)
				     ? "'tracectl reload' starts it again"
				     : "'tracectl start' begins a new one");
}

static struct error *pause_or_resume(struct session *session, struct call *call)
{
	TRY(require_running(session));
	session_set_paused(session, !strcmp(message_method(&call->message), "Pause"));
	call_reply(call, NULL, session_describe(session));
	return NULL;
}

static struct error *mark(struct service *service, struct call *call)
{
	const char *name = json_get_string(message_parameters(&call->message), "name", "");
	struct session *session = NULL;

	/* --between takes two in a list, which drops the blanks around them. */
	if (!*name || strlen(name) > MARK_NAME_MAX || strchr(name, ',') || isspace((unsigned char)*name) ||
	    isspace((unsigned char)name[strlen(name) - 1]))
		return error_usage("a mark's name has 1 to %d bytes, without a comma, and without blanks at its ends",
				   MARK_NAME_MAX);
	TRY(find_session(service, call, true, &session));
	TRY(require_running(session));
	TRY(capture_mark(session->capture, name));
	call_reply(call, NULL, session_describe(session));
	return NULL;
}

static json_t *with_problem(const struct service *service, json_t *description)
{
	const char *problem = configured_problem(&service->configured, json_get_string(description, "name", ""));

	if (problem && json_get_boolean(description, "configured")) {
		json_set_string(description, "state", "failed");
		json_set_string(description, "problem", problem);
	}
	return description;
}

static struct error *list(struct service *service, struct call *call)
{
	json_t *descriptions = json_array();

	vector_for_each(session, &service->sessions.list)
		if (session_is_visible(*session, &call->user))
			json_array_append_new(descriptions, with_problem(service, session_describe(*session)));
	vector_for_each(name, &service->sessions.reserved_names) {
		if (call->user.is_restricted || sessions_named(&service->sessions, *name) ||
		    !configured_problem(&service->configured, *name))
			continue;
		json_t *unborn = manifest_new(*name, geteuid(), 0);

		json_object_update_new(unborn, json_pack("{s:n, s:b}", "start_time", "configured", true));
		json_array_append_new(descriptions, with_problem(service, unborn));
	}
	call_reply(call, NULL, json_pack("{s:o}", "sessions", descriptions));
	return NULL;
}

static struct error *convert(struct service *service, struct call *call)
{
	const json_t *channel = json_object_get(message_parameters(&call->message), "channel");
	struct session *session = NULL;

	TRY(find_session(service, call, false, &session));
	return jobs_start(&service->jobs, session, message_descriptor(&call->message, channel),
			  service->configured.current.cache_size, call);
}

struct event_listing {
	struct call *call;
	json_t *events;
};

static struct error *read_events(void *context)
{
	struct event_listing *listing = context;

	return catalog_list(json_get_string(message_parameters(&listing->call->message), "pattern", "*"),
			    &listing->events);
}

static void send_events(void *context, struct error *error)
{
	AUTO_FREE struct event_listing *listing = context;

	call_reply(listing->call, error, error ? NULL : json_pack("{s:o}", "events", listing->events));
}

static struct error *list_events(struct service *service, struct call *call)
{
	struct event_listing *listing = NEW(struct event_listing);

	listing->call = call;
	task_run(service->sessions.loop, read_events, send_events, listing);
	return NULL;
}

/* A method replies itself, now or later, unless it gives an error. */
static const struct {
	const char *name;
	struct error *(*run)(struct service *service, struct call *call);
	struct error *(*run_on_session)(struct session *session, struct call *call);
	bool only_reads, may_imply_session;
} methods[] = {
	{"Start", .run = start},
	{"Stop", .run_on_session = stop, .may_imply_session = true},
	{"List", .run = list, .only_reads = true},
	{"Remove", .run_on_session = session_remove},
	{"Convert", .run = convert, .only_reads = true},
	{"ListEvents", .run = list_events},
	{"Pause", .run_on_session = pause_or_resume, .may_imply_session = true},
	{"Resume", .run_on_session = pause_or_resume, .may_imply_session = true},
	{"Mark", .run = mark},
	{"Snapshot", .run_on_session = snapshots_take},
	{"Reload", .run = reload},
};

static bool is_member(const struct user *user, int64_t group_id)
{
	return group_id >= 0 && user_is_in_group(user, group_id);
}

static struct error *run_method(struct service *service, struct call *call)
{
	const json_t *parameters = message_parameters(&call->message);

	if (parameters && !json_is_object(parameters))
		return error_usage("parameters must be an object");
	for (size_t index = 0; index < ARRAY_LENGTH(methods); index++) {
		if (strcmp(message_method(&call->message), methods[index].name) != 0)
			continue;
		if (methods[index].only_reads && is_member(&call->user, service->configured.current.read_group_id))
			call->user.is_restricted = false;
		if (methods[index].run)
			return methods[index].run(service, call);
		struct session *session = NULL;

		TRY(find_session(service, call, methods[index].may_imply_session, &session));
		return methods[index].run_on_session(session, call);
	}
	return error_of_kind(ERROR_NO_SUCH_METHOD, "this daemon has no method '%s'",
			     json_get_string(call->message.body, "method", ""));
}

static void dispatch(void *context, struct call *call)
{
	struct error *error = run_method(context, call);

	if (error)
		call_reply(call, error, NULL);
}

static void forget_client(void *context, uint64_t client_id)
{
	sessions_stop_with_client(&((struct service *)context)->sessions, client_id);
}

/* The daemon's own user could read and change all of its files anyway. */
static bool is_restricted(void *context, const struct user *user)
{
	int64_t group_id = ((struct service *)context)->configured.current.group_id;

	return user->uid && user->uid != geteuid() && !is_member(user, group_id);
}

struct server_handlers service_handlers(struct service *service)
{
	return (struct server_handlers){.on_call = dispatch,
					.on_disconnect = forget_client,
					.is_restricted = is_restricted,
					.context = service};
}
