/* How the programs find each other. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/un.h>

/* What the converter finds open when it starts. */
enum { CONVERTER_CHANNEL_FD = 3, CONVERTER_SOURCE_FD = 4, CONVERTER_SCRATCH_FD = 5, CONVERTER_CACHE_FD = 6 };
/* Its arguments, which say that it has a scratch folder, and a socket that leads to a cache. */
#define CONVERTER_SCRATCH_OPTION "--scratch"
#define CONVERTER_CACHE_OPTION "--cache"
/* With this it does not load CTF's plugins, which cannot be loaded in the sandbox. If it then meets CTF data, it exits
 * with the status below before it has written anything, to be started again without this. */
#define CONVERTER_WITHOUT_CTF_OPTION "--without-ctf"
/* Its one argument as an inspector, which answers calls until its channel is closed, and has no source. */
#define CONVERTER_INSPECT_OPTION "--inspect"
/* Its limit of CPU time, and its exit statuses when it is refused memory and when it lacks those plugins. */
enum { CONVERTER_CPU_HOURS = 4, CONVERTER_STATUS_NO_MEMORY = 12, CONVERTER_STATUS_NEEDS_CTF = 13 };

/* The path that was asked for, else TRACECTL_SOCKET, else the default. */
const char *endpoint_socket_path(const char *chosen);
struct error *endpoint_address(const char *path, struct sockaddr_un *out);
struct error *endpoint_connect(const char *path, int *out);
/* Whether the error of endpoint_connect() says that nobody listens. */
bool endpoint_is_absent(const struct error *error);

char *endpoint_daemon_program(void);
char *endpoint_converter_program(void);
char *endpoint_agent_program(void);
/* NULL for a converter that ended in order, and so has told its client how the job went. */
struct error *endpoint_converter_failure(int exit_status, int signal_number);
