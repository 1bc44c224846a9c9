/* The spool's records as the model's events and changes. */
#pragma once

#include "convert/source/source.h"
#include "spool/record.h"

/* How one run took its stacks. In format version 1, `auto` copied only the top of some. */
struct stack_mode_facts {
	bool is_leaf_only, has_tops_of_tracepoints, has_tops_of_samples;
};

struct stack_mode_facts records_read_stack_mode(const json_t *opening);

static inline bool stack_mode_is_top_only(struct stack_mode_facts mode, const struct schema *schema)
{
	return schema->role != ROLE_OFF_CPU &&
	       (schema->is_tracepoint ? mode.has_tops_of_tracepoints : mode.has_tops_of_samples);
}

/* Gives the schema of each event that an opening lists, adding those that `keys` does not know. It also sets the
 * processor. */
struct error *records_read_opening(struct trace *trace, const json_t *opening, struct intern_table *keys,
				   id_vector *schemas);
/* These leave time, weight and module to the caller, and fail for a record whose parts do not fit into it. */
bool records_read_event(const uint8_t *chunk, struct bytes record, struct event_record *header, struct event *out);
bool records_read_change(struct bytes record, struct change_record *header, struct process_change *out);
/* Sets the weight and the span of an event that has its time. */
void records_read_weight(const struct schema *schema, struct event *event);
/* The same for a wait, whose event then points to the facts. */
void records_read_wait(uint16_t flags, struct event *event, struct wait_facts *facts);
