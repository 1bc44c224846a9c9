/* What to push, and where to. */
#pragma once

#include "client/command.h"
#include "options/view.h"

struct push_settings {
	char *name;	/* of a push that goes on: in messages, in metrics and of its files */
	char *source;	/* a session or, for a single push, a file */
	char *url;	/* without a user and a password, so it can be shown */
	char *protocol; /* as it was given, or NULL */
	const struct destination *destination;
	char *user, *password, *token, *tenant, *ca_file; /* or NULL */
	json_t *labels;					  /* the user's, and the host */
	json_t *view;
	int64_t interval_ns, catch_up_ns, retry_ns;
};

/* Even after an error there are settings to free. */
struct error *push_settings_parse(const struct invocation *invocation, const char *source, bool goes_on,
				  struct push_settings *out);
void push_settings_free(struct push_settings *settings);

#define PUSH_MEMBER(kind, member) OPTION_MEMBER(OWNER_PUSH, struct push_settings, kind, member)

/* The options of the first two tables are also keys of the configuration. */
OPTION_TABLE destination_option_specs[] = {
	{"--url", "URL", "the server's, such as http://localhost:4040"},
	{"--protocol", "NAME", "what the server speaks; pyroscope, unless the URL ends in OTLP's path",
	 PUSH_MEMBER(TEXT, protocol), .choices = "pyroscope, otlp"},
	{"--label", "LIST", "add these labels, each as NAME=VALUE; may be repeated"},
	{"--user", "NAME", "for basic authentication", PUSH_MEMBER(TEXT, user)},
	{"--password-file", "FILE", "has that user's password", .offers = "files"},
	{"--token-file", "FILE", "has a bearer token", .offers = "files"},
	{"--tenant", "NAME", "send this as X-Scope-OrgID", PUSH_MEMBER(TEXT, tenant)},
	{"--ca-file", "FILE", "trust these certificates, and not the system's", PUSH_MEMBER(TEXT, ca_file),
	 .offers = "files"},
	{0},
};

OPTION_TABLE pace_option_specs[] = {
	{"--interval", "TIME", "with --follow: the length of each profile", PUSH_MEMBER(DURATION, interval_ns),
	 .minimum = "1s", .maximum = "365d", .fallback = "15s"},
	{"--catch-up", "TIME", "with --follow: skip what is older than this", PUSH_MEMBER(DURATION, catch_up_ns),
	 .minimum = "1s", .maximum = "365d", .fallback = "59m"},
	{0},
};

OPTION_TABLE push_option_specs[] = {
	{"--follow", NULL, "go on pushing a session until it ends"},
	{"--retry-for", "TIME", "without --follow: give up on a busy or absent server after this",
	 PUSH_MEMBER(DURATION, retry_ns), .fallback = "10s"},
	{"--now", NULL, "date the profile now, since Pyroscope refuses old ones", VIEW_MEMBER(FLAG, dated_now)},
	{0},
};
