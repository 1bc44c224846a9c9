/* The fields of a tracepoint's payload, by its tracefs format. */
#pragma once

#include "convert/model/schema.h"

/* Payloads lack the common_* fields. The listed fields are pointers whose strings come with the event, in this order.
 */
struct error *tracefs_decoder_attach(struct schema *schema, const char *format, const string_vector *string_fields);
/* For the records of perf, which have all that the format declares. */
struct error *tracefs_decoder_attach_whole(struct schema *schema, const char *format, bool is_big_endian);
/* Where in the payload the field starts; SIZE_MAX if there is none, or the schema has another decoder. */
size_t tracefs_field_offset(const struct schema *schema, const char *name);
/* Whether the payload reaches to the end of the last field. */
bool tracefs_payload_is_whole(const struct schema *schema, struct bytes payload);
/* For a probe, whose payload starts with a bit for each field that could not be read. */
void tracefs_decoder_use_null_mask(struct schema *schema);

/* Appends the text of an added field, or nothing for null. The tail is what follows the format's fields in the payload,
 * and the index counts the added fields. */
typedef void tail_decoder(byte_vector *out, struct bytes tail, uint32_t index);
/* Adds a field that the format lacks, unless the schema has one of that name. */
void tracefs_decoder_add_text(struct schema *schema, const char *name, tail_decoder *decode);
