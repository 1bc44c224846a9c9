#include "client/agent/server.h"

#include "client/agent/clients.h"
#include "client/agent/metrics.h"
#include "client/agent/pull.h"

#include <microhttpd.h>

enum {
	CONNECTIONS_MAX = 256,
	CONNECTIONS_PER_ADDRESS_MAX = 128,
	/* libmicrohttpd keeps a request, and then its answer's headers, in this much. */
	CONNECTION_MEMORY_SIZE = 32 << 10,
	THREAD_STACK_SIZE = 1 << 20,
	REQUEST_SECONDS = 10,
	RESPONSE_SECONDS = 60,
};

#define PPROF_PATH "/debug/pprof/"
#define PLAIN_TEXT "text/plain; charset=utf-8"

struct reply {
	unsigned status;
	struct MHD_Response *response;
};

static struct reply reply_with(unsigned status, struct MHD_Response *response, const char *type)
{
	if (!response)
		memory_exhausted();
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
	return (struct reply){status, response};
}

static struct reply reply_with_text(unsigned status, const byte_vector *text, const char *type)
{
	return reply_with(status, MHD_create_response_from_buffer(text->count, text->items, MHD_RESPMEM_MUST_COPY),
			  type);
}

/* pprof shows the text only with this type and header. */
static struct reply refuse(unsigned status, const char *message)
{
	AUTO_VECTOR byte_vector text = {0};

	text_append(&text, bytes_of_string(message), TEXT_TERMINAL);
	vector_push(&text, '\n');
	struct reply reply = reply_with_text(status, &text, PLAIN_TEXT);

	MHD_add_response_header(reply.response, "X-Go-Pprof", "1");
	if (status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(reply.response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(reply.response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
		MHD_add_response_header(reply.response, MHD_HTTP_HEADER_RETRY_AFTER, "5");
	return reply;
}

/* Frees the error. */
static struct reply reply_with_error(struct error *error)
{
	static const unsigned statuses[ERROR_KIND_COUNT] = {
		[ERROR_USAGE] = MHD_HTTP_BAD_REQUEST,
		[ERROR_NO_SUCH_SESSION] = MHD_HTTP_NOT_FOUND,
		[ERROR_NO_SUCH_EVENT] = MHD_HTTP_NOT_FOUND,
		[ERROR_NO_SUCH_TIME] = MHD_HTTP_NOT_FOUND,
		[ERROR_WRONG_STATE] = MHD_HTTP_CONFLICT,
		[ERROR_LIMIT] = MHD_HTTP_SERVICE_UNAVAILABLE,
		[ERROR_NO_DAEMON] = MHD_HTTP_SERVICE_UNAVAILABLE,
	};
	struct reply reply = refuse(statuses[error->kind] ?: MHD_HTTP_INTERNAL_SERVER_ERROR, error->message);

	error_free(error);
	return reply;
}

static enum MHD_Result add_parameter(void *query, enum MHD_ValueKind kind, const char *key, const char *value)
{
	AUTO_FREE char *name = text_clean(bytes_of_string(key), TEXT_PLAIN);
	/* A repeated list is one list, and anything else that is repeated then fails to parse. */
	AUTO_FREE char *joined = string_format("%s%s%s", json_get_string(query, name, ""),
					       json_object_get(query, name) ? "," : "", value ?: "");

	if (*name)
		json_set_string(query, name, joined);
	return MHD_YES;
}

static int socket_of(struct MHD_Connection *connection)
{
	return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static struct reply send_profile(const struct serve_settings *settings, struct MHD_Connection *connection,
				 const char *name)
{
	CLEANUP(converted_free) struct converted converted = NOT_CONVERTED;
	AUTO_JSON json_t *query = json_object();

	MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, query);
	struct error *error = pull_profile(
		&(struct pull_request){&settings->sessions, name, query, socket_of(connection)}, &converted);

	if (error)
		return reply_with_error(error);
	off_t size = lseek(converted.fd, 0, SEEK_END);
	struct reply reply = reply_with(MHD_HTTP_OK, MHD_create_response_from_fd64(size, take_fd(&converted.fd)),
					"application/octet-stream");

	MHD_add_response_header(reply.response, "Content-Disposition", "attachment; filename=\"profile.pb.gz\"");
	return reply;
}

static const char *header_of(struct MHD_Connection *connection, const char *name, const char *fallback)
{
	return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name) ?: fallback;
}

/* The time that it takes does not depend on how much of a guess is right. */
static bool has_token(struct MHD_Connection *connection, const char *token)
{
	const char *given = header_of(connection, MHD_HTTP_HEADER_AUTHORIZATION, NULL);

	if (!given || strncasecmp(given, "Bearer ", strlen("Bearer ")) != 0)
		return false;
	given += strlen("Bearer");
	given += strspn(given, " ");
	size_t length = strlen(token);
	volatile size_t difference = strlen(given) ^ length;

	for (size_t index = 0; given[index]; index++)
		difference |= (unsigned char)(given[index] ^ token[index % length]);
	return !difference;
}

static struct reply route(const struct serve_settings *settings, struct MHD_Connection *connection, const char *method,
			  const char *path)
{
	AUTO_VECTOR byte_vector text = {0};

	if (settings->token && !has_token(connection, settings->token))
		return refuse(MHD_HTTP_UNAUTHORIZED,
			      "the token is missing or wrong; send it as 'Authorization: Bearer TOKEN'");
	if (!STRING_IS_ONE_OF(method, MHD_HTTP_METHOD_GET, MHD_HTTP_METHOD_HEAD))
		return refuse(MHD_HTTP_METHOD_NOT_ALLOWED, "this server only answers GET and HEAD");
	if (header_of(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING, NULL) ||
	    strcmp(header_of(connection, MHD_HTTP_HEADER_CONTENT_LENGTH, "0"), "0") != 0)
		return refuse(MHD_HTTP_CONTENT_TOO_LARGE, "a request may have no body");
	if (!strcmp(path, "/metrics")) {
		metrics_write(&settings->sessions, &text);
		return reply_with_text(MHD_HTTP_OK, &text, "text/plain; version=0.0.4; charset=utf-8");
	}
	if (STRING_IS_ONE_OF(path, PPROF_PATH, "/debug/pprof")) {
		struct error *error = pull_list(&settings->sessions, &text);

		return error ? reply_with_error(error) : reply_with_text(MHD_HTTP_OK, &text, PLAIN_TEXT);
	}
	return string_starts_with(path, PPROF_PATH)
		       ? send_profile(settings, connection, path + strlen(PPROF_PATH))
		       : refuse(MHD_HTTP_NOT_FOUND,
				"no such page; there are /metrics, " PPROF_PATH " and " PPROF_PATH "profile");
}

static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path, const char *method,
			      const char *version, const char *body, size_t *body_size,
			      void **request_context) // NOLINT(readability-non-const-parameter): libmicrohttpd's type
{
	struct client *client = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;

	client_allow(client, 0);
	struct reply reply = route(((struct server *)context)->settings, connection, method, path);
	enum MHD_Result result = MHD_queue_response(connection, reply.status, reply.response);

	client_allow(client, RESPONSE_SECONDS);
	MHD_destroy_response(reply.response);
	metrics_count_response(reply.status);
	return result;
}

static void note_connection(void *context, struct MHD_Connection *connection, void **client,
			    enum MHD_ConnectionNotificationCode code)
{
	if (code == MHD_CONNECTION_NOTIFY_STARTED)
		*client = clients_add(socket_of(connection), REQUEST_SECONDS);
	else
		clients_remove(*client);
}

static struct error *open_socket(struct server *server, int *out)
{
	const struct addrinfo *address = server->settings->address;
	AUTO_FREE char *wanted = serve_settings_describe(server->settings, address->ai_addr);
	AUTO_CLOSE int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_storage bound = {0};

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){true}, sizeof(int)) ||
	    bind(fd, address->ai_addr, address->ai_addrlen) || listen(fd, CONNECTIONS_MAX) ||
	    getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){sizeof(bound)}))
		return error_advise(error_errno("cannot listen on %s", wanted), "choose another address with --listen");
	server->url = serve_settings_describe(server->settings, (struct sockaddr *)&bound);
	*out = take_fd(&fd);
	return NULL;
}

struct error *server_start(struct server *server)
{
	const struct serve_settings *settings = server->settings;
	struct MHD_OptionItem tls[] = {{settings->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, settings->key},
				       {MHD_OPTION_HTTPS_MEM_CERT, 0, settings->certificate},
				       {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
				       {MHD_OPTION_END}};
	int fd = -1;

	TRY(open_socket(server, &fd));
	server->daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
			(settings->key ? MHD_USE_TLS : 0),
		0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
		CONNECTIONS_MAX, MHD_OPTION_PER_IP_CONNECTION_LIMIT, CONNECTIONS_PER_ADDRESS_MAX,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY_SIZE, MHD_OPTION_THREAD_STACK_SIZE,
		(size_t)THREAD_STACK_SIZE, MHD_OPTION_NOTIFY_CONNECTION, note_connection, NULL, MHD_OPTION_ARRAY, tls,
		MHD_OPTION_END);
	if (server->daemon)
		return NULL;
	return settings->key ? error_new("cannot use --tls-cert and --tls-key; they must be in PEM, belong together, "
					 "and have no password")
			     : error_new("cannot start the HTTP server");
}

void server_stop(struct server *server)
{
	if (server->daemon)
		MHD_stop_daemon(TAKE(server->daemon));
	free(TAKE(server->url));
}
