#include "client/local_converter.h"

#include "base/log.h"
#include "base/vector.h"
#include "protocol/endpoint.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* The last two may be -1. */
static _Noreturn void become_converter(int channel, int source, int scratch, int cache, bool loads_ctf_plugins)
{
	char *program = endpoint_converter_program();
	VECTOR(const char *) words = {0};

	/* First out of the way, since one may have another's number. */
	channel = fcntl(channel, F_DUPFD_CLOEXEC, CONVERTER_CACHE_FD + 1);
	source = fcntl(source, F_DUPFD_CLOEXEC, CONVERTER_CACHE_FD + 1);
	scratch = fcntl(scratch, F_DUPFD_CLOEXEC, CONVERTER_CACHE_FD + 1);
	cache = fcntl(cache, F_DUPFD_CLOEXEC, CONVERTER_CACHE_FD + 1);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	vector_push(&words, program);
	if (dup2(scratch, CONVERTER_SCRATCH_FD) >= 0)
		vector_push(&words, CONVERTER_SCRATCH_OPTION);
	if (dup2(cache, CONVERTER_CACHE_FD) >= 0)
		vector_push(&words, CONVERTER_CACHE_OPTION);
	if (!loads_ctf_plugins)
		vector_push(&words, CONVERTER_WITHOUT_CTF_OPTION);
	vector_push(&words, NULL);
	if (dup2(channel, CONVERTER_CHANNEL_FD) >= 0 && dup2(source, CONVERTER_SOURCE_FD) >= 0)
		execv(program, (char *const *)words.items);
	log_error(error_errno("cannot run %s", program));
	_exit(EXIT_FAILURE);
}

static void *serve_cache(void *server)
{
	cache_server_run(server);
	return NULL;
}

/* Takes the socket. Signals stay with the main thread. */
static void start_cache_thread(struct local_converter *converter, int socket)
{
	sigset_t all, before;

	converter->cache.socket = socket;
	converter->cache.user = geteuid();
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	converter->has_cache_thread = !pthread_create(&converter->cache_thread, NULL, serve_cache, &converter->cache);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!converter->has_cache_thread)
		close(socket);
}

struct error *local_converter_start(struct local_converter *converter, int channel, int source, bool loads_ctf_plugins)
{
	CLEANUP(scratch_close) struct scratch scratch = NO_SCRATCH;
	int ends[] = {-1, -1};

	*converter = (struct local_converter){0};
	TRY(cache_size_from_environment(&converter->cache.size_limit));
	TRY(scratch_open(&scratch, source));
	if (converter->cache.size_limit && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno("cannot create a socket");
	AUTO_CLOSE int near_end = ends[0], far_end = ends[1];

	converter->pid = fork();
	if (converter->pid < 0)
		return error_errno("cannot start the converter");
	if (!converter->pid)
		become_converter(channel, source, scratch.folder, far_end, loads_ctf_plugins);
	if (near_end >= 0)
		start_cache_thread(converter, take_fd(&near_end));
	converter->scratch = scratch;
	scratch = (struct scratch)NO_SCRATCH;
	return NULL;
}

int local_converter_wait(struct local_converter *converter)
{
	int status = 0;

	waitpid(converter->pid, &status, 0);
	if (converter->has_cache_thread)
		pthread_join(converter->cache_thread, NULL);
	scratch_close(&converter->scratch);
	return status;
}
