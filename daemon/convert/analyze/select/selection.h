/* The stages that choose which records a view takes, and give each its group. */
#pragma once

#include "convert/analyze/select/stack_filter.h"
#include "convert/model/diagnostics.h"
#include "convert/model/stage.h"
#include "convert/model/stream.h"
#include "options/view.h"

/* What the records are for, which decides what is selected when the view does not say. */
struct purpose {
	bool is_weighed;   /* as by a profile or `top`, which leave idle samples out and get slices unasked */
	bool is_per_event; /* every output keeps events apart, so derived ones take nothing from the others */
	bool is_summed;	   /* a call that began before the selected time counts with its part inside */
	bool wants_waits;  /* also those that a view must otherwise ask for */
	bool explains;	   /* it takes nothing but waits, at any time: a later stage cuts them to the selected time */
	bool stores;	   /* one output is a bundle, which has all of a session's events */
	bool is_text;	   /* every output is for a terminal */
	/* What an empty selection is. A profile of nothing is a mistake in the options; a list of nothing is an answer.
	 */
	enum { EMPTY_IS_FINE, EMPTY_IS_TOLD, EMPTY_IS_ERROR } emptiness;
};

/* How the selection judges stacks, which it has resolved only for the events that pass all else. */
struct stack_judge {
	struct stack_filter *filter; /* NULL where stacks do not matter, or a later stage judges them */
	uint32_t (*resolve)(void *context, struct event *event);
	void *context;
};

/* Whether a name or a glob, as --event takes it, stands for the event. */
bool selection_names_event(const char *pattern, const struct schema *schema);
/* Some of the events that have records, for a message. */
char *selection_list_events(const struct stream *stream);
/* Adds the chain's first stage, which spares the others the extra events that nobody has asked for. */
void selection_append_gate(struct stage **chain, const struct stream *stream);
/* Marks in the stream what is selected and hidden, and adds the stage that takes only that. The events must have their
 * tasks by then. A delay may be cut to the selected time. */
struct error *selection_append(struct stage **chain, const struct view *view, struct purpose purpose,
			       struct stream *stream, struct stack_judge stacks, struct diagnostics *diagnostics);
/* Adds a stage that stops the chain once so many more events have passed it. */
void selection_append_limit(struct stage **chain, uint64_t *events_left);
