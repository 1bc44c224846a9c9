/* What a name in an expression can stand for, and the message when it stands for nothing. */
#pragma once

#include "expression/expression.h"

/* These are of the record, whatever its fields are called. "fields.pid" is the field. */
enum builtin { BUILTIN_PID, BUILTIN_TID, BUILTIN_CPU, BUILTIN_COMM, BUILTIN_EVENT, BUILTIN_DURATION, BUILTIN_NONE };

enum name_type { NAME_NUMBER, NAME_TEXT, NAME_OTHER, NAME_STRUCTURE };

/* Borrows its strings. */
struct known_field {
	const char *event, *name;
	enum name_type type;
};

/* The fields of one event are next to each other. */
typedef VECTOR(struct known_field) known_fields;

enum builtin name_builtin(const char *name);
bool name_is_field(const char *name, const char *field);
/* For "args.url" and the field "args", "url"; NULL for a name that is no member of it. */
const char *name_member(const char *name, const char *field);
/* Refuses a name that no event has. */
struct error *name_check(const char *name, const known_fields *fields);
/* Also refuses a comparison that suits no field of its name. Even after a failure, the expression is to be freed. */
struct error *expression_parse_for(const char *source, const known_fields *fields, struct expression *out);
