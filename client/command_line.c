#include "client/command_line.h"

#include "base/log.h"
#include "config.h"
#include "paths.h"
#include "protocol/endpoint.h"

#include <fcntl.h>
#include <signal.h>

enum { STATUS_FAILED = 1, STATUS_USAGE = 2, STATUS_RUNNER_FAILED = 125 };

static const struct option_spec general_options[] = {
	{"--help", NULL, "print this help", 'h'},
	{"--socket", "PATH", "the daemon's (TRACECTL_SOCKET, or " DEFAULT_SOCKET ")", .offers = "files"},
	{"--json", NULL, "print the result as JSON"},
	{"--version", NULL, "print the version"},
	{"--list-options"}, /* for the shells' completion */
	{0},
};

static volatile sig_atomic_t has_lost_reader;

static void note_lost_reader(int number)
{
	has_lost_reader = true;
}

/* A reader of our messages that goes away, as in `2>&1 | head`, must not end the work on the files. A signal that is
 * caught, unlike one that is ignored, is back to its default in the command that `record` runs. */
static void outlive_readers(void)
{
	if (signal(SIGPIPE, note_lost_reader) == SIG_IGN)
		signal(SIGPIPE, SIG_IGN);
}

static void print_help(const struct command_set *set, const struct command *command)
{
	if (command) {
		printf("Usage: tracectl%s%s %s\n\n%s.\n\nOptions:\n", command == set->implied ? "-" : " ",
		       command->name, command->usage, command->summary);
		options_print_help(command->tables);
	} else {
		puts("Usage: tracectl COMMAND [OPTION]...\n\nCommands:");
		for (const struct command *const *listed = set->commands; *listed; listed++)
			printf("  %-12s %s\n", (*listed)->name, (*listed)->summary);
		puts("\n'tracectl COMMAND --help' lists a command's own options. For all of them:");
	}
	options_print_help((const struct option_spec *[]){general_options, NULL});
}

static struct error *find_command(const struct command *const *commands, const char *name, const struct command **out)
{
	struct spelling spelling = {.typed = name};

	for (size_t index = 0; commands[index]; index++) {
		if (!strcmp(name, commands[index]->name)) {
			*out = commands[index];
			return NULL;
		}
		spelling_consider(&spelling, commands[index]->name);
	}
	if (spelling.best)
		return error_usage("no command '%s'; did you mean '%s'?", name, spelling.best);
	return error_usage("no command '%s'; 'tracectl --help' lists those that there are", name);
}

static void add_tables(const struct option_spec **tables, const struct command *command)
{
	if (command)
		memcpy(tables + 1, command->tables, sizeof(command->tables));
}

static struct error *parse(const struct command_set *set, struct invocation *invocation, const struct command **command)
{
	const struct option_spec *tables[OPTION_TABLES_MAX + 1] = {general_options};
	struct option_parser parser = {invocation->arguments + (*invocation->arguments != NULL), tables};
	struct option option;

	add_tables(tables, set->implied);
	while (option_parser_has_more(&parser)) {
		TRY(option_parser_next(&parser, &option));
		if (option.spec) {
			vector_push(&invocation->options, option);
		} else if (*command) {
			vector_push(&invocation->operands, (char *)option.value);
			parser.is_past_options |= (*command)->runs_program;
		} else if (!strcmp(option.value, "help")) {
			vector_push(&invocation->options, {general_options});
		} else {
			TRY(find_command(set->commands, option.value, command));
			add_tables(tables, *command);
		}
	}
	*command = *command ?: set->implied;
	vector_push(&invocation->operands, NULL);
	invocation->operands.count--;
	invocation->socket_path = endpoint_socket_path(invocation_value(invocation, "--socket"));
	invocation->wants_json = invocation_value(invocation, "--json");
	return NULL;
}

static struct error *run(const struct command_set *set, struct invocation *invocation, const struct command *command)
{
	const struct option_spec *tables[OPTION_TABLES_MAX + 1] = {general_options};
	size_t count = invocation->operands.count;

	add_tables(tables, command);
	if (invocation_value(invocation, "--help"))
		print_help(set, command);
	else if (invocation_value(invocation, "--list-options"))
		options_print_list(tables, invocation->operands.items[0]);
	else if (invocation_value(invocation, "--version"))
		puts("tracectl " PACKAGE_VERSION);
	else if (!command)
		return error_usage("no command was given; 'tracectl --help' lists them");
	else if (count < command->operands_min)
		return error_usage("an argument is missing; usage: tracectl %s %s", command->name, command->usage);
	else if (count > command->operands_max)
		return error_usage("unexpected argument '%s'; usage: tracectl %s %s",
				   invocation->operands.items[command->operands_max], command->name, command->usage);
	else
		TRY(command->run(invocation));
	if ((fflush(stdout) || ferror(stdout)) && !has_lost_reader)
		return error_errno("cannot write to standard output");
	return NULL;
}

int command_line_run(const struct command_set *set, char **arguments)
{
	struct invocation invocation = {.arguments = arguments};
	const struct command *command = NULL;

	/* A socket must not become standard output because that was closed. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return STATUS_FAILED;
	outlive_readers();
	struct error *error = parse(set, &invocation, &command) ?: run(set, &invocation, command);

	if (error && error->kind == ERROR_USAGE)
		invocation.exit_status = STATUS_USAGE;
	else if (error)
		invocation.exit_status = command && command->runs_program ? STATUS_RUNNER_FAILED : STATUS_FAILED;
	log_error(error);
	vector_free(&invocation.options);
	vector_free(&invocation.operands);
	return invocation.exit_status;
}
