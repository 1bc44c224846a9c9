/* The parameters of the Start method, checked. */
#pragma once

#include "capture/request.h"
#include "options/values.h"
#include "protocol/channel.h"
#include "service/room.h"

struct start_options {
	struct capture_request request;
	struct roll_limits roll;
	char *scope; /* what is captured, in words */
};

/* Refuses a target that the owner may not have. Even after an error there are options to free. */
struct error *start_options_parse(const struct message *message, const struct user *owner, struct start_options *out);
/* Sets what a session's description says of them. */
void start_options_describe(const struct start_options *options, json_t *description);
void start_options_free(struct start_options *options);

bool session_name_is_valid(const char *name);
/* Leaves `out` alone when the parameters have no name. */
struct error *session_name_parse(const json_t *parameters, char **out);
