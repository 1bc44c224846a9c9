/* A payload for formats that must be decoded whole: the values of a schema's fields, in their order. */
#pragma once

#include "convert/model/schema.h"

/* All zeroes is an empty one. */
struct value_list {
	VECTOR(struct value) values;
	byte_vector text; /* a value's bytes are written here, just before it is added */
	VECTOR(size_t) text_ends;
};

void value_list_clear(struct value_list *list);
/* It gets as its bytes what has been appended to the text since the value before. */
void value_list_add(struct value_list *list, struct value value);
/* Adds a copy of the text, or null if it is empty. */
void value_list_add_text(struct value_list *list, struct bytes text);
/* Lasts until the list is changed. */
struct bytes value_list_payload(struct value_list *list);
void value_list_free(struct value_list *list);

/* For a schema whose payloads are such lists. Fields past a list's end are null. */
struct value value_list_read_field(const struct schema *schema, const struct event *event, uint32_t field);
/* For a field whose numbers come with their meaning. */
value_explainer value_list_explain;
/* Appends the fewest digits that give the same number again, or a string for what JSON has no number for. */
void json_append_real(byte_vector *out, double number, bool is_single);
