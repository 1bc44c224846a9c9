#include "protocol/endpoint.h"

#include "base/memory.h"
#include "paths.h"

#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

const char *endpoint_socket_path(const char *chosen)
{
	const char *inherited = getenv("TRACECTL_SOCKET");

	if (chosen)
		return chosen;
	return inherited && *inherited ? inherited : DEFAULT_SOCKET;
}

struct error *endpoint_address(const char *path, struct sockaddr_un *out)
{
	*out = (struct sockaddr_un){.sun_family = AF_UNIX};
	if (!*path || strlen(path) >= sizeof(out->sun_path))
		return error_usage("the socket path '%s' must be 1 to %zu bytes long; choose another with --socket",
				   path, sizeof(out->sun_path) - 1);
	memcpy(out->sun_path, path, strlen(path));
	return NULL;
}

struct error *endpoint_connect(const char *path, int *out)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;

	TRY(endpoint_address(path, &address));
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		return error_errno("cannot connect to %s", path);
	*out = take_fd(&fd);
	return NULL;
}

bool endpoint_is_absent(const struct error *error)
{
	return error && (error->system_code == ENOENT || error->system_code == ECONNREFUSED);
}

/* In a build folder the programs lie side by side. */
static char *find_program(const char *name, const char *installed_in)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *sibling = self ? string_format("%s/%s", dirname(self), name) : NULL;

	return sibling && !access(sibling, X_OK) ? TAKE(sibling) : string_format("%s/%s", installed_in, name);
}

char *endpoint_daemon_program(void)
{
	return find_program("tracectld", SBINDIR);
}

char *endpoint_agent_program(void)
{
	return find_program("tracectl-agent", PKGLIBEXECDIR);
}

struct error *endpoint_converter_failure(int exit_status, int signal_number)
{
	static const char advice[] = "convert a part of the source, as with --time-end or --pid";

	if (signal_number == SIGXCPU)
		return error_of_kind(ERROR_LIMIT, "the converter reached its limit of CPU time, at most %d hours; %s",
				     CONVERTER_CPU_HOURS, advice);
	if (signal_number == SIGKILL)
		return error_new("the converter was killed, perhaps for lack of memory; if so, %s", advice);
	if (signal_number == SIGSEGV || signal_number == SIGBUS || signal_number == SIGABRT ||
	    signal_number == SIGILL || signal_number == SIGFPE)
		return error_new("the converter crashed with signal %d (%s); the source is unharmed, and --no-symbols "
				 "may get past the fault",
				 signal_number, strsignal(signal_number));
	if (signal_number)
		return error_new("the converter was ended by signal %d (%s)", signal_number, strsignal(signal_number));
	if (exit_status == CONVERTER_STATUS_NO_MEMORY)
		return error_of_kind(ERROR_LIMIT, "the converter ran out of memory; %s", advice);
	return exit_status ? error_new("the converter failed with status %d", exit_status) : NULL;
}

char *endpoint_converter_program(void)
{
	return find_program("tracectl-convert", PKGLIBEXECDIR);
}
