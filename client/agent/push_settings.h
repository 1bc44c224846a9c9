/* What to push, and where to. */
#pragma once

#include "client/command.h"

struct push_settings {
	char *name;   /* of a push that goes on: in messages, in metrics and of its files */
	char *source; /* a session or, for a single push, a file */
	char *url;    /* without a user and a password, so it can be shown */
	char *user, *password, *token, *tenant, *ca_file; /* or NULL */
	json_t *labels;					  /* the user's, and the host */
	json_t *view;
	uint64_t interval_ns, catch_up_ns, retry_ns;
};

/* Even after an error there are settings to free. */
struct error *push_settings_parse(const struct invocation *invocation, const char *source, bool goes_on,
				  struct push_settings *out);
void push_settings_free(struct push_settings *settings);
