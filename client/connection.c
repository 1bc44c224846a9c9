#include "client/connection.h"

#include "base/log.h"
#include "protocol/endpoint.h"

enum { RETRY_MS = 10 };

struct error *connection_open(const char *socket_path, int patience_ms, struct channel *out)
{
	struct error *error;
	int fd;

	for (; endpoint_is_absent(error = endpoint_connect(socket_path, &fd)); patience_ms -= RETRY_MS) {
		error_free(error);
		if (patience_ms <= 0)
			return error_of_kind(ERROR_NO_DAEMON,
					     "no daemon is listening on %s; start tracectld, name its --socket, or use "
					     "'tracectl record', which needs none",
					     socket_path);
		usleep(RETRY_MS * 1000);
	}
	if (error && error->kind == ERROR_PERMISSION)
		return error_advise(error, "the socket or a folder above it is closed to you: try sudo");
	if (error)
		return error;
	*out = channel_over(fd);
	/* A list of sessions has no bound. */
	out->size_limit = SIZE_MAX;
	return NULL;
}

struct error *connection_call(struct channel *connection, const char *method, json_t *parameters,
			      const int_vector *descriptors, json_t **out)
{
	AUTO_MESSAGE struct message reply = {0};
	struct error *error = channel_call(connection, method, parameters, descriptors, &reply);

	if (error && !reply.body)
		return error_advise(error_wrap(error, "the daemon"), "see its log, and whether it still runs");
	if (!error && !strcmp(method, "Start"))
		json_for_each(warning, json_object_get(message_parameters(&reply), "target_warnings"))
			log_message("warning: %s", json_string_value(warning) ?: "");
	if (!error && out)
		*out = json_incref(message_parameters(&reply));
	return error;
}

struct error *daemon_call(const char *socket_path, const char *method, json_t *parameters, json_t **out)
{
	AUTO_CHANNEL struct channel connection = NO_CONNECTION;
	AUTO_JSON json_t *owned = parameters;

	TRY(connection_open(socket_path, PATIENCE_MS, &connection));
	return connection_call(&connection, method, TAKE(owned), NULL, out);
}
