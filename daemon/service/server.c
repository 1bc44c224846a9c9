#include "service/server.h"

#include "base/file.h"
#include "protocol/endpoint.h"

#include <libgen.h>
#include <sys/queue.h>
#include <sys/stat.h>

struct connection {
	uv_poll_t poll;
	struct server *server;
	struct channel channel;
	struct user user;
	uint64_t id;
	struct call *call;
	byte_vector output;
	size_t output_sent;
	bool ends_after_output;
	LIST_ENTRY(connection) link;
};

struct server {
	uv_poll_t poll;
	int fd;
	/* Given up to accept and refuse a client when there is no other descriptor. */
	int spare_fd;
	char *path;
	struct server_handlers handlers;
	LIST_HEAD(, connection) connections;
	uint64_t last_id;
};

static void serve(uv_poll_t *handle, int status, int events);

static void free_connection(uv_handle_t *handle)
{
	struct connection *connection = handle->data;

	channel_close(&connection->channel);
	vector_free(&connection->output);
	user_free(&connection->user);
	free(connection);
}

static void drop(struct connection *connection)
{
	struct server *server = connection->server;
	struct call *call = connection->call;

	LIST_REMOVE(connection, link);
	uv_close((uv_handle_t *)&connection->poll, free_connection);
	if (call) {
		call->connection = NULL;
		if (call->cancel)
			call->cancel(call->cancel_context);
	}
	server->handlers.on_disconnect(server->handlers.context, connection->id);
}

/* Says whether the client is still there. */
static bool send_some(struct connection *connection)
{
	ssize_t sent = send(connection->channel.fd, connection->output.items + connection->output_sent,
			    connection->output.count - connection->output_sent, MSG_NOSIGNAL);

	if (sent < 0)
		return errno == EAGAIN || errno == EINTR;
	connection->output_sent += sent;
	return true;
}

static void queue_reply(struct connection *connection, struct error *error, json_t *parameters)
{
	connection->output.count = connection->output_sent = 0;
	message_encode(message_reply(error, parameters), &connection->output);
	send_some(connection);
	uv_poll_start(&connection->poll, UV_WRITABLE, serve);
}

void call_reply(struct call *call, struct error *error, json_t *parameters)
{
	message_free(&call->message);
	user_free(&call->user);
	if (call->connection) {
		call->connection->call = NULL;
		queue_reply(call->connection, error, parameters);
	} else {
		error_free(error);
		json_decref(parameters);
	}
	free(call);
}

static void receive(struct connection *connection)
{
	AUTO_MESSAGE struct message message;
	struct error *error = channel_receive(&connection->channel, &message);

	if (error) {
		connection->ends_after_output = true;
		queue_reply(connection, error, NULL);
	} else if (connection->channel.closed) {
		drop(connection);
	} else if (message.body) {
		const struct server_handlers *handlers = &connection->server->handlers;
		struct call *call = connection->call = NEW(struct call);

		*call = (struct call){.message = message,
				      .user = user_copy(&connection->user),
				      .client_id = connection->id,
				      .connection = connection};
		/* A reload may have changed the group. */
		call->user.is_restricted = handlers->is_restricted(handlers->context, &call->user);
		message = (struct message){0};
		/* Fires on a hang-up, but not for a client that has only finished writing and awaits its reply. */
		uv_poll_start(&connection->poll, UV_PRIORITIZED, serve);
		handlers->on_call(handlers->context, call);
	}
}

static void serve(uv_poll_t *handle, int status, int events)
{
	struct connection *connection = handle->data;

	if (status < 0 || connection->call) {
		drop(connection);
	} else if (!connection->output.count) {
		receive(connection);
	} else if (connection->output_sent < connection->output.count) {
		if (!send_some(connection))
			drop(connection);
	} else {
		vector_free(&connection->output);
		if (connection->ends_after_output)
			drop(connection);
		else
			uv_poll_start(handle, UV_READABLE, serve);
	}
}

static void refuse(int fd, struct error *error)
{
	AUTO_CHANNEL struct channel channel = channel_over(fd);

	error_free(channel_send(&channel, message_reply(error, NULL), NULL, 0));
}

static struct error *identify(int fd, struct user *out)
{
	socklen_t size = 0;
	struct ucred peer;

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) ||
	    (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) && errno != ERANGE) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, vector_extend(&out->groups, size / sizeof(gid_t)), &size))
		return error_errno("cannot tell who is calling");
	out->uid = peer.uid;
	vector_push(&out->groups, peer.gid);
	return NULL;
}

/* Users without privileges cannot crowd out those with them. */
static struct error *check_limits(const struct server *server, const struct user *user)
{
	const struct connection *connection;
	size_t all = 0, restricted = 0, own = 0;

	LIST_FOREACH(connection, &server->connections, link)
	{
		all++;
		restricted += connection->user.is_restricted;
		own += connection->user.uid == user->uid;
	}
	if (user->is_restricted && own >= CLIENTS_PER_USER_MAX)
		return error_of_kind(ERROR_LIMIT,
				     "the daemon serves at most %d clients of yours at once; try again later",
				     CLIENTS_PER_USER_MAX);
	if (user->is_restricted && restricted >= CLIENTS_MAX / 2)
		return error_of_kind(ERROR_LIMIT,
				     "the daemon serves at most %d clients without privileges at once; try again later",
				     CLIENTS_MAX / 2);
	if (all == CLIENTS_MAX)
		return error_of_kind(ERROR_LIMIT, "the daemon serves at most %d clients at once; try again later",
				     CLIENTS_MAX);
	return NULL;
}

static void admit(uv_poll_t *handle, int status, int events)
{
	struct server *server = handle->data;
	int fd = accept4(server->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	CLEANUP(user_free) struct user user = {0};

	if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
		cleanup_close(&server->spare_fd);
		refuse(accept4(server->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC),
		       error_of_kind(ERROR_LIMIT, "the daemon has no descriptor left; raise its limit on open files"));
		server->spare_fd = fcntl(server->fd, F_DUPFD_CLOEXEC, 0);
	}
	if (fd < 0)
		return;
	struct error *error = identify(fd, &user);

	user.is_restricted = server->handlers.is_restricted(server->handlers.context, &user);
	if (error || (error = check_limits(server, &user))) {
		refuse(fd, error);
		return;
	}
	struct connection *connection = NEW(struct connection);

	*connection = (struct connection){
		.server = server, .channel = channel_over(fd), .user = user_copy(&user), .id = ++server->last_id};
	connection->channel.size_limit = CALL_SIZE_MAX;
	LIST_INSERT_HEAD(&server->connections, connection, link);
	uv_poll_init(handle->loop, &connection->poll, fd);
	connection->poll.data = connection;
	uv_poll_start(&connection->poll, UV_READABLE, serve);
}

static struct error *make_way(const char *path)
{
	AUTO_FREE char *copy = string_copy(path);
	AUTO_CLOSE int probe = -1;
	struct stat status;

	if (lstat(path, &status))
		return folder_create(dirname(copy), 0755);
	if (!S_ISSOCK(status.st_mode))
		return error_new("%s is not a socket; remove it or choose another --socket", path);
	struct error *error = endpoint_connect(path, &probe);

	if (!error)
		return error_new("another daemon is listening on %s; stop it or choose another --socket", path);
	if (!endpoint_is_absent(error))
		return error;
	error_free(error);
	return unlink(path) ? error_errno("cannot remove the stale socket %s", path) : NULL;
}

static struct error *make_socket(const char *path, int *out)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;

	TRY(endpoint_address(path, &address));
	TRY(make_way(path));
	/* Anyone may connect; what they may do is decided by who they are. No other thread makes files yet. */
	mode_t mask = umask(0111);
	bool has_failed = fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, SOMAXCONN);

	umask(mask);
	if (has_failed)
		return error_errno("cannot listen on %s", path);
	*out = take_fd(&fd);
	return NULL;
}

struct error *server_listen(uv_loop_t *loop, int passed, const char *path, struct server_handlers handlers,
			    struct server **out)
{
	int fd = passed;

	if (passed < 0)
		TRY(make_socket(path, &fd));
	struct server *server = *out = NEW(struct server);

	server->fd = fd;
	server->spare_fd = fcntl(server->fd, F_DUPFD_CLOEXEC, 0);
	server->path = passed < 0 ? string_copy(path) : NULL;
	server->handlers = handlers;
	uv_poll_init(loop, &server->poll, server->fd);
	server->poll.data = server;
	uv_poll_start(&server->poll, UV_READABLE, admit);
	return NULL;
}

static void free_server(uv_handle_t *handle)
{
	struct server *server = handle->data;

	cleanup_close(&server->fd);
	cleanup_close(&server->spare_fd);
	free(server->path);
	free(server);
}

void server_close(struct server *server)
{
	if (server->path)
		unlink(server->path);
	while (!LIST_EMPTY(&server->connections))
		drop(LIST_FIRST(&server->connections));
	uv_close((uv_handle_t *)&server->poll, free_server);
}
