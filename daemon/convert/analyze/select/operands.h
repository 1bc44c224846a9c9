/* A name in --where, --group-by or --fields, as what it stands for in each event. */
#pragma once

#include "convert/model/stream.h"
#include "expression/names.h"

struct operand {
	enum builtin builtin;
	id_vector fields;	       /* for each schema: the field's index plus one, or 0 */
	struct member_reader *members; /* for a name such as args.url, where the field is a structure; or NULL */
};

void operands_list_fields(const struct stream *stream, known_fields *out);
struct operand operand_bind(const struct stream *stream, const char *name);
/* NULL for a built-in name, and where the event lacks the field. */
const struct field *operand_field(const struct operand *operand, const struct stream *stream,
				  const struct event *event);
/* For an event that has its task. */
struct value operand_read(const struct operand *operand, const struct stream *stream, const struct event *event);
void operand_free(struct operand *operand);
/* Hides from lists of events the fields that are not among these names, if there are any. */
struct error *operands_hide_fields(struct stream *stream, const string_vector *names);
