/* A tracepoint's text as fields. What has no form that is known is the one field `trace`. */
#pragma once

#include "convert/model/schema.h"

struct text_field {
	struct bytes name;
	struct value value;
};

typedef VECTOR(struct text_field) text_fields;

/* Appends. The values borrow from the text; a number's bytes are its digits. */
void text_fields_parse(const char *event, struct bytes text, text_fields *out);
