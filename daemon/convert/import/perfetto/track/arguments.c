#include "convert/import/perfetto/track/arguments.h"

#include "convert/model/value_list.h"
#include "convert/model/values.h"

enum {
	ANNOTATION_NAME_ID = 1,
	ANNOTATION_BOOLEAN,
	ANNOTATION_UNSIGNED,
	ANNOTATION_SIGNED,
	ANNOTATION_REAL,
	ANNOTATION_TEXT,
	ANNOTATION_POINTER,
	ANNOTATION_NESTED,
	ANNOTATION_JSON,
	ANNOTATION_NAME,
	ANNOTATION_ENTRY,
	ANNOTATION_ITEM,
	ANNOTATION_MESSAGE_TYPE_ID,
	ANNOTATION_MESSAGE,
	ANNOTATION_MESSAGE_TYPE = 16,
	ANNOTATION_TEXT_ID = 17,
};
enum {
	NESTED_TYPE = 1,
	NESTED_KEY,
	NESTED_ENTRY,
	NESTED_ITEM,
	NESTED_SIGNED,
	NESTED_REAL,
	NESTED_BOOLEAN,
	NESTED_TEXT
};
enum { NESTED_OBJECT = 1, NESTED_ARRAY };
enum { LOCATION_FILE = 2, LOCATION_FUNCTION, LOCATION_LINE };

static void append_number(byte_vector *out, enum value_kind kind, uint64_t number)
{
	value_append(out, (struct value){kind, kind == VALUE_BOOLEAN ? number != 0 : number}, TEXT_JSON);
}

/* The older form of a structure, which has an object's keys apart from its values. */
static void append_nested(byte_vector *out, struct bytes nested, int depth)
{
	uint64_t type = depth < ARGUMENT_DEPTH_MAX ? wire_number(nested, NESTED_TYPE) : 0;
	struct wire_field key = wire_begin(nested);
	size_t start = out->count;

	if (type == NESTED_OBJECT || type == NESTED_ARRAY)
		vector_push(out, type == NESTED_OBJECT ? '{' : '[');
	for (struct wire_field field = wire_begin(nested); wire_next(&field);) {
		if (type == NESTED_OBJECT && field.number == NESTED_ENTRY) {
			wire_next_of(&key, NESTED_KEY);
			json_append_raw_key(out, key.number == NESTED_KEY ? key.bytes : (struct bytes){0});
			append_nested(out, field.bytes, depth + 1);
		} else if (type == NESTED_ARRAY && field.number == NESTED_ITEM) {
			json_append_comma(out);
			append_nested(out, field.bytes, depth + 1);
		} else if (out->count > start) {
			continue;
		} else if (field.number == NESTED_SIGNED || field.number == NESTED_BOOLEAN) {
			append_number(out, field.number == NESTED_SIGNED ? VALUE_SIGNED : VALUE_BOOLEAN, field.value);
		} else if (field.number == NESTED_REAL) {
			json_append_real(out, wire_real(&field), false);
		} else if (field.number == NESTED_TEXT) {
			text_append(out, field.bytes, TEXT_JSON);
		}
	}
	if (type == NESTED_OBJECT || type == NESTED_ARRAY)
		vector_push(out, type == NESTED_OBJECT ? '}' : ']');
	else if (out->count == start)
		text_append_raw(out, "null");
}

/* What is not JSON on one line, or would act on a terminal, stays text. */
static void append_json(byte_vector *out, struct bytes text)
{
	AUTO_JSON json_t *parsed = json_loadb((const char *)text.data, text.size, JSON_DECODE_ANY, NULL);
	AUTO_FREE char *clean = text_clean(text, TEXT_TERMINAL);

	if (parsed && bytes_equal(text, clean))
		text_append_raw(out, clean);
	else
		text_append(out, text, TEXT_JSON);
}

static void append_value(byte_vector *out, struct sequence *sequence, struct bytes annotation, int depth);

static void append_parts(byte_vector *out, struct sequence *sequence, struct bytes annotation, uint32_t number,
			 int depth)
{
	vector_push(out, number == ANNOTATION_ENTRY ? '{' : '[');
	for (struct wire_field field = wire_begin(annotation); wire_next_of(&field, number);) {
		if (number == ANNOTATION_ENTRY)
			json_append_raw_key(out, annotation_name(sequence, field.bytes));
		else
			json_append_comma(out);
		append_value(out, sequence, field.bytes, depth + 1);
	}
	vector_push(out, number == ANNOTATION_ENTRY ? '}' : ']');
}

static void append_value(byte_vector *out, struct sequence *sequence, struct bytes annotation, int depth)
{
	static const enum value_kind kinds[] = {[ANNOTATION_BOOLEAN] = VALUE_BOOLEAN,
						[ANNOTATION_UNSIGNED] = VALUE_UNSIGNED,
						[ANNOTATION_SIGNED] = VALUE_SIGNED,
						[ANNOTATION_POINTER] = VALUE_POINTER};
	size_t start = out->count;

	for (struct wire_field field = wire_begin(annotation);
	     depth < ARGUMENT_DEPTH_MAX && out->count == start && wire_next(&field);) {
		if (field.number < ARRAY_LENGTH(kinds) && kinds[field.number]) {
			append_number(out, kinds[field.number], field.value);
		} else if (field.number == ANNOTATION_REAL) {
			json_append_real(out, wire_real(&field), false);
		} else if (field.number == ANNOTATION_TEXT || field.number == ANNOTATION_TEXT_ID) {
			text_append(out, annotation_text(sequence, annotation), TEXT_JSON);
		} else if (field.number == ANNOTATION_NESTED) {
			append_nested(out, field.bytes, depth + 1);
		} else if (field.number == ANNOTATION_JSON) {
			append_json(out, field.bytes);
		} else if (field.number == ANNOTATION_ENTRY || field.number == ANNOTATION_ITEM) {
			append_parts(out, sequence, annotation, field.number, depth);
		} else if (field.number == ANNOTATION_MESSAGE) {
			vector_push(out, '{');
			descriptors_append_untyped(out, field.bytes);
			vector_push(out, '}');
		}
	}
	text_append_raw(out, out->count > start ? "" : "null");
}

struct bytes annotation_name(struct sequence *sequence, struct bytes annotation)
{
	uint64_t id = wire_number(annotation, ANNOTATION_NAME_ID);

	return id ? sequence_text(sequence, INTERNED_ANNOTATION_NAME, id) : wire_bytes(annotation, ANNOTATION_NAME);
}

struct wire_field annotation_number(struct bytes annotation)
{
	for (struct wire_field field = wire_begin(annotation); wire_next(&field);)
		if (field.number >= ANNOTATION_BOOLEAN && field.number <= ANNOTATION_REAL && field.type != WIRE_BYTES)
			return field;
	return (struct wire_field){0};
}

struct bytes annotation_text(struct sequence *sequence, struct bytes annotation)
{
	uint64_t id = wire_number(annotation, ANNOTATION_TEXT_ID);

	return id ? sequence_text(sequence, INTERNED_ANNOTATION_TEXT, id) : wire_bytes(annotation, ANNOTATION_TEXT);
}

void arguments_add_annotation(byte_vector *members, byte_vector *typed, struct sequence *sequence,
			      struct bytes annotation)
{
	struct wire_field message = wire_find(annotation, ANNOTATION_MESSAGE);

	if (!message.number) {
		json_append_raw_key(members, annotation_name(sequence, annotation));
		append_value(members, sequence, annotation, 0);
		return;
	}
	uint64_t id = wire_number(annotation, ANNOTATION_MESSAGE_TYPE_ID);

	descriptors_add_argument(typed, annotation_name(sequence, annotation),
				 id ? sequence_text(sequence, INTERNED_TYPE_NAME, id)
				    : wire_bytes(annotation, ANNOTATION_MESSAGE_TYPE),
				 message.bytes);
}

void arguments_add_text(byte_vector *out, const char *name, struct bytes text)
{
	json_append_key(out, name);
	text_append(out, text, TEXT_JSON);
}

void arguments_add_location(byte_vector *out, const char *name, struct bytes location)
{
	json_append_key(out, name);
	vector_push(out, '{');
	arguments_add_text(out, "file", wire_bytes(location, LOCATION_FILE));
	arguments_add_text(out, "function", wire_bytes(location, LOCATION_FUNCTION));
	if (wire_number(location, LOCATION_LINE)) {
		json_append_key(out, "line");
		text_append_decimal(out, (uint32_t)wire_number(location, LOCATION_LINE));
	}
	vector_push(out, '}');
}

static void append_object(byte_vector *out, const struct descriptors *descriptors, struct arguments arguments)
{
	vector_push(out, '{');
	byte_vector_append(out, arguments.members.data, arguments.members.size);
	descriptors_append_members(out, descriptors, arguments.typed);
	vector_push(out, '}');
}

static bool share_a_name(const byte_vector *first, const byte_vector *second)
{
	AUTO_JSON json_t *left = json_loadb((const char *)first->items, first->count, JSON_ALLOW_NUL, NULL),
			 *right = json_loadb((const char *)second->items, second->count, JSON_ALLOW_NUL, NULL);
	size_t count = json_object_size(left) + json_object_size(right);

	return json_object_update(left, right) || json_object_size(left) < count;
}

struct value arguments_value(byte_vector *text, const struct descriptors *descriptors, struct arguments first,
			     struct arguments second)
{
	bool has_first = first.members.size || first.typed.size, has_second = second.members.size || second.typed.size;

	text->count = 0;
	if (!has_first && !has_second)
		return (struct value){VALUE_NULL};
	append_object(text, descriptors, has_first ? first : second);
	if (has_first && has_second) {
		AUTO_VECTOR byte_vector more = {0};

		append_object(&more, descriptors, second);
		bool is_apart = share_a_name(text, &more);

		text->count--;
		if (is_apart)
			json_append_key(text, "end");
		else if (more.count > strlen("{}"))
			json_append_comma(text);
		byte_vector_append(text, more.items + !is_apart, more.count - !is_apart);
		text_append_raw(text, is_apart ? "}" : "");
	}
	return (struct value){VALUE_JSON, .bytes = vector_bytes(text)};
}
