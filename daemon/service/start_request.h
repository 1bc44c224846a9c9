/* Turns the parameters of the Start method into a capture request. A plain option needs no code here, since its row in
 * options/session.h has it read and checked. This file adds the targets and probes, which arrive as descriptors. */
#pragma once

#include "capture/request.h"
#include "options/values.h"
#include "protocol/channel.h"

/* Refuses a target that the owner may not have. Even after an error there is a request to free. */
struct error *start_request_parse(const struct message *message, const struct user *owner,
				  struct capture_request *request);
/* Sets what a session's description says of it. */
void start_request_describe(const struct capture_request *request, json_t *description);
void start_request_free(struct capture_request *request);

bool session_name_is_valid(const char *name);
/* Leaves `out` alone when the parameters have no name. */
struct error *session_name_parse(const json_t *parameters, char **out);
