/* The spool's records as the model's events and changes. */
#pragma once

#include "convert/source/source.h"
#include "spool/record.h"

/* Gives the schema of each event that an opening lists, adding those that `keys` does not know. It also sets what
 * differs from run to run: the processor, the clock, and how stacks were taken. */
struct error *records_read_opening(struct trace *trace, const json_t *opening, struct intern_table *keys,
				   id_vector *schemas);
/* These leave time, weight and module to the caller, and fail for a record whose parts do not fit into it. */
bool records_read_event(const uint8_t *chunk, struct bytes record, struct event_record *header, struct event *out);
bool records_read_change(struct bytes record, struct change_record *header, struct process_change *out);
/* Sets the weight and the span of an event that has its time. */
void records_read_weight(const struct schema *schema, struct event *event);
