#include "service/methods.h"

#include "capture/catalog.h"
#include "service/task.h"

#include <ctype.h>

enum { MARK_NAME_MAX = 128 };

static struct error *find_session(struct service *service, const struct call *call, bool may_be_implied,
				  struct session **out)
{
	const json_t *name = json_object_get(message_parameters(&call->message), "session");

	if (name ? !json_is_string(name) : !may_be_implied)
		return error_usage("session must be a session's name");
	return sessions_find(&service->sessions, json_string_value(name), call->uid, out);
}

static struct error *start(struct service *service, struct call *call)
{
	CLEANUP(start_options_free) struct start_options options;

	TRY(start_options_parse(&call->message, &options));
	return sessions_start(&service->sessions, &options, call);
}

static struct error *stop(struct service *service, struct call *call)
{
	struct session *session = NULL;

	TRY(find_session(service, call, true, &session));
	session_stop(session, call);
	return NULL;
}

static struct error *find_running(struct service *service, const struct call *call, struct session **out)
{
	TRY(find_session(service, call, true, out));
	return session_require_running(*out);
}

static struct error *pause_or_resume(struct service *service, struct call *call)
{
	struct session *session = NULL;

	TRY(find_running(service, call, &session));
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
	TRY(find_running(service, call, &session));
	TRY(session_mark(session, name));
	call_reply(call, NULL, session_describe(session));
	return NULL;
}

static struct error *list(struct service *service, struct call *call)
{
	json_t *descriptions = json_array();

	vector_for_each(session, &service->sessions.list)
		if ((*session)->phase != PHASE_STARTING)
			json_array_append_new(descriptions, session_describe(*session));
	call_reply(call, NULL, json_pack("{s:o}", "sessions", descriptions));
	return NULL;
}

static struct error *remove_session(struct service *service, struct call *call)
{
	struct session *session = NULL;

	TRY(find_session(service, call, false, &session));
	return session_remove(session, call);
}

static struct error *convert(struct service *service, struct call *call)
{
	const json_t *channel = json_object_get(message_parameters(&call->message), "channel");
	struct session *session = NULL;

	TRY(find_session(service, call, false, &session));
	return jobs_start(&service->jobs, session, message_descriptor(&call->message, channel), call);
}

struct event_listing {
	struct call *call;
	struct error *error;
	json_t *events;
};

static void read_events(void *context)
{
	struct event_listing *listing = context;

	listing->error = catalog_list(json_get_string(message_parameters(&listing->call->message), "pattern", "*"),
				      &listing->events);
}

static void send_events(void *context)
{
	AUTO_FREE struct event_listing *listing = context;

	call_reply(listing->call, listing->error,
		   listing->error ? NULL : json_pack("{s:o}", "events", listing->events));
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
} methods[] = {
	{"Start", start},
	{"Stop", stop},
	{"List", list},
	{"Remove", remove_session},
	{"Convert", convert},
	{"ListEvents", list_events},
	{"Pause", pause_or_resume},
	{"Resume", pause_or_resume},
	{"Mark", mark},
};

static struct error *run_method(struct service *service, struct call *call)
{
	const json_t *parameters = message_parameters(&call->message);

	if (parameters && !json_is_object(parameters))
		return error_usage("parameters must be an object");
	for (size_t index = 0; index < ARRAY_LENGTH(methods); index++)
		if (!strcmp(message_method(&call->message), methods[index].name))
			return methods[index].run(service, call);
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

struct server_handlers service_handlers(struct service *service)
{
	return (struct server_handlers){dispatch, forget_client, service};
}
