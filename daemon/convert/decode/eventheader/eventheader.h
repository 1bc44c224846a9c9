/* EventHeader: user_events payloads that describe themselves. One tracepoint carries many events, and each gets a
 * schema of its own. */
#pragma once

#include "convert/model/value_list.h"
#include "convert/source/source.h"

/* All zeroes is an empty one. */
struct eventheaders {
	MAP(uint32_t) schemas; /* by the carrier, and the event's description of itself */
	VECTOR(struct eventheader_field) fields;
	struct value_list values;
	byte_vector key, scratch;
};

/* Whether the name is PROVIDER_LlevelKkeyword, with or without a system in front and options behind. */
bool eventheader_names_tracepoint(struct bytes name);
bool eventheader_is_carrier(const struct schema *schema);
/* Each of these gives the event of a carrier its own schema and payload, or leaves it as it is if that is malformed.
 * The first may add the schema, moves the record's count to it, and says whether it could. */
bool eventheader_survey(struct eventheaders *headers, struct trace *trace, struct event *event);
void eventheader_decode(struct eventheaders *headers, const struct trace *trace, struct event *event);
/* Tells of the events that have stayed with their carriers. */
void eventheader_add_gap(struct diagnostics *diagnostics, uint64_t count);
void eventheaders_free(struct eventheaders *headers);
