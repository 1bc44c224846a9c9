#include "client/program.h"

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127, STATUS_SIGNAL_BASE = 128 };
enum { DESCRIPTION_SIZE_MAX = 1024 };

char *program_find_file(const char *name)
{
	AUTO_FREE char *folders = string_copy(strchr(name, '/') ? "" : getenv("PATH") ?: "");
	char *found = realpath(name, NULL);

	for (char *rest = folders, *folder; !found && (folder = strsep(&rest, ":")) && *folder;) {
		AUTO_FREE char *path = string_format("%s/%s", folder, name);

		found = realpath(path, NULL);
	}
	return found;
}

char *program_describe(char **arguments)
{
	AUTO_FREE char *path = program_find_file(arguments[0]);
	AUTO_CLOSE int fd = path ? regular_file_reopen(open(path, O_PATH | O_CLOEXEC)) : -1;
	char start[DESCRIPTION_SIZE_MAX] = "";
	bool is_script = read(fd, start, sizeof(start) - 1) > 0 && string_starts_with(start, "#!");
	char *text = memory_copy(start, is_script ? strcspn(start, "\n") : 0);

	for (; *arguments && strlen(text) < DESCRIPTION_SIZE_MAX; arguments++) {
		AUTO_FREE char *before = text;

		text = string_format("%s %.*s", before, DESCRIPTION_SIZE_MAX, *arguments);
	}
	return text;
}

static void wait_and_execute(int gate, char **arguments, const char *socket_path)
{
	char session[128] = "";

	if (read(gate, session, sizeof(session) - 1) <= 0)
		_exit(EXIT_FAILURE);
	/* The program may change its folder. */
	setenv("TRACECTL_SOCKET", *socket_path == '/' ? socket_path : realpath(socket_path, NULL) ?: socket_path, true);
	setenv("TRACECTL_SESSION", session, true);
	execvp(arguments[0], arguments);
	int status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;

	log_error(error_errno("cannot run %s", arguments[0]));
	send(gate, "", 1, MSG_NOSIGNAL);
	_exit(status);
}

struct error *program_prepare(struct program *program, char **arguments, const char *socket_path)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_errno("cannot create a socket");
	AUTO_CLOSE int near_end = ends[0], far_end = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_errno("cannot start a process");
	if (!pid) {
		close(near_end);
		wait_and_execute(far_end, arguments, socket_path);
	}
	/* If it were ignored, the exit status would be thrown away. */
	signal(SIGCHLD, SIG_DFL);
	*program = (struct program){pid, take_fd(&near_end)};
	return NULL;
}

/* A signal that is meant to end the run ends the program, and the capture is then saved. */
static int await(int pid, const sigset_t *signals)
{
	siginfo_t received;
	int status = 0;

	while (!waitpid(pid, &status, WNOHANG)) {
		int number = sigwaitinfo(signals, &received);

		/* What the terminal sends has reached the program too. */
		if (number > 0 && number != SIGCHLD && (received.si_code != SI_KERNEL || number == SIGHUP))
			kill(pid, number);
	}
	while (sigtimedwait(signals, NULL, &(struct timespec){0}) > 0)
		continue;
	return WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

bool program_run(struct program *program, const char *session, int *exit_status)
{
	static const int awaited[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP};
	sigset_t signals, before;
	char failure;

	sigemptyset(&signals);
	for (size_t index = 0; index < ARRAY_LENGTH(awaited); index++)
		sigaddset(&signals, awaited[index]);
	sigprocmask(SIG_BLOCK, &signals, &before);
	send(program->gate, session, strlen(session), MSG_NOSIGNAL);
	bool has_started = read(program->gate, &failure, 1) != 1;

	*exit_status = await(program->pid, &signals);
	sigprocmask(SIG_SETMASK, &before, NULL);
	close(program->gate);
	program->pid = 0;
	return has_started;
}

void program_abandon(struct program *program)
{
	if (!program->pid)
		return;
	close(program->gate);
	waitpid(program->pid, NULL, 0);
	program->pid = 0;
}
