/* A daemon for one command, in a temporary folder. It also cleans up after a client that was killed. */
#pragma once

#include "protocol/channel.h"

struct private_daemon {
	char *socket_path; /* NULL when there is none */
	char *folder;
	pid_t pid;
	int lifeline; /* the daemon ends when we close this socket, and it hangs up when it ends */
};

/* Connects to the daemon at the path or, when none listens there, starts one and connects to that. */
struct error *private_daemon_connect(struct private_daemon *daemon, const char *socket_path, struct channel *out);
/* If the daemon has died, starts another on its folder, which finds what was written as an interrupted session. */
struct error *private_daemon_revive(struct private_daemon *daemon);
/* Ends the daemon and leaves its folder, for a session that could be saved in no other way. */
void private_daemon_keep_folder(struct private_daemon *daemon);
/* Returns once its folder is gone. */
void private_daemon_stop(struct private_daemon *daemon);
