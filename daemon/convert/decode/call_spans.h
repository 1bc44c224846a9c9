/* A session's exit record says when its system call began. In a recording, that is the enter before it in its thread,
 * unless records were lost between the two. */
#pragma once

#include "convert/model/trace.h"

/* All zeroes is an empty one. */
struct call_spans {
	struct intern_table tids;
	VECTOR(struct entered_call) calls;
	uint64_t loss_count;
};

void call_spans_add(struct call_spans *spans, const struct trace *trace, struct event *event);
void call_spans_free(struct call_spans *spans);
