/* The steps of cloud-init, as slices. A step lasts from its `start:` line to its `finish:` line, and lies inside those
 * that were open when it began. A stage, such as init-local, starts with the line that names cloud-init's version. */
#pragma once

#include "convert/import/log/entries.h"
#include "convert/model/value_list.h"

struct step {
	uint64_t id, parent_id, end_order;
	uint32_t name, parent_name, stack, depth;
	int32_t pid;
	int64_t start_ns, end_ns;
	uint64_t children_ns;
	bool is_clipped;
	struct bytes description, result, outcome; /* borrowed from its two lines */
};

typedef VECTOR(struct step) step_vector;

/* The entries must be in the order of their files' lines. The steps are in the order of their ends. */
void steps_find(const log_entries *entries, struct source *source, step_vector *out);
/* Adds the schema `slice`, and gives its id. */
uint32_t steps_add_schema(const step_vector *steps, struct trace *trace);
/* Makes the list the values of that schema's fields. */
void step_list_values(const struct step *step, const struct pool *pool, struct value_list *out);

static inline uint64_t step_exclusive_ns(const struct step *step)
{
	return step->end_ns - step->start_ns - step->children_ns;
}
