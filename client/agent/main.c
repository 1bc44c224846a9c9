/* tracectl-agent: runs `serve` and `push` for tracectl and, without a command, what its configuration says. */
#include "base/clock.h"
#include "base/log.h"
#include "client/agent/clients.h"
#include "client/agent/configuration.h"
#include "client/agent/push_once.h"
#include "client/agent/pusher.h"
#include "client/agent/server.h"
#include "client/agent/sessions.h"
#include "client/agent/stopping.h"
#include "client/agent_commands.h"
#include "client/command_line.h"
#include "client/printing.h"
#include "paths.h"

#include <curl/curl.h>
#include <signal.h>
#include <xxhash.h>

#define AUTO_CONFIGURATION CLEANUP(configuration_free)

struct agent {
	struct server server;
	VECTOR(struct pusher *) pushers;
};

static struct error *find_state_folder(const struct invocation *invocation, char **out)
{
	const char *chosen = invocation_value(invocation, "--state-dir"), *base = getenv("XDG_STATE_HOME"),
		   *home = getenv("HOME");

	if (chosen)
		*out = string_copy(chosen);
	else if (base && *base)
		*out = string_format("%s/tracectl", base);
	else if (home && *home)
		*out = string_format("%s/.local/state/tracectl", home);
	return *out ? NULL : error_usage("HOME is not set; give --state-dir");
}

/* They may come later. */
static void warn_of_absent_sessions(const string_vector *names)
{
	AUTO_JSON json_t *list = NULL;
	struct error *error = sessions_list(&list);

	if (error)
		log_error(error_wrap(error, "warning"));
	vector_for_each(name, names)
		if (list && !sessions_find(list, *name))
			log_error(error_wrap(sessions_refuse_absent(*name), "warning"));
}

static struct error *start_serving(struct server *server, bool as_json)
{
	TRY(server_start(server));
	AUTO_JSON json_t *description = json_pack("{s:s}", "url", server->url);

	warn_of_absent_sessions(&server->settings->sessions);
	if (as_json)
		print_json(description);
	else
		log_message("listening on %s", server->url);
	fflush(stdout);
	return NULL;
}

static struct error *start(struct agent *agent, const struct invocation *invocation,
			   const struct configuration *configuration)
{
	AUTO_FREE char *state_folder = NULL;

	TRY(configuration->pushes.count ? find_state_folder(invocation, &state_folder) : NULL);
	vector_for_each(push, &configuration->pushes)
		TRY(pusher_open(push, state_folder, invocation_value(invocation, "--follow"),
				vector_extend(&agent->pushers, 1)));
	TRY(configuration->serve.address ? start_serving(&agent->server, invocation->wants_json) : NULL);
	vector_for_each(pusher, &agent->pushers)
		TRY(pusher_start(*pusher));
	return NULL;
}

static struct error *run(const struct invocation *invocation, const struct configuration *configuration)
{
	struct agent agent = {{&configuration->serve}};

	if (invocation_value(invocation, "--check-config")) {
		AUTO_JSON json_t *description = configuration_describe(configuration);

		print_json(description);
		return NULL;
	}
	sessions_set_socket(invocation->socket_path);
	stopping_catch_signals();
	struct error *error = start(&agent, invocation, configuration);

	while (!error && stopping_sleep(NS_PER_SECOND, -1))
		clients_end_overdue();
	stopping_begin();
	server_stop(&agent.server);
	vector_for_each(pusher, &agent.pushers)
		error = error_first(error, pusher_close(*pusher));
	vector_free(&agent.pushers);
	return error;
}

static struct error *run_configured(struct invocation *invocation)
{
	AUTO_CONFIGURATION struct configuration configuration = {0};

	vector_for_each(option, &invocation->options)
		if (!STRING_IS_ONE_OF(option->spec->name, "--socket", "--json", "--config", "--check-config",
				      "--state-dir"))
			return error_usage("with --config, the file says what to do; leave %s out", option->spec->name);
	if (invocation->operands.count)
		return error_usage("with --config, the file says what to do; leave '%s' out",
				   invocation->operands.items[0]);
	TRY(configuration_load(invocation_value(invocation, "--config") ?: DEFAULT_AGENT_CONFIG, &configuration));
	return run(invocation, &configuration);
}

static bool is_configured(const struct invocation *invocation)
{
	return invocation_value(invocation, "--config") || invocation_value(invocation, "--check-config");
}

static struct error *serve(struct invocation *invocation)
{
	AUTO_CONFIGURATION struct configuration configuration = {0};

	if (is_configured(invocation))
		return run_configured(invocation);
	TRY(serve_settings_parse(invocation, &configuration.serve));
	if (!configuration.serve.sessions.count)
		return error_usage("nothing is published unless it is named; give --session NAME");
	return run(invocation, &configuration);
}

/* Each destination and selection has a position of its own. How frames are named does not change which records go. */
static char *name_push(const struct push_settings *settings)
{
	static const char *const keys[] = {"events", "processes", "pids", "tids", "where"};
	AUTO_JSON json_t *selection = json_object();

	for (size_t index = 0; index < ARRAY_LENGTH(keys); index++)
		json_object_set(selection, keys[index], json_object_get(settings->view, keys[index]));
	AUTO_FREE char *text = json_dumps(selection, 0);
	AUTO_FREE char *identity = string_format("%s %s %s", settings->url, settings->tenant ?: "", text);

	return string_format("%s-%08x", settings->source, XXH32(identity, strlen(identity), 0));
}

static struct error *push(struct invocation *invocation)
{
	AUTO_CONFIGURATION struct configuration configuration = {0};

	if (is_configured(invocation))
		return run_configured(invocation);
	if (!invocation->operands.count)
		return error_usage("an argument is missing; usage: tracectl push %s, or tracectl push --config FILE",
				   push_command.usage);
	if (!invocation_value(invocation, "--follow"))
		return push_once(invocation);
	struct push_settings *settings = vector_extend(&configuration.pushes, 1);

	TRY(push_settings_parse(invocation, invocation->operands.items[0], true, settings));
	settings->name = name_push(settings);
	return run(invocation, &configuration);
}

int main(int argument_count, char **arguments)
{
	static const struct command configured = {.name = "agent",
						  .usage = "[OPTION]...",
						  .summary = "Serve and push as " DEFAULT_AGENT_CONFIG " says",
						  .tables = {agent_option_specs},
						  .run = run_configured};
	struct command serving = serve_command, pushing = push_command;

	serving.run = serve;
	pushing.run = push;
	signal(SIGPIPE, SIG_IGN);
	curl_global_init(CURL_GLOBAL_DEFAULT);
	return command_line_run(
		&(struct command_set){(const struct command *const[]){&serving, &pushing, NULL}, &configured},
		arguments);
}
