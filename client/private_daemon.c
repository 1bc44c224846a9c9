#include "client/private_daemon.h"

#include "base/file.h"
#include "base/log.h"
#include "client/connection.h"
#include "protocol/endpoint.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* A daemon that has closed its connections has this long to finish ending. */
enum { ENDING_PATIENCE_MS = 60000 };

static struct error *spawn(const char *folder, const char *socket_path, int lifeline, pid_t *out)
{
	AUTO_FREE char *program = endpoint_daemon_program();
	char *arguments[] = {program,	 "--private",	      "--state-dir", (char *)folder,
			     "--socket", (char *)socket_path, NULL};
	CLEANUP(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
	CLEANUP(posix_spawnattr_destroy) posix_spawnattr_t attributes;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, lifeline, STDIN_FILENO);
	/* It outlives us while it detaches, and must not hold open a pipe whose end somebody awaits. */
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
	posix_spawnattr_init(&attributes);
	/* Ctrl-C is for the command. */
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	errno = posix_spawn(out, program, &actions, &attributes, arguments, environ);
	return errno ? error_errno("cannot run %s", program) : NULL;
}

static struct error *launch(struct private_daemon *daemon)
{
	struct sockaddr_un address;
	int ends[2];
	char ready;

	if (strlen(daemon->socket_path) >= sizeof(address.sun_path))
		return error_new("%s is too long a path to hold a socket; set TMPDIR to a shorter one",
				 temporary_folder());
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno("cannot create a socket");
	AUTO_CLOSE int lifeline = ends[0];
	struct error *error = spawn(daemon->folder, daemon->socket_path, ends[1], &daemon->pid);

	close(ends[1]);
	if (error || read(lifeline, &ready, 1) != 1)
		return error ?: error_new("no daemon is running, and one for this command did not start");
	daemon->lifeline = take_fd(&lifeline);
	return NULL;
}

static struct error *start(struct private_daemon *daemon)
{
	AUTO_FREE char *pattern = string_format("%s/tracectl-XXXXXX", temporary_folder());
	char *folder = mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;

	if (!folder)
		return error_advise(error_errno("cannot create a folder in %s", temporary_folder()),
				    "set TMPDIR to another");
	*daemon = (struct private_daemon){
		.folder = folder, .socket_path = string_format("%s/socket", folder), .lifeline = -1};
	return launch(daemon);
}

struct error *private_daemon_connect(struct private_daemon *daemon, const char *socket_path, struct channel *out)
{
	struct error *error = connection_open(socket_path, 0, out);

	if (!error || error->kind != ERROR_NO_DAEMON)
		return error;
	error_free(error);
	TRY(start(daemon));
	return connection_open(daemon->socket_path, 0, out);
}

struct error *private_daemon_revive(struct private_daemon *daemon)
{
	struct error *silence = daemon_call(daemon->socket_path, "List", json_object(), NULL);

	if (!silence)
		return NULL;
	if (poll(&(struct pollfd){daemon->lifeline, POLLIN}, 1, ENDING_PATIENCE_MS) <= 0)
		return silence;
	error_free(silence);
	/* Its lock on the folder goes only with its last descriptor. */
	waitpid(daemon->pid, NULL, 0);
	cleanup_close(&daemon->lifeline);
	return launch(daemon);
}

void private_daemon_keep_folder(struct private_daemon *daemon)
{
	/* One that is still running would remove the folder when we hang up. */
	if (daemon->lifeline >= 0 && !kill(daemon->pid, SIGKILL))
		waitpid(daemon->pid, NULL, 0);
	free(TAKE(daemon->folder));
}

void private_daemon_stop(struct private_daemon *daemon)
{
	char nothing;

	if (!daemon->socket_path)
		return;
	shutdown(daemon->lifeline, SHUT_WR);
	while (read(daemon->lifeline, &nothing, 1) > 0)
		continue;
	cleanup_close(&daemon->lifeline);
	/* A daemon that died, or never started, has left it. */
	if (daemon->folder && !access(daemon->folder, F_OK))
		log_error(folder_remove(AT_FDCWD, daemon->folder));
	free(TAKE(daemon->folder));
	free(TAKE(daemon->socket_path));
}
