/* What to publish, where, and to whom. */
#pragma once

#include "client/command.h"

#include <netdb.h>

/* All zeroes is nothing. */
struct serve_settings {
	struct addrinfo *address;
	string_vector sessions;
	char *token, *certificate, *key; /* the contents of their files, or NULL */
};

/* Even after an error there are settings to free. */
struct error *serve_settings_parse(const struct invocation *invocation, struct serve_settings *out);
/* As a URL. */
char *serve_settings_describe(const struct serve_settings *settings, const struct sockaddr *address);
void serve_settings_free(struct serve_settings *settings);
