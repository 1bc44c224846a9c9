/* The daemon parses no runtime's files or memory. It asks the inspector, a converter in its sandbox that is handed
 * descriptors and stays for the capture. A thread of its own waits for the answers, so that they cost no records. What
 * the inspector says is as untrusted as what it has read. */
#pragma once

#include "protocol/channel.h"

struct inspector;

/* A caller's own structure starts with this. */
struct inspector_task {
	/* Runs in the inspector's thread, where it may block and use inspector_call(). */
	struct error *(*work)(void *self, struct inspector *inspector);
	/* Runs in inspector_collect(). It owns the error, which may be NULL, and the task. */
	void (*done)(void *self, struct error *error);
	struct error *error;
};

/* It starts its thread and its process when they are first needed. The descriptor is an eventfd, which it signals when
 * a task is done. */
struct inspector *inspector_new(int wakeup_fd);
/* Starts them ahead of need. */
void inspector_start(struct inspector *inspector);
void inspector_add(struct inspector *inspector, struct inspector_task *task);
/* For a task's work. It consumes the parameters. An inspector that fails or takes too long is ended, and the next call
 * starts one that knows nothing. */
struct error *inspector_call(struct inspector *inspector, const char *method, json_t *parameters,
			     const int_vector *descriptors, struct message *reply);
/* Finishes the tasks whose work is done. With `waits`, that is all tasks, also those that are added meanwhile. */
void inspector_collect(struct inspector *inspector, bool waits);
/* It must have no tasks. */
void inspector_free(struct inspector *inspector);
