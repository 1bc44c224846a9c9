/* tracectl has no code for the network, and hands these commands to the agent as they were typed. */
#include "client/agent_commands.h"

#include "client/agent/push_settings.h"
#include "client/view_options.h"
#include "protocol/endpoint.h"

const struct option_spec agent_option_specs[] = {
	{"--config", "FILE", "serve and push as this file says, until stopped", .offers = "files"},
	{"--check-config", NULL, "only check the configuration, and print it as JSON"},
	{"--state-dir", "DIR", "keep there how far each push has come (~/.local/state/tracectl)", .offers = "folders"},
	{0},
};

const struct option_spec serve_option_specs[] = {
	{"--listen", "ADDRESS", "HOST:PORT, or a port of 127.0.0.1 (" DEFAULT_LISTEN_ADDRESS ")"},
	{"--session", "LIST", "publish these sessions; the first is /debug/pprof/profile", .offers = "sessions"},
	{"--token-file", "FILE", "demand the bearer token in this file; needed beyond loopback", .offers = "files"},
	{"--tls-cert", "FILE", "speak HTTPS, with this certificate in PEM", .offers = "files"},
	{"--tls-key", "FILE", "and this key", .offers = "files"},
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
	.name = "serve",
	.usage = "--session NAME [OPTION]...",
	.summary = "Publish sessions over HTTP, for pprof, Parca and Prometheus",
	.tables = {serve_option_specs, agent_option_specs},
	.run = hand_over,
};

const struct command push_command = {
	.name = "push",
	.usage = "SOURCE --url URL [OPTION]...",
	.summary = "Send a session or a file to Pyroscope or an OTLP receiver",
	.operands_max = 1,
	.tables = {destination_option_specs, push_option_specs, pace_option_specs, agent_option_specs, pid_option_specs,
		   selection_option_specs, time_option_specs, naming_option_specs, file_option_specs},
	.run = hand_over,
};
