/* tracectl has no code for the network, and hands these commands to the agent as they were typed. */
#include "client/agent_commands.h"

#include "client/view_options.h"
#include "protocol/endpoint.h"

const struct option_spec agent_option_specs[] = {
	{OPTION_CONFIG, "--config", "FILE", "serve and push as this file says, until stopped"},
	{OPTION_CHECK_CONFIG, "--check-config", NULL, "only check the configuration, and print it as JSON"},
	{OPTION_STATE_DIR, "--state-dir", "DIR", "keep there how far each push has come (~/.local/state/tracectl)"},
	{0},
};

const struct option_spec serve_option_specs[] = {
	{OPTION_LISTEN, "--listen", "ADDRESS", "HOST:PORT, or a port of 127.0.0.1 (" DEFAULT_LISTEN_ADDRESS ")"},
	{OPTION_SESSION, "--session", "LIST", "publish these sessions; the first is /debug/pprof/profile"},
	{OPTION_TOKEN_FILE, "--token-file", "FILE", "demand the bearer token in this file; needed beyond loopback"},
	{OPTION_TLS_CERT, "--tls-cert", "FILE", "speak HTTPS, with this certificate in PEM"},
	{OPTION_TLS_KEY, "--tls-key", "FILE", "and this key"},
	{0},
};

const struct option_spec destination_option_specs[] = {
	{OPTION_URL, "--url", "URL", "Pyroscope's, such as http://localhost:4040"},
	{OPTION_LABEL, "--label", "LIST", "add these labels, each as NAME=VALUE; may be repeated"},
	{OPTION_USER, "--user", "NAME", "for basic authentication"},
	{OPTION_PASSWORD_FILE, "--password-file", "FILE", "has that user's password"},
	{OPTION_TOKEN_FILE, "--token-file", "FILE", "has a bearer token"},
	{OPTION_TENANT, "--tenant", "NAME", "send this as X-Scope-OrgID"},
	{OPTION_CA_FILE, "--ca-file", "FILE", "trust these certificates, and not the system's"},
	{0},
};

const struct option_spec pace_option_specs[] = {
	{OPTION_INTERVAL, "--interval", "TIME", "with --follow: the length of each profile (15s)"},
	{OPTION_CATCH_UP, "--catch-up", "TIME", "with --follow: skip what is older than this (59m)"},
	{0},
};

static const struct option_spec push_option_specs[] = {
	{OPTION_KEEP_PUSHING, "--follow", NULL, "go on pushing a session until it ends"},
	{OPTION_RETRY_FOR, "--retry-for", "TIME",
	 "without --follow: give up on a busy or absent server after this (10s)"},
	{OPTION_NOW, "--now", NULL, "date the profile now, since Pyroscope refuses old ones"},
	{0},
};

static struct error *hand_over(struct invocation *invocation)
{
	AUTO_FREE char *program = endpoint_agent_program();

	execv(program, invocation->arguments);
	return error_advise(error_errno("cannot run %s", program),
			    "it is built where libmicrohttpd and libcurl are installed");
}

const struct command serve_command = {
	"serve",
	"--session NAME [OPTION]...",
	"Publish sessions over HTTP, for pprof, Parca and Prometheus",
	.tables = {serve_option_specs, agent_option_specs},
	.run = hand_over,
};

const struct command push_command = {
	"push",
	"SOURCE --url URL [OPTION]...",
	"Send a session or a file to Pyroscope",
	.operands_max = 1,
	.tables = {destination_option_specs, push_option_specs, pace_option_specs, agent_option_specs, pid_option_specs,
		   selection_option_specs, time_option_specs, naming_option_specs, file_option_specs},
	.run = hand_over,
};
