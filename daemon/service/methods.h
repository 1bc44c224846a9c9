/* The socket's methods, as docs/reference/protocol.md lists them. */
#pragma once

#include "service/configured.h"
#include "service/jobs.h"

struct service {
	struct sessions sessions;
	struct retention retention;
	struct configured configured;
	struct jobs jobs;
};

struct server_handlers service_handlers(struct service *service);
