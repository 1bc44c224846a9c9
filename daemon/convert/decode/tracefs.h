/* The fields of a tracepoint's payload, by its tracefs format. */
#pragma once

#include "convert/model/schema.h"

/* Payloads lack the common_* fields. The listed fields are pointers whose strings come with the event, in this order.
 */
struct error *tracefs_decoder_attach(struct schema *schema, const char *format, const string_vector *string_fields);
/* For a probe, whose payload starts with a bit for each field that could not be read. */
void tracefs_decoder_use_null_mask(struct schema *schema);
