/* The options that say what to capture, as the parameters of the daemon's Start. */
#pragma once

#include "client/command.h"
#include "options/session.h"
#include "protocol/channel.h"

struct capture_options {
	json_t *parameters;
	int_vector descriptors;
	bool has_target;
};

struct error *capture_options_parse(const struct invocation *invocation, struct capture_options *out);
struct error *capture_options_add_process(struct capture_options *options, int pid);
void capture_options_free(struct capture_options *options);
