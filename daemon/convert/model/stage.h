/*
 * A conversion is a chain of stages. An importer gives its events to the first, in order of time. Each stage fills
 * something in, drops the event or makes others of it, and gives the result to the next. The last is a sink.
 *
 * A stage's own structure starts with `struct stage`, and holds pointers to only those things that it uses.
 */
#pragma once

#include "convert/model/event.h"

/* Each gets the stage's own structure. Any may be NULL, but `add` only in a stage that gets no events. */
struct stage_methods {
	/* Is called in the chain's order, once all of it has been built. */
	struct error *(*start)(void *self);
	/* Gives &error_stop when no more events are wanted. The stages are then finished as usual. */
	struct error *(*add)(void *self, struct event *event);
	/* Every stage sees every change to a process, in order of time with the events. */
	void (*change)(void *self, const struct process_change *change);
	/* Is called after the stages before it have finished. It may still give events to the next. */
	struct error *(*finish)(void *self);
	/* Frees what the structure holds, whether or not the stage was started. */
	void (*free)(void *self);
};

struct stage {
	const struct stage_methods *methods;
	struct stage *next;
};

/* Adds a stage at the end of a chain, which is NULL while it is empty. The rest of its structure is all zeroes. */
void *stages_append(struct stage **chain, const struct stage_methods *methods, size_t size);
struct error *stages_start(struct stage *chain);
struct error *stages_finish(struct stage *chain);
void stages_free(struct stage **chain);

static inline struct error *stage_add(struct stage *stage, struct event *event)
{
	return stage->methods->add(stage, event);
}

static inline void stage_change(struct stage *chain, const struct process_change *change)
{
	for (; chain; chain = chain->next)
		if (chain->methods->change)
			chain->methods->change(chain, change);
}

/* Gives an event to the stage after this one. */
static inline struct error *stage_pass(void *self, struct event *event)
{
	return stage_add(((struct stage *)self)->next, event);
}
