#include "capture/runtimes/inspector.h"

#include "protocol/endpoint.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { PATIENCE_SECONDS = 20 };

struct inspector {
	int wakeup_fd;
	pthread_t thread;
	bool has_thread;
	/* The thread's own. */
	struct channel channel;
	pid_t process;

	pthread_mutex_t lock; /* guards the members below */
	pthread_cond_t changed;
	VECTOR(struct inspector_task *) tasks;
	size_t worked_count; /* so many of the first have had their work done */
	bool should_end;
};

struct inspector *inspector_new(int wakeup_fd)
{
	struct inspector *inspector = NEW(struct inspector);

	*inspector = (struct inspector){.wakeup_fd = wakeup_fd,
					.channel = channel_over(-1),
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.changed = PTHREAD_COND_INITIALIZER};
	return inspector;
}

static struct error *start_process(struct inspector *inspector)
{
	AUTO_FREE char *program = endpoint_converter_program();
	struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_errno("cannot make a channel to the inspector");
	inspector->channel = channel_over(ends[0]);
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], CONVERTER_CHANNEL_FD);
	errno = posix_spawn(&inspector->process, program, &actions, NULL,
			    (char *[]){program, CONVERTER_INSPECT_OPTION, NULL}, environ);
	struct error *error = errno ? error_errno("cannot run %s", program) : NULL;

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	return error;
}

/* It has nothing to save, and one that hangs must not hold up the session's end. */
static void end_process(struct inspector *inspector)
{
	if (inspector->process) {
		kill(inspector->process, SIGKILL);
		waitpid(inspector->process, NULL, 0);
	}
	channel_close(&inspector->channel);
	inspector->channel = channel_over(-1);
	inspector->process = 0;
}

static struct error *ensure_process(void *self, struct inspector *inspector)
{
	return inspector->process ? NULL : start_process(inspector);
}

struct error *inspector_call(struct inspector *inspector, const char *method, json_t *parameters,
			     const int_vector *descriptors, struct message *reply)
{
	AUTO_JSON json_t *owned = parameters;
	struct error *error = ensure_process(NULL, inspector);

	error = error ?: channel_call(&inspector->channel, method, TAKE(owned), descriptors, reply);
	if (reply->body)
		return error;
	end_process(inspector);
	return error_wrap(error ?: error_new("no answer"), "the inspector has failed");
}

static void *run(void *context)
{
	struct inspector *inspector = context;

	/* The drain thread's priority is not for this one, or for the process that it starts. */
	if (getpriority(PRIO_PROCESS, gettid()) < getpriority(PRIO_PROCESS, getpid()))
		setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, getpid()));
	pthread_mutex_lock(&inspector->lock);
	while (!inspector->should_end) {
		if (inspector->worked_count == inspector->tasks.count) {
			pthread_cond_wait(&inspector->changed, &inspector->lock);
			continue;
		}
		struct inspector_task *task = inspector->tasks.items[inspector->worked_count];

		pthread_mutex_unlock(&inspector->lock);
		task->error = task->work(task, inspector);
		pthread_mutex_lock(&inspector->lock);
		inspector->worked_count++;
		pthread_cond_broadcast(&inspector->changed);
		eventfd_write(inspector->wakeup_fd, 1);
	}
	pthread_mutex_unlock(&inspector->lock);
	end_process(inspector);
	return NULL;
}

static bool start_thread(struct inspector *inspector)
{
	inspector->has_thread = !pthread_create(&inspector->thread, NULL, run, inspector);
	if (inspector->has_thread)
		pthread_setname_np(inspector->thread, "inspector");
	return inspector->has_thread;
}

void inspector_add(struct inspector *inspector, struct inspector_task *task)
{
	if (!inspector->has_thread && !start_thread(inspector)) {
		task->done(task, error_new("cannot start the inspector's thread"));
		return;
	}
	pthread_mutex_lock(&inspector->lock);
	vector_push(&inspector->tasks, task);
	pthread_cond_broadcast(&inspector->changed);
	pthread_mutex_unlock(&inspector->lock);
}

/* The first call meets the same error. */
static void end_quietly(void *self, struct error *error)
{
	error_free(error);
	free(self);
}

void inspector_start(struct inspector *inspector)
{
	struct inspector_task *task = NEW(struct inspector_task);

	*task = (struct inspector_task){ensure_process, end_quietly};
	inspector_add(inspector, task);
}

static struct inspector_task *take_worked(struct inspector *inspector, bool waits)
{
	struct inspector_task *task = NULL, **tasks;

	pthread_mutex_lock(&inspector->lock);
	while (waits && inspector->tasks.count && !inspector->worked_count)
		pthread_cond_wait(&inspector->changed, &inspector->lock);
	if (inspector->worked_count) {
		tasks = inspector->tasks.items;
		task = tasks[0];
		inspector->worked_count--;
		inspector->tasks.count--;
		memmove(tasks, tasks + 1, vector_bytes(&inspector->tasks).size);
	}
	pthread_mutex_unlock(&inspector->lock);
	return task;
}

void inspector_collect(struct inspector *inspector, bool waits)
{
	for (struct inspector_task *task; inspector->has_thread && (task = take_worked(inspector, waits));)
		task->done(task, task->error);
}

void inspector_free(struct inspector *inspector)
{
	if (!inspector)
		return;
	pthread_mutex_lock(&inspector->lock);
	inspector->should_end = true;
	pthread_cond_broadcast(&inspector->changed);
	pthread_mutex_unlock(&inspector->lock);
	if (inspector->has_thread)
		pthread_join(inspector->thread, NULL);
	vector_free(&inspector->tasks);
	free(inspector);
}
