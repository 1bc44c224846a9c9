#include "client/agent/sessions.h"

#include "client/connection.h"
#include "client/conversion.h"

#include <pthread.h>

static const char *socket_path;

void sessions_set_socket(const char *path)
{
	socket_path = path;
}

struct error *sessions_check_name(const char *name)
{
	if (!strcmp(name, "last"))
		return error_usage("'last' would be another session with each new one; give its name");
	return !*name || name[strspn(name, SESSION_NAME_LETTERS)] ? error_usage("'%s' cannot be a session's name", name)
								  : NULL;
}

struct error *sessions_list(json_t **out)
{
	/* The daemon gives a user few connections. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	AUTO_JSON json_t *reply = NULL;

	pthread_mutex_lock(&lock);
	struct error *error = daemon_call(socket_path, "List", NULL, &reply);

	pthread_mutex_unlock(&lock);
	*out = json_incref(json_object_get(reply, "sessions"));
	return error;
}

json_t *sessions_find(const json_t *list, const char *name)
{
	json_t *found = NULL;

	json_for_each(session, list) {
		if (!strcmp(json_get_string(session, "name", ""), name))
			return session;
		if (!strcasecmp(json_get_string(session, "name", ""), name))
			found = session;
	}
	return found;
}

struct error *sessions_refuse_absent(const char *name)
{
	return error_of_kind(
		ERROR_NO_SUCH_SESSION,
		"there is no session '%s' that the agent's user may read; start it, or see the group tracectl-read",
		name);
}

struct error *sessions_convert(const json_t *session, const char *format, json_t *view, struct converted *out)
{
	AUTO_CONVERSION struct conversion conversion = {json_incref(view), .is_quiet = true};
	const char *name = json_get_string(session, "name", "");

	json_object_set_new(view, "may_be_empty", json_true());
	TRY(output_files_add_memory(&conversion.outputs, format, &out->fd));
	struct error *error = conversion_run_on_session(&conversion, socket_path, name);

	out->description = TAKE(conversion.description);
	/* A range in one session's time means nothing in its successor's. */
	if (!error &&
	    json_get_integer(out->description, "created_unix_us") != json_get_integer(session, "created_unix_us"))
		return error_of_kind(ERROR_WRONG_STATE, "another session has taken the name '%s' meanwhile", name);
	if (!error || error->kind != ERROR_NO_SUCH_SESSION)
		return error;
	/* The daemon's message may name other sessions. */
	error_free(error);
	return sessions_refuse_absent(name);
}

void converted_free(struct converted *converted)
{
	cleanup_close(&converted->fd);
	json_decref(converted->description);
}
