#include "client/capture_options.h"
#include "client/connection.h"
#include "client/conversion.h"
#include "client/printing.h"
#include "client/private_daemon.h"
#include "client/program.h"
#include "client/view_options.h"

static struct error *save_as_bundle(struct private_daemon *daemon, const char *session, const char *path)
{
	AUTO_CONVERSION struct conversion conversion = {.view = json_object()};

	if (!access(path, F_OK))
		return error_new("%s exists", path);
	TRY(output_files_add(&conversion.outputs, path, NULL, NULL));
	TRY(private_daemon_revive(daemon));
	return conversion_run_on_session(&conversion, daemon->socket_path, session);
}

/* Adds to a failure where the capture is. A private daemon's session would go with it, and the run may be hard to
 * repeat. */
static struct error *rescue(struct error *error, struct private_daemon *daemon, const char *session)
{
	AUTO_FREE char *path = string_format("%s.tracectl", session);
	struct error *failure = save_as_bundle(daemon, session, path);

	if (!failure)
		return error_advise(error, "the capture is saved as %s, for 'tracectl convert'", path);
	error = error_advise(error,
			     "the capture could not be saved either: %s; it is left in %s/sessions/%s, for "
			     "'tracectl convert'",
			     failure->message, daemon->folder, session);
	error_free(failure);
	private_daemon_keep_folder(daemon);
	return error;
}

/* Leaves the session NULL when the program could not be started. */
static struct error *capture(struct invocation *invocation, struct capture_options *options, struct channel *connection,
			     struct private_daemon *daemon, json_t **out)
{
	const char *socket_path = daemon->socket_path ?: invocation->socket_path;
	CLEANUP(program_abandon) struct program program = {0};
	AUTO_JSON json_t *started = NULL, *stopped = NULL;

	TRY(program_prepare(&program, invocation->operands.items, socket_path));
	if (!options->has_target) {
		AUTO_FREE char *command = program_describe(invocation->operands.items);

		json_object_set_new(options->parameters, "command", json_text(command));
		TRY(capture_options_add_process(options, program.pid));
		json_object_set_new(options->parameters, "from_exec", json_true());
	}
	json_object_set_new(options->parameters, "ends_with_client", json_true());
	TRY(connection_call(connection, "Start", json_incref(options->parameters), &options->descriptors, &started));
	const char *name = json_get_string(started, "name", "");
	bool has_run = program_run(&program, name, &invocation->exit_status);

	struct error *error = connection_call(connection, "Stop", json_pack("{s:s}", "session", name), NULL,
					      has_run ? out : &stopped);

	if (error && daemon->socket_path)
		return rescue(error_wrap(error, "the capture ended early"), daemon, name);
	if (error)
		return error_advise(error, "what it saved is session %s, for 'tracectl fetch'", name);
	return has_run ? NULL : connection_call(connection, "Remove", json_pack("{s:s}", "session", name), NULL, NULL);
}

static struct error *run(struct invocation *invocation)
{
	CLEANUP(private_daemon_stop) struct private_daemon daemon = {0};
	CLEANUP(capture_options_free) struct capture_options options = {0};
	AUTO_CHANNEL struct channel connection = NO_CONNECTION;
	AUTO_CONVERSION struct conversion conversion = {0};
	AUTO_JSON json_t *session = NULL;

	TRY(capture_options_parse(invocation, &options));
	TRY(conversion_prepare(&conversion, invocation));
	if (conversion.outputs.count || invocation_value(invocation, "--format"))
		TRY(conversion_require_outputs(&conversion, invocation));
	TRY(private_daemon_connect(&daemon, invocation->socket_path, &connection));
	const char *socket_path = daemon.socket_path ?: invocation->socket_path;

	if (daemon.socket_path && invocation_value(invocation, "--snapshot-on"))
		return error_usage("--snapshot-on needs a running daemon to keep the snapshots; start tracectld");
	if (daemon.socket_path && !conversion.outputs.count)
		TRY(output_files_add(&conversion.outputs, DEFAULT_OUTPUT, NULL, NULL));
	TRY(conversion_check_formats(&conversion));
	TRY(capture(invocation, &options, &connection, &daemon, &session));
	if (!session)
		return NULL;
	print_outcome(session);
	if (!conversion.outputs.count) {
		if (invocation->wants_json)
			print_json(session);
		return NULL;
	}
	struct error *error = conversion_run_on_session(&conversion, socket_path, json_get_string(session, "name", ""));

	if (error)
		return daemon.socket_path ? rescue(error, &daemon, json_get_string(session, "name", "")) : error;
	conversion_report(&conversion, invocation->wants_json);
	return NULL;
}

const struct command record_command = {
	.name = "record",
	.usage = "[OPTION]... -- COMMAND [ARGUMENT]...",
	.summary = "Capture a command, or a target while the command runs; needs no daemon",
	.operands_min = 1,
	.operands_max = SIZE_MAX,
	.runs_program = true,
	.tables = {session_option_specs, output_option_specs, selection_option_specs, shaping_option_specs,
		   naming_option_specs},
	.run = run,
};
