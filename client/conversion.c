#include "client/conversion.h"

#include "base/file.h"
#include "base/log.h"
#include "base/quantity.h"
#include "client/connection.h"
#include "client/converter_service.h"
#include "client/host_files.h"
#include "client/local_converter.h"
#include "client/printing.h"
#include "client/view_options.h"
#include "protocol/endpoint.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

const struct option_spec row_option_specs[] = {
	{"--format", "NAME", "how to write the rows, if not as text or by the ending of -o",
	 .choices = "text, csv, jsonl"},
	{"--output", "FILE", "write this file, and not standard output", 'o', .offers = "files"},
	{0},
};

struct error *conversion_prepare(struct conversion *conversion, const struct invocation *invocation)
{
	TRY(view_options_parse(invocation, &conversion->view));
	TRY(output_files_parse(invocation, NULL, &conversion->outputs));
	return debug_downloads_open(&conversion->downloads, invocation);
}

struct error *conversion_check_formats(const struct conversion *conversion)
{
	vector_for_each(file, &conversion->outputs)
		TRY(view_check_format(conversion->view, file->format));
	return NULL;
}

struct error *conversion_require_outputs(const struct conversion *conversion, const struct invocation *invocation)
{
	if (!conversion->outputs.count)
		return error_usage(
			"there is nothing to write; give -o FILE, such as -o run.speedscope.json or -o run.pb.gz");
	if (invocation->wants_json && output_files_use_stdout(&conversion->outputs))
		return error_usage("--json and -o - would both write to standard output; leave one out");
	return NULL;
}

/* Leaves the description NULL, without an error, when the converter went away or never came. */
static struct error *run_job(struct conversion *conversion, struct channel *channel, const char *method, json_t *job,
			     int_vector *descriptors, const struct scratch *scratch)
{
	bool shows_progress = !conversion->is_quiet && isatty(STDERR_FILENO) &&
			      !(output_files_use_stdout(&conversion->outputs) && isatty(STDOUT_FILENO));
	json_t *outputs = json_array();

	vector_for_each(file, &conversion->outputs)
		json_array_append_new(
			outputs, json_pack("{s:o, s:s, s:o}", "name",
					   json_text(strcmp(file->path, "-") != 0 ? file->path : "standard output"),
					   "format", file->format, "file", descriptors_add(descriptors, file->fd)));
	json_object_update_new(job,
			       json_pack("{s:o, s:O, s:b}", "outputs", outputs, "view", conversion->view, "progress",
					 shows_progress && !json_get_boolean(conversion->view, "follow")));
	error_free(
		channel_send(channel, message_call(method, json_incref(job)), descriptors->items, descriptors->count));
	return converter_serve(channel, &conversion->downloads, scratch, conversion->source_search,
			       conversion->is_quiet, &conversion->description);
}

static struct error *open_channel(struct conversion *conversion, struct channel *channel, int *far_end)
{
	int ends[2];

	if (conversion->outputs.count && conversion->outputs.items[0].fd < 0)
		TRY(output_files_open(&conversion->outputs));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno("cannot create a socket");
	*channel = channel_over(ends[0]);
	*far_end = ends[1];
	return NULL;
}

static struct error *conclude(struct conversion *conversion)
{
	return conversion->description ? output_files_commit(&conversion->outputs)
				       : error_new("the converter ended without an answer");
}

/* A report says why, and a bundle may be asked that later on. */
static bool needs_open_waits(const struct conversion *conversion)
{
	vector_for_each(file, &conversion->outputs)
		if (STRING_IS_ONE_OF(file->format, "bundle", "html"))
			return true;
	return json_get_boolean(conversion->view, "why") ||
	       !strcmp(json_get_string(conversion->view, "table", ""), "why");
}

struct error *conversion_run_on_session(struct conversion *conversion, const char *socket_path, const char *name)
{
	AUTO_CHANNEL struct channel connection = NO_CONNECTION, channel = NO_CONNECTION;
	AUTO_FREE char *source_name = string_format("session '%s'", name);
	AUTO_JSON json_t *job = json_pack("{s:o}", "source_name", json_text(source_name));
	AUTO_VECTOR int_vector descriptors = {0};
	AUTO_MESSAGE struct message reply = {0};
	AUTO_CLOSE int far_end = -1;

	TRY(connection_open(socket_path, PATIENCE_MS, &connection));
	TRY(open_channel(conversion, &channel, &far_end));
	/* A daemon that has hung up has said why, and that is read below. */
	error_free(
		channel_send(&connection,
			     message_call("Convert", json_pack("{s:o, s:i, s:b}", "session", json_text(name), "channel",
							       0, "open_waits", needs_open_waits(conversion))),
			     &far_end, 1));
	cleanup_close(&far_end);
	TRY(run_job(conversion, &channel, "Run", job, &descriptors, NULL));
	TRY(channel_receive(&connection, &reply));
	if (!reply.body && !conversion->description)
		return error_new("the daemon ended during the conversion; start it again, and repeat the command");
	return message_error(&reply) ?: conclude(conversion);
}

/* The converter needs to seek, so what comes from a pipe goes into a file without a name first. */
static struct error *make_seekable(int *fd)
{
	char buffer[1 << 16];
	struct stat status;
	ssize_t size;

	if (!fstat(*fd, &status) && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
		return NULL;
	if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
		return error_new("it is a terminal or a device; give a file or a pipe");
	AUTO_CLOSE int source = take_fd(fd);

	TRY(scratch_create_file(NULL, NULL, fd));
	while ((size = read(source, buffer, sizeof(buffer))) > 0)
		TRY(file_write_all(*fd, buffer, size));
	return size ? error_errno("cannot read") : NULL;
}

/* Also gives the converter's status, as waitpid() does. */
static struct error *run_locally(struct conversion *conversion, const char *method, json_t *job,
				 int_vector *descriptors, int source, bool loads_ctf_plugins, int *status)
{
	AUTO_CHANNEL struct channel channel = NO_CONNECTION;
	AUTO_CLOSE int far_end = -1;
	struct local_converter converter;
	size_t descriptor_count = descriptors->count;

	TRY(open_channel(conversion, &channel, &far_end));
	TRY(local_converter_start(&converter, far_end, source, loads_ctf_plugins));
	cleanup_close(&far_end);
	struct error *error = run_job(conversion, &channel, method, job, descriptors, &converter.scratch);

	descriptors->count = descriptor_count;
	channel_close(&channel);
	*status = local_converter_wait(&converter);
	return error;
}

struct error *conversion_run_job(struct conversion *conversion, const char *method, json_t *parameters,
				 int_vector *descriptors, int source)
{
	AUTO_JSON json_t *job = parameters;
	int status = 0;

	json_object_set_new(job, "host", host_describe());
	struct error *error = run_locally(conversion, method, job, descriptors, source, false, &status);

	if (WIFEXITED(status) && WEXITSTATUS(status) == CONVERTER_STATUS_NEEDS_CTF) {
		error_free(error);
		error = run_locally(conversion, method, job, descriptors, source, true, &status);
	}
	return error ?: endpoint_converter_failure(WEXITSTATUS(status), WIFSIGNALED(status) ? WTERMSIG(status) : 0) ?: conclude(conversion);
}

struct error *conversion_run_on_file(struct conversion *conversion, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	const char *name = is_stdin ? "standard input" : path;
	AUTO_CLOSE int source = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
	AUTO_VECTOR int_vector descriptors = {0};

	if (source < 0)
		return error_errno("cannot open %s", name);
	TRY_WRAP(make_seekable(&source), "%s", name);
	return conversion_run_job(conversion, "Run", json_pack("{s:o}", "source_name", json_text(name)), &descriptors,
				  source);
}

struct error *conversion_run_on_source(struct conversion *conversion, const char *socket_path, const char *source)
{
	if (source_is_file(source))
		return conversion_run_on_file(conversion, source);
	struct error *error = conversion_run_on_session(conversion, socket_path, source);

	if (error && (error->kind == ERROR_NO_DAEMON || error->kind == ERROR_NO_SUCH_SESSION) && !access(source, F_OK))
		return error_advise(error, "for the file of that name, write ./%s", source);
	if (error && error->kind == ERROR_NO_DAEMON && !strcmp(source, "last") && !access(DEFAULT_OUTPUT, F_OK))
		return error_advise(error, "for what it left here, write " DEFAULT_OUTPUT " in place of 'last'");
	return error;
}

struct error *conversion_print_rows(struct conversion *conversion, const struct invocation *invocation,
				    const char *source)
{
	const char *fallback = invocation->wants_json ? "jsonl" : "text";

	TRY(output_files_parse(invocation, fallback, &conversion->outputs));
	if (!conversion->outputs.count)
		TRY(output_files_add(&conversion->outputs, "-", invocation_value(invocation, "--format"), fallback));
	vector_for_each(file, &conversion->outputs)
		if (!(file->traits & FORMAT_HOLDS_ROWS))
			return error_usage("rows are written as text, csv or jsonl; for %s, use 'tracectl fetch' or "
					   "'tracectl convert'",
					   file->format);
	TRY(debug_downloads_open(&conversion->downloads, invocation));
	TRY(conversion_run_on_source(conversion, invocation->socket_path, source));
	conversion_report(conversion, false);
	return NULL;
}

void conversion_report(const struct conversion *conversion, bool as_json)
{
	uint64_t count = json_get_integer(conversion->description, "selected");
	AUTO_JSON json_t *outputs = json_array();

	vector_for_each(file, &conversion->outputs) {
		json_array_append_new(outputs,
				      json_pack("{s:o, s:s}", "path", json_text(file->path), "format", file->format));
		if (file->target && !as_json)
			log_message("wrote %s (%s, %s record%s)", file->path, file->format, count_text(count).text,
				    plural(count));
	}
	json_object_set(conversion->description, "outputs", outputs);
	if (as_json)
		print_json(conversion->description);
}

void conversion_free(struct conversion *conversion)
{
	json_decref(conversion->view);
	json_decref(conversion->description);
	output_files_free(&conversion->outputs);
	debug_downloads_close(&conversion->downloads);
}
