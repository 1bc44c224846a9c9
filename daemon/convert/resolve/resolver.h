/* Gives each event its task and its named stack, by what was in force at its time. */
#pragma once

#include "convert/resolve/sites.h"

struct resolver;

struct resolver *resolver_new(struct trace *trace, struct naming_options options);
void resolver_apply(struct resolver *resolver, const struct process_change *change);
void resolver_set_task(struct resolver *resolver, struct event *event);
/* For the event that was last given its task. */
void resolver_set_stack(struct resolver *resolver, struct event *event);
/* Adds to the trace how many stacks were cut short and how much of each module was named. */
void resolver_finish(struct resolver *resolver);
void resolver_free(struct resolver *resolver);
