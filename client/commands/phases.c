/* pause, resume and mark. They print nothing, since a script may call them in the middle of what it measures. */
#include "client/command.h"
#include "client/connection.h"
#include "client/printing.h"

static const struct option_spec option_specs[] = {
	{"--session", "NAME", "this session (TRACECTL_SESSION, or your one running session)", .offers = "sessions"},
	{0},
};

static struct error *call(const struct invocation *invocation, const char *method)
{
	const char *name = invocation_value(invocation, "--session") ?: getenv("TRACECTL_SESSION"),
		   *mark = invocation->operands.items[0];
	json_t *parameters = json_pack("{s:o*, s:o*}", "session", name && *name ? json_text(name) : NULL, "name",
				       mark ? json_text(mark) : NULL);
	AUTO_JSON json_t *session = NULL;

	TRY(daemon_call(invocation->socket_path, method, parameters, &session));
	if (invocation->wants_json)
		print_json(session);
	return NULL;
}

static struct error *run_pause(struct invocation *invocation)
{
	return call(invocation, "Pause");
}

static struct error *run_resume(struct invocation *invocation)
{
	return call(invocation, "Resume");
}

static struct error *run_mark(struct invocation *invocation)
{
	return call(invocation, "Mark");
}

const struct command pause_command = {.name = "pause",
				      .usage = "[OPTION]...",
				      .summary = "Capture nothing until 'tracectl resume'",
				      .tables = {option_specs},
				      .run = run_pause};
const struct command resume_command = {.name = "resume",
				       .usage = "[OPTION]...",
				       .summary = "Go on capturing",
				       .tables = {option_specs},
				       .run = run_resume};
const struct command mark_command = {.name = "mark",
				     .usage = "NAME [OPTION]...",
				     .summary = "Give this moment a name, for --between",
				     .operands_min = 1,
				     .operands_max = 1,
				     .tables = {option_specs},
				     .run = run_mark};
