/* The parameters of the Start method, checked. */
#pragma once

#include "capture/request.h"
#include "protocol/channel.h"

struct start_options {
	char *name; /* NULL leaves the choice to the daemon */
	struct capture_request request;
	uint64_t duration_ns, delay_ns;
	bool ends_with_client;
	char *scope; /* what is captured, in words */
};

/* Even after an error there are options to free. */
struct error *start_options_parse(const struct message *message, struct start_options *out);
void start_options_free(struct start_options *options);
bool session_name_is_valid(const char *name);
