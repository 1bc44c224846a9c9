/* Calls to the daemon. */
#pragma once

#include "protocol/channel.h"

#define NO_CONNECTION    \
	{                \
		.fd = -1 \
	}

/* A daemon that was started a moment ago gets the time to begin listening. Without one, the error is ERROR_NO_DAEMON.
 */
struct error *connection_open(const char *socket_path, int patience_ms, struct channel *out);
/* Consumes the parameters, and gives those of the reply. */
struct error *connection_call(struct channel *connection, const char *method, json_t *parameters,
			      const int_vector *descriptors, json_t **out);
/* The same over a connection of its own. */
struct error *daemon_call(const char *socket_path, const char *method, json_t *parameters, json_t **out);

enum { PATIENCE_MS = 250 };
