#include "expression/names.h"

#include "base/spelling.h"
#include "base/text.h"

enum { LISTED_EVENTS_MAX = 4 };

static const char *const builtins[] = {"pid", "tid", "cpu", "comm", "event", "duration_ns"};

enum builtin name_builtin(const char *name)
{
	enum builtin builtin = 0;

	while (builtin < BUILTIN_NONE && strcasecmp(name, builtins[builtin]) != 0)
		builtin++;
	return builtin;
}

bool name_is_field(const char *name, const char *field)
{
	if (string_starts_with(name, "fields."))
		return !strcasecmp(name + strlen("fields."), field);
	return !strcasecmp(name, field) && name_builtin(name) == BUILTIN_NONE;
}

const char *name_member(const char *name, const char *field)
{
	return !strncasecmp(name, field, strlen(field)) && name[strlen(field)] == '.' ? name + strlen(field) + 1 : NULL;
}

/* Which members a structure has, and of what type, only its values tell. */
static bool is_member(const char *name, const struct known_field *field)
{
	return field->type == NAME_STRUCTURE && name_member(name, field->name);
}

static struct error *list_fields(struct error *error, const known_fields *fields)
{
	AUTO_VECTOR byte_vector list = {0};
	const char *event = NULL;
	size_t event_count = 0;

	vector_for_each(field, fields) {
		bool is_first = field->event != event;

		event = field->event;
		if ((event_count += is_first) > LISTED_EVENTS_MAX) {
			text_append_raw(&list, "; and so on");
			break;
		}
		if (is_first)
			text_append_format(&list, "; %s has", event);
		text_append_format(&list, "%s%s%s", is_first ? " " : ", ",
				   name_builtin(field->name) == BUILTIN_NONE ? "" : "fields.", field->name);
	}
	return error_advise(error, "every record has pid, tid, cpu, comm and event%s", text_terminate(&list));
}

/* `place` says where the name is, or is empty. */
static struct error *find(const char *name, const char *place, const known_fields *fields)
{
	struct spelling spelling = {.typed = name};

	if (name_builtin(name) != BUILTIN_NONE)
		return NULL;
	vector_for_each(field, fields) {
		if (name_is_field(name, field->name) || is_member(name, field))
			return NULL;
		spelling_consider(&spelling, field->name);
	}
	struct error *error = error_usage("no field '%s'%s", name, place);

	return spelling.best ? error_advise(error, "did you mean '%s'?", spelling.best) : error;
}

struct error *name_check(const char *name, const known_fields *fields)
{
	struct error *error = find(name, "", fields);

	return error ? list_fields(error, fields) : NULL;
}

static bool suits(const struct comparison *comparison, enum name_type type)
{
	return type == NAME_NUMBER ? comparison_suits_number(comparison)
				   : type == NAME_TEXT && comparison_suits_text(comparison);
}

static struct error *check(const struct comparison *comparison, const known_fields *fields)
{
	static const char *const advice[] = {
		[NAME_NUMBER] = "is a number; compare it with one of up to 64 bits, such as 128, -2 or 0x80",
		[NAME_TEXT] = "is text; compare it with ==, !=, ~ or !~",
		[NAME_OTHER] = "is an array, a structure or a real number, which cannot be compared",
		[NAME_STRUCTURE] = "is an array, a structure or a real number, which cannot be compared whole",
	};
	AUTO_FREE char *place = string_format(" at column %zu", comparison->column);
	enum builtin builtin = name_builtin(comparison->name);
	enum name_type type = builtin == BUILTIN_COMM || builtin == BUILTIN_EVENT ? NAME_TEXT : NAME_NUMBER;

	TRY(find(comparison->name, place, fields));
	if (builtin != BUILTIN_NONE && suits(comparison, type))
		return NULL;
	vector_for_each(field, fields)
		if (is_member(comparison->name, field) ||
		    (name_is_field(comparison->name, field->name) && suits(comparison, type = field->type)))
			return NULL;
	return error_usage("'%s'%s %s", comparison->name, place, advice[type]);
}

struct error *expression_parse_for(const char *source, const known_fields *fields, struct expression *out)
{
	struct error *error = expression_parse(source, out);

	for (size_t index = 0; !error && index < out->comparisons.count; index++)
		error = check(&out->comparisons.items[index], fields);
	return error ? list_fields(error, fields) : NULL;
}
