/* tracectl-convert: runs one job. docs/reference/protocol.md describes the channel on which it gets the job and
 * answers. */
#include "base/log.h"
#include "convert/findings/findings.h"
#include "convert/import/archive/ctf.h"
#include "convert/inspect/inspector.h"
#include "convert/job.h"
#include "convert/sandbox.h"
#include "convert/sql/export.h"
#include "convert/sql/query.h"
#include "protocol/endpoint.h"

#include <fcntl.h>
#include <signal.h>

static struct error *convert(const struct job *job, json_t **out)
{
	if (job->view.query)
		return sql_query_run(job, out);
	TRY(sql_export_is_wanted(job) ? sql_export_run(job, out) : pipeline_run(job, out));
	return findings_append(job, *out);
}

static const struct {
	const char *name;
	struct error *(*run)(const struct job *job, json_t **out);
} methods[] = {{"Run", convert}, {"Compare", compare_run}, {"FindProbe", probe_search_run}};

static struct error *run(struct job *job, int scratch_folder, json_t **reply)
{
	if (scratch_folder >= 0)
		ctf_load_plugins();
	TRY(sandbox_enter(CONVERTER_CHANNEL_FD, job->source, scratch_folder));
	TRY(channel_receive(&job->requester->channel, &job->message));
	TRY(view_read(json_object_get(message_parameters(&job->message), "view"), &job->view));
	job->range->request = job->view.time;
	if (!job->view.follow)
		TRY(sandbox_limit_cpu_time());
	requester_take_job(job->requester, message_parameters(&job->message), &job->view.symbol_folders_hex,
			   scratch_folder);
	for (size_t index = 0; index < ARRAY_LENGTH(methods); index++)
		if (!strcmp(message_method(&job->message), methods[index].name))
			return methods[index].run(job, reply);
	return error_of_kind(ERROR_NO_SUCH_METHOD, "the converter has no method '%s'",
			     json_get_string(job->message.body, "method", ""));
}

static int inspect(struct channel *channel)
{
	struct error *error = sandbox_enter(CONVERTER_CHANNEL_FD, -1, -1);
	int status = error != NULL;

	if (!error)
		inspector_serve(channel);
	log_error(error);
	return status;
}

int main(int argument_count, char **arguments)
{
	bool has_scratch = argument_count > 1 && !strcmp(arguments[1], CONVERTER_SCRATCH_OPTION);
	bool is_inspector = argument_count > 1 && !strcmp(arguments[1], CONVERTER_INSPECT_OPTION);
	CLEANUP(requester_close) struct requester requester = {channel_over(CONVERTER_CHANNEL_FD)};
	CLEANUP(time_range_free) struct time_range range = {0};
	struct job job = {.source = CONVERTER_SOURCE_FD, .requester = &requester, .range = &range};
	json_t *reply = NULL;

	if (fcntl(CONVERTER_CHANNEL_FD, F_GETFD) < 0 || (!is_inspector && fcntl(CONVERTER_SOURCE_FD, F_GETFD) < 0)) {
		log_message("this program is started by tracectl and tracectld; use 'tracectl convert'");
		return 2;
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	memory_exit_when_exhausted(CONVERTER_STATUS_NO_MEMORY);
	if (is_inspector)
		return inspect(&requester.channel);
	struct error *error = run(&job, has_scratch ? CONVERTER_SCRATCH_FD : -1, &reply);

	error_free(channel_send(&requester.channel, message_reply(error, reply), NULL, 0));
	view_free(&job.view);
	message_free(&job.message);
	return 0;
}
