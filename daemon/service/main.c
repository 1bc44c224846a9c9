/* tracectld: options, start-up and shutdown. */
#include "base/file.h"
#include "base/log.h"
#include "capture/events/tracefs.h"
#include "capture/processes/procfs.h"
#include "config.h"
#include "paths.h"
#include "protocol/endpoint.h"
#include "service/methods.h"
#include "service/snapshots.h"
#include "service/systemd.h"

#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

static const int handled_signals[] = {SIGINT, SIGTERM, SIGHUP};

struct daemon {
	const char *socket_path, *state_path;
	bool is_private;
	struct service service;
	struct server *server;
	struct systemd systemd;
	uv_signal_t signals[ARRAY_LENGTH(handled_signals)];
	uv_poll_t lifeline;
};

static const struct option_spec option_specs[] = {
	{"--config", "FILE", "read this, and the conf.d beside it (" DEFAULT_CONFIG "; none with --state-dir)"},
	{"--check-config", NULL, "only check the configuration, or the FILE that follows, and print it"},
	{"--socket", "PATH", "listen here (TRACECTL_SOCKET, or " DEFAULT_SOCKET ")"},
	{"--state-dir", "DIR", "keep sessions here (" DEFAULT_STATE_DIR ")"},
	{"--private", NULL, NULL},
	{"--version", NULL, "print the version"},
	{"--help", NULL, "print this help", 'h'},
	{0},
};

/* In a pid namespace entered without a new /proc, the numbers there are another namespace's. */
static struct error *ensure_own_proc(void)
{
	char link[16] = "";

	if (readlink("/proc/self", link, sizeof(link) - 1) > 0 && strtol(link, NULL, 10) == getpid())
		return NULL;
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ||
	    mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL))
		return error_errno("/proc is not that of this pid namespace, and a new one cannot be mounted");
	return NULL;
}

/* The kernel stamps records with its own clock, whatever ours is shifted by. */
static struct error *check_clock(void)
{
	AUTO_VECTOR byte_vector text = {0};
	char *offsets = strstr(procfs_read(getpid(), "timens_offsets", &text), "monotonic");

	if (offsets && (strtoll(offsets + strlen("monotonic"), &offsets, 10) || strtoll(offsets, NULL, 10)))
		return error_new("this time namespace shifts the monotonic clock; run the daemon outside it");
	return NULL;
}

/* Fits the process to the machine, before any thread starts. */
static struct error *prepare_host(void)
{
	AUTO_CLOSE int tracefs = -1;
	struct rlimit files;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* Large buffers then go back to the system when they are freed. */
	mallopt(M_MMAP_THRESHOLD, 256 * 1024);
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	TRY(ensure_own_proc());
	/* A failure matters only to captures of tracepoints, which try again and report it. */
	error_free(tracefs_open(&tracefs));
	return check_clock();
}

/* A private daemon serves one `tracectl record`, over a socket on standard input: it writes a byte there when it
 * listens, ends when the other side stops writing, and hangs up once its folder is gone. If a signal ends it while the
 * client is still there, the folder is the client's to save and remove. */
static void release_state(void *context)
{
	struct daemon *daemon = context;

	if (daemon->is_private) {
		AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

		if (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0)
			log_error(folder_remove(AT_FDCWD, daemon->state_path));
		dup2(nothing, STDERR_FILENO);
		shutdown(STDIN_FILENO, SHUT_RDWR);
	}
	/* A successor need not wait while tracepoints are detached. */
	state_folder_close(&daemon->service.sessions.state);
}

static void follow_change(void *context)
{
	struct daemon *daemon = context;
	bool is_settled = configured_reconcile(&daemon->service.configured);

	systemd_tell_status(&daemon->systemd, &daemon->service.sessions);
	if (is_settled)
		systemd_tell_ready(&daemon->systemd);
}

static void note_start(void *context, const char *name, const struct error *error)
{
	struct service *service = &((struct daemon *)context)->service;

	if (error)
		configured_note_failure(&service->configured, name, error);
	else
		retention_reschedule(&service->retention);
}

static void end_readers(void *context, struct session *session)
{
	jobs_evict(&((struct daemon *)context)->service.jobs, session);
}

static void shut_down(struct daemon *daemon)
{
	if (!daemon->server)
		return;
	if (daemon->is_private)
		uv_close((uv_handle_t *)&daemon->lifeline, NULL);
	systemd_close(&daemon->systemd);
	server_close(TAKE(daemon->server));
	configured_close(&daemon->service.configured);
	retention_close(&daemon->service.retention);
	sessions_shut_down(&daemon->service.sessions);
}

static void on_signal(uv_signal_t *handle, int number)
{
	struct daemon *daemon = handle->data;

	if (number == SIGHUP && daemon->server && !daemon->is_private)
		configured_reload(&daemon->service.configured, NULL);
	else
		shut_down(daemon);
}

static void on_lifeline(uv_poll_t *handle, int status, int events)
{
	shut_down(handle->data);
}

static struct error *start(struct daemon *daemon, uv_loop_t *loop)
{
	struct configured *configured = &daemon->service.configured;
	struct sessions *sessions = configured->sessions = &daemon->service.sessions;
	int passed = -1;

	*sessions = (struct sessions){
		.loop = loop,
		.events = {.on_change = follow_change,
			   .on_start = note_start,
			   .on_trigger = snapshots_take_automatic,
			   .on_evict_readers = end_readers,
			   .on_idle = release_state,
			   .context = daemon},
		.is_quiet = daemon->is_private,
		.state = STATE_FOLDER_CLOSED,
	};
	TRY(systemd_take_socket(&passed));
	/* An event that this kernel lacks fails its own session, and not the daemon. */
	TRY(configuration_load(configured->source, false, &configured->current));
	if (daemon->is_private)
		configured->current.limits = (struct budget_limits){.spool_size = INT64_MAX / 2};
	TRY(state_folder_open(&sessions->state, daemon->state_path));
	TRY(server_listen(loop, passed, daemon->socket_path, service_handlers(&daemon->service), &daemon->server));
	struct error *error = sessions_open(sessions);

	if (error) {
		server_close(TAKE(daemon->server));
		return error;
	}
	if (!daemon->is_private)
		log_about(LOG_LEVEL_NOTICE, "listening", NULL, "listening on %s, with sessions in %s",
			  passed < 0 ? daemon->socket_path : "the socket from systemd", daemon->state_path);
	systemd_open(&daemon->systemd, loop);
	configured->retention = &daemon->service.retention;
	retention_open(configured->retention, sessions);
	configured_open(configured);
	if (!daemon->is_private)
		return NULL;
	uv_poll_init(loop, &daemon->lifeline, STDIN_FILENO);
	daemon->lifeline.data = daemon;
	uv_poll_start(&daemon->lifeline, UV_READABLE, on_lifeline);
	return file_write_all(STDIN_FILENO, "", 1);
}

static struct error *run(struct daemon *daemon)
{
	uv_loop_t loop;

	/* A private daemon is no service, even where its client is part of one. */
	if (daemon->is_private) {
		unsetenv("NOTIFY_SOCKET");
		unsetenv("WATCHDOG_USEC");
	} else {
		systemd_take_log();
	}
	TRY(prepare_host());
	if (uv_loop_init(&loop))
		return error_new("cannot set up the event loop");
	for (size_t index = 0; index < ARRAY_LENGTH(handled_signals); index++) {
		uv_signal_init(&loop, &daemon->signals[index]);
		daemon->signals[index].data = daemon;
		uv_signal_start(&daemon->signals[index], on_signal, handled_signals[index]);
		uv_unref((uv_handle_t *)&daemon->signals[index]);
	}
	struct error *error = start(daemon, &loop);

	uv_run(&loop, UV_RUN_DEFAULT);
	for (size_t index = 0; index < ARRAY_LENGTH(handled_signals); index++)
		uv_close((uv_handle_t *)&daemon->signals[index], NULL);
	uv_run(&loop, UV_RUN_DEFAULT);
	uv_loop_close(&loop);
	daemon->service.sessions.loop = NULL;
	configured_free(&daemon->service.configured);
	sessions_free(&daemon->service.sessions);
	if (error && error->kind == ERROR_PERMISSION)
		return error_advise(error, "run it as root, or give a --state-dir and --socket of your own");
	return error;
}

static struct error *check_configuration(struct configuration_source source)
{
	CLEANUP(configuration_free) struct configuration configuration;

	TRY(configuration_load(source, true, &configuration));
	if (configuration.group_id < 0 && strcasecmp(configuration.group, DEFAULT_GROUP) != 0)
		log_message("warning: there is no group '%s', so only root may do everything", configuration.group);
	AUTO_JSON json_t *description = configuration_describe(&configuration);

	json_dumpf(description, stdout, JSON_INDENT(2) | JSON_SORT_KEYS);
	putchar('\n');
	return NULL;
}

static struct error *parse_and_run(char **arguments)
{
	struct option_parser parser = {arguments, (const struct option_spec *const[]){option_specs, NULL}};
	struct daemon daemon = {0};
	struct configuration_source *source = &daemon.service.configured.source;
	bool only_checks = false;
	struct option option;

	while (option_parser_has_more(&parser)) {
		TRY(option_parser_next(&parser, &option));
		if (!option.spec && (!only_checks || source->path))
			return error_usage("unexpected argument '%s'; see 'tracectld --help'", option.value);
		if (!option.spec || option_is(&option, "--config")) {
			source->path = option.value;
		} else if (option_is(&option, "--socket")) {
			daemon.socket_path = option.value;
		} else if (option_is(&option, "--state-dir")) {
			daemon.state_path = option.value;
		} else if (option_is(&option, "--version")) {
			puts("tracectld " PACKAGE_VERSION);
			return NULL;
		} else if (option_is(&option, "--help")) {
			puts("Usage: tracectld [OPTION]...\n\nCaptures and stores sessions for tracectl. Runs in the "
			     "foreground.\n\nOptions:");
			options_print_help(parser.tables);
			return NULL;
		} else {
			only_checks |= option_is(&option, "--check-config");
			daemon.is_private |= option_is(&option, "--private");
		}
	}
	/* A daemon with a folder of its own is not the machine's, and must not run the machine's sessions. */
	if (!source->path && !daemon.state_path)
		*source = (struct configuration_source){DEFAULT_CONFIG, true};
	daemon.state_path = daemon.state_path ?: DEFAULT_STATE_DIR;
	daemon.socket_path = endpoint_socket_path(daemon.socket_path);
	return only_checks ? check_configuration(*source) : run(&daemon);
}

int main(int argument_count, char **arguments)
{
	struct error *error = parse_and_run(arguments + (argument_count > 0));

	if (!error)
		return 0;
	int status = error->kind == ERROR_USAGE ? 2 : 1;

	log_error(error);
	return status;
}
