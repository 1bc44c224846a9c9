/* What systemd gives and is told: the socket, readiness, a status line, the watchdog and the journal. Without systemd,
 * none of it does anything. */
#pragma once

#include "service/sessions.h"

struct systemd {
	uv_timer_t watchdog;
	bool is_ready;
	char *status;
};

/* Sends the log to the journal with its fields, if standard error goes there. Before any thread starts. */
void systemd_take_log(void);
/* Gives -1 when no socket was passed. */
struct error *systemd_take_socket(int *out);
void systemd_open(struct systemd *systemd, uv_loop_t *loop);
void systemd_tell_ready(struct systemd *systemd);
void systemd_tell_status(struct systemd *systemd, const struct sessions *sessions);
void systemd_close(struct systemd *systemd);
