/* tracectl-convert: runs one job. docs/protocol.md describes the channel on which it gets the job and answers. */
#include "base/log.h"
#include "convert/compare.h"
#include "convert/import/archive/ctf.h"
#include "convert/pipeline.h"
#include "convert/probe_search.h"
#include "convert/sandbox.h"
#include "protocol/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

static const struct {
	const char *name;
	struct error *(*run)(int source, const struct message *job, struct requester *requester, json_t **out);
} methods[] = {{"Run", pipeline_run}, {"Compare", compare_run}, {"FindProbe", probe_search_run}};

static struct error *run(struct requester *requester, int scratch_folder, json_t **description)
{
	AUTO_MESSAGE struct message job = {0};

	if (scratch_folder >= 0)
		ctf_load_plugins();
	TRY(sandbox_enter(CONVERTER_CHANNEL_FD, CONVERTER_SOURCE_FD, scratch_folder));
	TRY(channel_receive(&requester->channel, &job));
	if (!json_get_boolean(json_object_get(message_parameters(&job), "view"), "follow"))
		TRY(sandbox_limit_cpu_time());
	requester_take_job(requester, message_parameters(&job), scratch_folder);
	for (size_t index = 0; index < ARRAY_LENGTH(methods); index++)
		if (!strcmp(message_method(&job), methods[index].name))
			return methods[index].run(CONVERTER_SOURCE_FD, &job, requester, description);
	return error_of_kind(ERROR_NO_SUCH_METHOD, "the converter has no method '%s'",
			     json_get_string(job.body, "method", ""));
}

int main(int argument_count, char **arguments)
{
	bool has_scratch = argument_count > 1 && !strcmp(arguments[1], CONVERTER_SCRATCH_OPTION);
	CLEANUP(requester_close) struct requester requester = {channel_over(CONVERTER_CHANNEL_FD)};
	json_t *description = NULL;

	if (fcntl(CONVERTER_CHANNEL_FD, F_GETFD) < 0 || fcntl(CONVERTER_SOURCE_FD, F_GETFD) < 0) {
		log_message("this program is started by tracectl and tracectld; use 'tracectl convert'");
		return 2;
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	memory_exit_when_exhausted(CONVERTER_STATUS_NO_MEMORY);
	struct error *error = run(&requester, has_scratch ? CONVERTER_SCRATCH_FD : -1, &description);

	error_free(channel_send(&requester.channel, message_reply(error, description), NULL, 0));
	return 0;
}
