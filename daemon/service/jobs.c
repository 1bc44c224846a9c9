#include "service/jobs.h"

#include "cache/cache_server.h"
#include "protocol/endpoint.h"
#include "service/task.h"

#include <sys/socket.h>

struct job {
	struct job **slot;
	struct session *session;
	struct call *call;
	int channel;
	uint64_t cache_size;
	uv_process_t process;
	bool is_evicted;
	struct error *error;
};

static void finish(struct job *job)
{
	*job->slot = NULL;
	call_reply(job->call, job->error, NULL);
	if (job->is_evicted)
		quotas_refresh(&job->session->sessions->quotas, NULL, NULL);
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
	job->error = job->is_evicted && signal_number
			     ? error_of_kind(
				       ERROR_LIMIT,
				       "the conversion was ended, since it kept old records on a disk that the "
				       "capture needs; write to a file rather than a pager, or choose less with --last")
			     : endpoint_converter_failure((int)status, signal_number);
	uv_close((uv_handle_t *)process, finish_closed);
}

static void cancel(void *context)
{
	uv_process_kill(&((struct job *)context)->process, SIGKILL);
}

static struct error *serve_cache(void *server)
{
	cache_server_run(server);
	free(server);
	return NULL;
}

/* Takes the socket. The task ends by itself once the converter has. */
static void start_cache(const struct job *job, int socket)
{
	struct cache_server *server = NEW(struct cache_server);

	*server = (struct cache_server){.socket = socket, .user = job->call->user.uid, .size_limit = job->cache_size};
	if (task_try(job->session->sessions->loop, serve_cache, server))
		return;
	close(socket);
	free(server);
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
	int ends[2];
	bool has_cache = job->cache_size && !socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
	uv_stdio_container_t descriptors[] = {
		[STDERR_FILENO] = {UV_INHERIT_FD, .data.fd = STDERR_FILENO},
		[CONVERTER_CHANNEL_FD] = {UV_INHERIT_FD, .data.fd = job->channel},
		[CONVERTER_SOURCE_FD] = {UV_INHERIT_FD, .data.fd = folder},
		[CONVERTER_CACHE_FD] = {has_cache ? UV_INHERIT_FD : UV_IGNORE, .data.fd = has_cache ? ends[1] : -1},
	};
	uv_process_options_t options = {
		.file = program,
		.args = (char *[]){program, has_cache ? CONVERTER_CACHE_OPTION : NULL, NULL},
		.stdio = descriptors,
		.stdio_count = ARRAY_LENGTH(descriptors),
		.exit_cb = note_exit,
	};
	int result = uv_spawn(job->session->sessions->loop, &job->process, &options);

	job->process.data = job;
	/* The client learns of a converter's death when the last copy of its end is closed. */
	descriptors_close(&job->call->message.descriptors);
	if (has_cache) {
		close(ends[1]);
		start_cache(job, ends[0]);
	}
	if (result) {
		job->error = error_new("cannot run %s: %s", program, uv_strerror(result));
		uv_close((uv_handle_t *)&job->process, finish_closed);
		return;
	}
	job->call->cancel = cancel;
	job->call->cancel_context = job;
}

void jobs_evict(struct jobs *jobs, const struct session *session)
{
	for (struct job **slot = jobs->slots; slot < jobs->slots + JOBS_MAX; slot++) {
		if (!*slot || (*slot)->session != session || !(*slot)->call->cancel)
			continue;
		(*slot)->is_evicted = true;
		cancel(*slot);
	}
}

static struct error *find_slot(struct jobs *jobs, const struct user *user, struct job ***out)
{
	size_t restricted = 0, own = 0;

	for (struct job **slot = jobs->slots; slot < jobs->slots + JOBS_MAX; slot++) {
		*out = *slot ? *out : slot;
		restricted += *slot && (*slot)->call->user.is_restricted;
		own += *slot && (*slot)->call->user.uid == user->uid;
	}
	if (user->is_restricted && own >= JOBS_PER_USER_MAX)
		return error_of_kind(ERROR_LIMIT, "at most %d conversions of yours can run at once; try again later",
				     JOBS_PER_USER_MAX);
	if (user->is_restricted && restricted >= JOBS_MAX / 2)
		return error_of_kind(
			ERROR_LIMIT,
			"at most %d conversions of users without privileges can run at once; try again later",
			JOBS_MAX / 2);
	return *out ? NULL
		    : error_of_kind(ERROR_LIMIT, "at most %d conversions can run at once; try again later", JOBS_MAX);
}

struct error *jobs_start(struct jobs *jobs, struct session *session, int channel, uint64_t cache_size,
			 struct call *call)
{
	struct job **slot = NULL;

	if (channel < 0)
		return error_usage("channel must be the index of a descriptor that was sent along");
	TRY(find_slot(jobs, &call->user, &slot));
	struct job *job = *slot = NEW(struct job);

	*job = (struct job){
		.slot = slot, .session = session, .call = call, .channel = channel, .cache_size = cache_size};
	session_hold(session);
	session_sync(session, json_get_boolean(message_parameters(&call->message), "open_waits"), spawn, job);
	return NULL;
}
