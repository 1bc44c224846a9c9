/* tracectld: options, start-up and shutdown. */
#include "base/file.h"
#include "base/log.h"
#include "base/options.h"
#include "config.h"
#include "paths.h"
#include "protocol/endpoint.h"
#include "service/host.h"
#include "service/methods.h"

#include <stdio.h>

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};

struct daemon {
	const char *socket_path, *state_path;
	bool is_private;
	struct service service;
	struct server *server;
	uv_signal_t signals[ARRAY_LENGTH(ending_signals)];
	uv_poll_t lifeline;
};

enum { OPTION_SOCKET, OPTION_STATE_DIR, OPTION_PRIVATE, OPTION_VERSION, OPTION_HELP };

static const struct option_spec option_specs[] = {
	{OPTION_SOCKET, "--socket", "PATH", "listen here (TRACECTL_SOCKET, or " DEFAULT_SOCKET ")"},
	{OPTION_STATE_DIR, "--state-dir", "DIR", "keep sessions here (" DEFAULT_STATE_DIR ")"},
	{OPTION_PRIVATE, "--private", NULL, NULL},
	{OPTION_VERSION, "--version", NULL, "print the version"},
	{OPTION_HELP, "--help", NULL, "print this help", 'h'},
	{0},
};

/* A private daemon serves one `tracectl record`, over a socket on standard input: it writes a byte there when it
 * listens, ends when the other side stops writing, and hangs up once its folder is gone. */
static void release_state(void *context)
{
	struct daemon *daemon = context;

	if (daemon->is_private) {
		AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

		log_error(folder_remove(AT_FDCWD, daemon->state_path));
		dup2(nothing, STDERR_FILENO);
		shutdown(STDIN_FILENO, SHUT_RDWR);
	}
	/* A successor need not wait while tracepoints are detached. */
	state_folder_close(&daemon->service.sessions.state);
}

static void shut_down(struct daemon *daemon)
{
	if (!daemon->server)
		return;
	if (daemon->is_private)
		uv_close((uv_handle_t *)&daemon->lifeline, NULL);
	server_close(TAKE(daemon->server));
	sessions_shut_down(&daemon->service.sessions, release_state, daemon);
}

static void on_signal(uv_signal_t *handle, int number)
{
	shut_down(handle->data);
}

static void on_lifeline(uv_poll_t *handle, int status, int events)
{
	shut_down(handle->data);
}

static struct error *start(struct daemon *daemon, uv_loop_t *loop)
{
	TRY(state_folder_open(&daemon->service.sessions.state, daemon->state_path));
	TRY(server_listen(loop, daemon->socket_path, service_handlers(&daemon->service), &daemon->server));
	struct error *error = sessions_load(&daemon->service.sessions);

	if (error) {
		server_close(TAKE(daemon->server));
		return error;
	}
	if (!daemon->is_private) {
		log_message("listening on %s, with sessions in %s", daemon->socket_path, daemon->state_path);
		return NULL;
	}
	uv_poll_init(loop, &daemon->lifeline, STDIN_FILENO);
	daemon->lifeline.data = daemon;
	uv_poll_start(&daemon->lifeline, UV_READABLE, on_lifeline);
	return file_write_all(STDIN_FILENO, "", 1);
}

static struct error *run(struct daemon *daemon)
{
	uv_loop_t loop;

	TRY(host_prepare());
	if (uv_loop_init(&loop))
		return error_new("cannot set up the event loop");
	daemon->service.sessions.loop = &loop;
	for (size_t index = 0; index < ARRAY_LENGTH(ending_signals); index++) {
		uv_signal_init(&loop, &daemon->signals[index]);
		daemon->signals[index].data = daemon;
		uv_signal_start(&daemon->signals[index], on_signal, ending_signals[index]);
		uv_unref((uv_handle_t *)&daemon->signals[index]);
	}
	struct error *error = start(daemon, &loop);

	uv_run(&loop, UV_RUN_DEFAULT);
	for (size_t index = 0; index < ARRAY_LENGTH(ending_signals); index++)
		uv_close((uv_handle_t *)&daemon->signals[index], NULL);
	uv_run(&loop, UV_RUN_DEFAULT);
	uv_loop_close(&loop);
	daemon->service.sessions.loop = NULL;
	sessions_free(&daemon->service.sessions);
	if (error && error->kind == ERROR_PERMISSION)
		return error_advise(error, "run it as root, or give a --state-dir and --socket of your own");
	return error;
}

static struct error *parse_and_run(char **arguments)
{
	struct option_parser parser = {arguments, (const struct option_spec *const[]){option_specs, NULL}};
	struct daemon daemon = {.state_path = DEFAULT_STATE_DIR};
	struct option option;

	while (option_parser_has_more(&parser)) {
		TRY(option_parser_next(&parser, &option));
		if (!option.spec)
			return error_usage("unexpected argument '%s'; see 'tracectld --help'", option.value);
		switch (option.spec->id) {
		case OPTION_SOCKET:
			daemon.socket_path = option.value;
			break;
		case OPTION_STATE_DIR:
			daemon.state_path = option.value;
			break;
		case OPTION_PRIVATE:
			daemon.is_private = true;
			break;
		case OPTION_VERSION:
			puts("tracectld " PACKAGE_VERSION);
			return NULL;
		default:
			puts("Usage: tracectld [OPTION]...\n\nCaptures and stores sessions for tracectl. Runs in the "
			     "foreground.\n\nOptions:");
			option_specs_print(option_specs);
			return NULL;
		}
	}
	daemon.socket_path = endpoint_socket_path(daemon.socket_path);
	return run(&daemon);
}

int main(int argument_count, char **arguments)
{
	struct error *error = parse_and_run(arguments + (argument_count > 0));
	int status = !error ? 0 : error->kind == ERROR_USAGE ? 2 : 1;

	log_error(error);
	return status;
}
