/* A daemon for one command, in a temporary folder. It also cleans up after a client that was killed. */
#pragma once

#include "protocol/channel.h"

struct private_daemon {
	char *socket_path; /* NULL when there is none */
	int lifeline;
};

/* Connects to the daemon at the path or, when none listens there, starts one and connects to that. */
struct error *private_daemon_connect(struct private_daemon *daemon, const char *socket_path, struct channel *out);
/* Returns once its folder is gone. */
void private_daemon_stop(struct private_daemon *daemon);
