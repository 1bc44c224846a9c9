/* The Unix socket: it accepts clients, and hands on one call at a time from each. */
#pragma once

#include "base/user.h"
#include "protocol/channel.h"

#include <uv.h>

enum { CLIENTS_MAX = 256, CLIENTS_PER_USER_MAX = 16, CALL_SIZE_MAX = 256 * 1024 };

/* Lives until it is replied to, even if the client goes away first. */
struct call {
	struct message message;
	struct user user;
	uint64_t client_id;
	struct connection *connection; /* NULL once the client has gone */
	/* Called when the client goes away, if set. */
	void (*cancel)(void *context);
	void *cancel_context;
};

typedef VECTOR(struct call *) call_vector;

struct server_handlers {
	void (*on_call)(void *context, struct call *call);
	void (*on_disconnect)(void *context, uint64_t client_id);
	bool (*is_restricted)(void *context, const struct user *user);
	void *context;
};

struct server;

/* Takes over a listening socket or, given -1, makes one at the path, in place of one on which nobody listens. */
struct error *server_listen(uv_loop_t *loop, int passed, const char *path, struct server_handlers handlers,
			    struct server **out);
/* Removes a socket that it has made, drops the clients and frees the server. */
void server_close(struct server *server);
/* Consumes all three. Without an error, the parameters may be NULL. */
void call_reply(struct call *call, struct error *error, json_t *parameters);
