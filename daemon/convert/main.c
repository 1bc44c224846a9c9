/* tracectl-convert: runs one job. docs/protocol.md describes the channel on which it gets the job and answers. */
#include "base/log.h"
#include "convert/compare.h"
#include "convert/pipeline.h"
#include "convert/probe_search.h"
#include "protocol/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static const struct {
	const char *name;
	struct error *(*run)(int source, const struct message *job, struct requester *requester, json_t **out);
} methods[] = {{"Run", pipeline_run}, {"Compare", compare_run}, {"FindProbe", probe_search_run}};

/* What it parses comes from the traced programs, so it keeps none of the daemon's privileges. */
static struct error *drop_privileges(void)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_capset, &header, none))
		return error_errno("cannot give up privileges");
	return NULL;
}

static struct error *run(struct requester *requester, json_t **description)
{
	AUTO_MESSAGE struct message job = {0};

	TRY(drop_privileges());
	TRY(channel_receive(&requester->channel, &job));
	requester->wants_progress = json_get_boolean(message_parameters(&job), "progress");
	for (size_t index = 0; index < ARRAY_LENGTH(methods); index++) {
		if (strcmp(message_method(&job), methods[index].name) != 0)
			continue;
		struct error *error = methods[index].run(CONVERTER_SOURCE_FD, &job, requester, description);

		/* The reader has seen enough, as `head` does. */
		if (error && error->system_code == EPIPE)
			error_free(TAKE(error));
		return error;
	}
	return error_of_kind(ERROR_NO_SUCH_METHOD, "the converter has no method '%s'",
			     json_get_string(job.body, "method", ""));
}

int main(void)
{
	CLEANUP(requester_close) struct requester requester = {channel_over(CONVERTER_CHANNEL_FD)};
	json_t *description = NULL;

	if (fcntl(CONVERTER_CHANNEL_FD, F_GETFD) < 0 || fcntl(CONVERTER_SOURCE_FD, F_GETFD) < 0) {
		log_message("this program is started by tracectl and tracectld; use 'tracectl convert'");
		return 2;
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	struct error *error = run(&requester, &description);

	error_free(channel_send(&requester.channel, message_reply(error, description), NULL, 0));
	return 0;
}
