/* The expression of --where, bound to the fields of a stream. All zeroes is a condition that every event meets. */
#pragma once

#include "convert/analyze/select/operands.h"
#include "convert/model/diagnostics.h"

struct condition {
	struct expression expression;
	VECTOR(struct operand) operands; /* for each comparison */
	bool *outcomes;
};

/* Even after a failure, the condition is to be freed. */
struct error *condition_open(struct condition *condition, const struct stream *stream, struct diagnostics *diagnostics,
			     const char *text);
/* A call is judged at its enter, with its result and duration, and its exit goes with it. */
bool condition_holds(struct condition *condition, const struct stream *stream, const struct event *event);
void condition_free(struct condition *condition);
