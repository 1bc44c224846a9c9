/* What systemd gives and is told: the socket, readiness, a status line, the watchdog and the journal. Without systemd,
 * none of it does anything. */
#pragma once

#include "service/sessions.h"

struct manager {
	uv_timer_t watchdog;
	bool is_ready;
	char *status;
};

/* Sends the log to the journal with its fields, if standard error goes there. Before any thread starts. */
void manager_take_log(void);
/* Gives -1 when no socket was passed. */
struct error *manager_take_socket(int *out);
void manager_open(struct manager *manager, uv_loop_t *loop);
void manager_tell_ready(struct manager *manager);
void manager_tell_status(struct manager *manager, const struct sessions *sessions);
void manager_close(struct manager *manager);
