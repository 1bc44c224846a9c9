/* The agent's HTTP server. Each connection has a thread, and one request. */
#pragma once

#include "client/agent/serve_settings.h"

struct MHD_Daemon;

struct server {
	const struct serve_settings *settings;
	struct MHD_Daemon *daemon;
	char *url; /* with the port that it got */
};

struct error *server_start(struct server *server);
/* Waits for its threads. */
void server_stop(struct server *server);
