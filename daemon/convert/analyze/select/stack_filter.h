/*
 * --focus, --ignore, --hide and --no-kernel. As in pprof, an expression matches a frame by its function, its source
 * file or its module's path, and the first two options see the frames that the others remove.
 *
 * Each text is matched once, and each stack is worked out once, from its parent.
 */
#pragma once

#include "base/pattern.h"
#include "convert/model/diagnostics.h"
#include "convert/model/stage.h"
#include "options/view.h"

enum stack_match { MATCH_FOCUS = 1, MATCH_IGNORE = 2, MATCH_HIDE = 4, MATCH_KERNEL = 8, MATCH_TRUNCATED = 16 };

struct stack_filter {
	const struct view *view;
	const struct trace *trace;
	struct pool *pool;
	VECTOR(struct stack_pattern) patterns;
	byte_vector texts;			   /* for each string: what it matches, once that is known */
	VECTOR(struct filtered) locations, stacks; /* by their ids */
	id_vector unknown_stacks;
	uint64_t taken_count, truncated_count, emptied_count;
};

/* Even after a failure, the filter is to be freed. */
struct error *stack_filter_open(struct stack_filter *filter, const struct view *view, const struct trace *trace,
				struct pool *pool);
/* The bits of enum stack_match that any of the stack's frames has. */
unsigned stack_filter_match(struct stack_filter *filter, uint32_t stack);
/* Whether so many records with these matches are taken. */
bool stack_filter_takes(struct stack_filter *filter, unsigned matches, uint64_t count);
/* The stack without the frames that are removed. Where none is left, a label stands in for them. */
uint32_t stack_filter_rewrite(struct stack_filter *filter, uint32_t stack);
/* Tells of the options that matched no frame, and of records that may have been left out wrongly. */
void stack_filter_warn(const struct stack_filter *filter, struct diagnostics *diagnostics);
/* Adds a stage that rewrites the events' stacks. With `selects`, it also drops the events that are not taken. */
void stack_filter_append(struct stage **chain, struct stack_filter *filter, bool selects);
void stack_filter_free(struct stack_filter *filter);
