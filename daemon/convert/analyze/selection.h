/* Which records a view takes. */
#pragma once

#include "convert/analyze/condition.h"
#include "convert/analyze/windows.h"

/* In the order in which they are tried. */
enum criterion { BY_EVENT, BY_IDLENESS, BY_TIME, BY_PROCESS, BY_PID, BY_TID, BY_CONDITION, CRITERION_COUNT };

struct selection {
	struct trace *trace;

	string_vector processes;
	int_vector pids, tids;
	windows windows;
	const char *time_options; /* those that gave the windows, for messages */
	bool takes_idle;
	bool takes_whole_waits; /* each where it ends, so that windows which follow each other add up */
	bool sums_calls;	/* for the owner to set: see windows_take() */
	struct condition condition;
	byte_vector verdicts; /* for each task: the criterion that it fails, or CRITERION_COUNT; plus one */
	uint64_t counts[CRITERION_COUNT + 1]; /* of records that failed each, then of those that were taken */
};

/* What the records are for. Profiles leave idle samples out, and get some derived events unasked, which then do not
 * count as records. */
enum selection_purpose {
	PURPOSE_LIST,
	PURPOSE_PROFILE,
	PURPOSE_PROFILE_OF_EACH, /* it keeps events apart, so another takes nothing from the others */
};

/* The view is the job's. Even after a failure, the selection is to be freed. */
struct error *selection_open(struct selection *selection, struct trace *trace, const json_t *view,
			     enum selection_purpose purpose);
/* For an event that has its task. Its delay may be cut to the selected time. */
bool selection_takes(struct selection *selection, struct event *event);
void selection_tell_of_idleness(const struct selection *selection);
/* NULL unless the options left nothing of a source that has records. */
struct error *selection_explain_emptiness(const struct selection *selection);
void selection_free(struct selection *selection);
