#include "service/jobs.h"

#include "protocol/endpoint.h"

struct job {
	struct jobs *jobs;
	struct session *session;
	struct call *call;
	int channel;
	uv_process_t process;
	struct error *error;
};

static void finish(struct job *job)
{
	job->jobs->count--;
	call_reply(job->call, job->error, NULL);
	session_release(job->session);
	free(job);
}

static void finish_closed(uv_handle_t *handle)
{
	finish(handle->data);
}

static void note_exit(uv_process_t *process, int64_t status, int signal_number)
{
	struct job *job = process->data;

	job->call->cancel = NULL;
	job->error = endpoint_converter_failure((int)status, signal_number);
	uv_close((uv_handle_t *)process, finish_closed);
}

static void cancel(void *context)
{
	uv_process_kill(&((struct job *)context)->process, SIGKILL);
}

static void spawn(void *context)
{
	struct job *job = context;
	AUTO_FREE char *program = endpoint_converter_program();
	AUTO_CLOSE int folder = -1;

	job->error = session_open_folder(job->session, &folder);
	if (job->error || !job->call->connection) {
		finish(job);
		return;
	}
	uv_stdio_container_t descriptors[] = {
		[STDERR_FILENO] = {UV_INHERIT_FD, .data.fd = STDERR_FILENO},
		[CONVERTER_CHANNEL_FD] = {UV_INHERIT_FD, .data.fd = job->channel},
		[CONVERTER_SOURCE_FD] = {UV_INHERIT_FD, .data.fd = folder},
	};
	uv_process_options_t options = {
		.file = program,
		.args = (char *[]){program, NULL},
		.stdio = descriptors,
		.stdio_count = ARRAY_LENGTH(descriptors),
		.exit_cb = note_exit,
	};
	int result = uv_spawn(job->session->sessions->loop, &job->process, &options);

	job->process.data = job;
	/* The client learns of a converter's death when the last copy of its end is closed. */
	descriptors_close(&job->call->message.descriptors);
	if (result) {
		job->error = error_new("cannot run %s: %s", program, uv_strerror(result));
		uv_close((uv_handle_t *)&job->process, finish_closed);
		return;
	}
	job->call->cancel = cancel;
	job->call->cancel_context = job;
}

struct error *jobs_start(struct jobs *jobs, struct session *session, int channel, struct call *call)
{
	if (channel < 0)
		return error_usage("channel must be the index of a descriptor that was sent along");
	if (jobs->count == JOBS_MAX)
		return error_of_kind(ERROR_LIMIT, "at most %d conversions can run at once; try again later", JOBS_MAX);
	struct job *job = NEW(struct job);

	*job = (struct job){.jobs = jobs, .session = session, .call = call, .channel = channel};
	jobs->count++;
	session_hold(session);
	session_sync(session, spawn, job);
	return NULL;
}
