/* How the programs find each other. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/un.h>

/* What the converter finds open when it starts. */
enum { CONVERTER_CHANNEL_FD = 3, CONVERTER_SOURCE_FD = 4, CONVERTER_SCRATCH_FD = 5 };
/* Its one argument, when it has a scratch folder. */
#define CONVERTER_SCRATCH_OPTION "--scratch"
/* Its one argument as an inspector, which answers calls until its channel is closed, and has no source. */
#define CONVERTER_INSPECT_OPTION "--inspect"
/* Its limit of CPU time, and its exit status when it is refused memory. */
enum { CONVERTER_CPU_HOURS = 4, CONVERTER_STATUS_NO_MEMORY = 12 };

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
