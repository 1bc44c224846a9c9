/* The resolver follows processes through their changes, and gives each event its task and its named stack by what was
 * in force at its time. It is two stages, so that only the events that a view selects have their stacks resolved. */
#pragma once

#include "convert/model/diagnostics.h"
#include "convert/model/host.h"
#include "convert/model/stage.h"
#include "options/view.h"

struct resolver;

/* Adds the stage that sets tasks, which owns the resolver. */
struct error *resolver_append(struct stage **chain, const struct trace *trace, const struct view *view,
			      const struct host *host, struct pool *pool, struct diagnostics *diagnostics,
			      struct resolver **out);
/* Adds the stage that sets stacks, and counts in the end how many were cut short and how much of each module was
 * named. Each event must reach it before the next gets its task. */
void resolver_append_stacks(struct stage **chain, struct resolver *resolver, bool gives_advice);
/* For a stage between those two that needs the stack of the event that is passing, whether or not that is selected. */
uint32_t resolver_stack_of(struct resolver *resolver, struct event *event);
