#include "service/task.h"

#include "base/log.h"
#include "base/memory.h"

struct task {
	uv_async_t finished;
	uv_thread_t thread;
	bool has_thread;
	struct error *(*work)(void *context);
	void (*done)(void *context, struct error *error);
	void *context;
	struct error *error;
};

static void run(void *argument)
{
	struct task *task = argument;

	task->error = task->work(task->context);
	uv_async_send(&task->finished);
}

static void release(uv_handle_t *handle)
{
	free(handle->data);
}

static void finish(uv_async_t *handle)
{
	struct task *task = handle->data;

	if (task->has_thread)
		uv_thread_join(&task->thread);
	uv_close((uv_handle_t *)handle, release);
	if (task->done)
		task->done(task->context, task->error);
	else
		log_error(task->error);
}

static struct task *start(uv_loop_t *loop, struct error *(*work)(void *context),
			  void (*done)(void *context, struct error *error), void *context)
{
	struct task *task = NEW(struct task);

	*task = (struct task){.work = work, .done = done, .context = context};
	uv_async_init(loop, &task->finished, finish);
	task->finished.data = task;
	task->has_thread = !uv_thread_create(&task->thread, run, task);
	return task;
}

void task_run(uv_loop_t *loop, struct error *(*work)(void *context), void (*done)(void *context, struct error *error),
	      void *context)
{
	struct task *task = start(loop, work, done, context);

	/* A loop that stalls is better than a session that can never stop. */
	if (!task->has_thread)
		run(task);
}

bool task_try(uv_loop_t *loop, struct error *(*work)(void *context), void *context)
{
	struct task *task = start(loop, work, NULL, context);

	if (!task->has_thread)
		uv_close((uv_handle_t *)&task->finished, release);
	return task->has_thread;
}
