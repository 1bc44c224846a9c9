#include "convert/import/perfetto/track/descriptors.h"

#include "convert/decode/windows_values.h"
#include "convert/import/perfetto/wire.h"
#include "convert/model/values.h"

enum { EXTENSION_SET = 1, SET_FILE = 1, NAME = 1 };
enum { FILE_PACKAGE = 2, FILE_MESSAGE = 4, FILE_ENUMERATION = 5, FILE_EXTENSION = 7 };
enum { MESSAGE_FIELD = 2, MESSAGE_MESSAGE = 3, MESSAGE_ENUMERATION = 4, MESSAGE_EXTENSION = 6 };
enum { FIELD_EXTENDS = 2, FIELD_NUMBER, FIELD_LABEL, FIELD_TYPE, FIELD_TYPE_NAME, LABEL_REPEATED = 3 };
enum { ENUMERATION_VALUE = 2, VALUE_NUMBER = 2 };
enum { TRACK_EVENT = 0, NO_TYPE = INT32_MAX, SCOPE_SIZE_MAX = 1024 };
/* Such an argument has the number of the debug annotation that it was, which no other typed one can have. */
enum { EVENT_ARGUMENT = 4, ARGUMENT_NAME = 1, ARGUMENT_TYPE, ARGUMENT_MESSAGE };

enum field_type {
	TYPE_UNKNOWN,
	TYPE_DOUBLE,
	TYPE_FLOAT,
	TYPE_INT64,
	TYPE_UINT64,
	TYPE_INT32,
	TYPE_FIXED64,
	TYPE_FIXED32,
	TYPE_BOOL,
	TYPE_STRING,
	TYPE_MESSAGE = 11,
	TYPE_BYTES,
	TYPE_UINT32,
	TYPE_ENUM,
	TYPE_SFIXED32,
	TYPE_SFIXED64,
	TYPE_SINT32,
	TYPE_SINT64,
};

struct member {
	uint32_t name, type_name;
	enum field_type type;
	bool is_repeated;
};

static uint32_t add_text(struct descriptors *descriptors, struct bytes text)
{
	return intern(&descriptors->texts, text.data, text.size);
}

static void add_member(struct descriptors *descriptors, uint32_t type, uint32_t number, struct member member)
{
	uint32_t key[] = {type, number};

	*map_slot(&descriptors->members, key) = member;
}

static const struct member *find_member(const struct descriptors *descriptors, uint32_t type, uint32_t number)
{
	uint32_t key[] = {type, number};

	return map_find(&descriptors->members, key);
}

/* A trace describes only its extensions, and not Perfetto's own messages. */
static const struct {
	const char *owner;
	uint32_t number;
	const char *name;
	enum field_type type;
	bool is_repeated;
	const char *type_name;
} built_in[] = {
	{"TrackEvent", 25, "chrome_user_event", TYPE_MESSAGE, false, "ChromeUserEvent"},
	{"TrackEvent", 26, "chrome_keyed_service", TYPE_MESSAGE, false, "ChromeKeyedService"},
	{"TrackEvent", 36, "flow_ids", TYPE_UINT64, true},
	{"TrackEvent", 38, "chrome_mojo_event_info", TYPE_MESSAGE, false, "ChromeMojoEventInfo"},
	{"TrackEvent", 42, "terminating_flow_ids", TYPE_UINT64, true},
	{"TrackEvent", 47, "flow_ids", TYPE_FIXED64, true},
	{"TrackEvent", 48, "terminating_flow_ids", TYPE_FIXED64, true},
	{"TrackEvent", 52, "correlation_id", TYPE_UINT64},
	{"TrackEvent", 53, "correlation_id_str", TYPE_STRING},
	{"TrackEvent", 57, "callstack_weight", TYPE_DOUBLE},
	{"ChromeUserEvent", 1, "action", TYPE_STRING},
	{"ChromeUserEvent", 2, "action_hash", TYPE_UINT64},
	{"ChromeKeyedService", 1, "name", TYPE_STRING},
	{"ChromeMojoEventInfo", 1, "watcher_notify_interface_tag", TYPE_STRING},
	{"ChromeMojoEventInfo", 2, "ipc_hash", TYPE_UINT32},
	{"ChromeMojoEventInfo", 3, "mojo_interface_tag", TYPE_STRING},
	{"ChromeMojoEventInfo", 4, "mojo_interface_method_iid", TYPE_UINT64},
	{"ChromeMojoEventInfo", 5, "is_reply", TYPE_BOOL},
	{"ChromeMojoEventInfo", 6, "payload_size", TYPE_UINT64},
	{"ChromeMojoEventInfo", 7, "data_num_bytes", TYPE_UINT64},
	{"DebugAnnotation", 2, "bool_value", TYPE_BOOL},
	{"DebugAnnotation", 3, "uint_value", TYPE_UINT64},
	{"DebugAnnotation", 4, "int_value", TYPE_INT64},
	{"DebugAnnotation", 5, "double_value", TYPE_DOUBLE},
	{"DebugAnnotation", 6, "string_value", TYPE_STRING},
	{"DebugAnnotation", 7, "pointer_value", TYPE_UINT64},
	{"DebugAnnotation", 10, "name", TYPE_STRING},
	{"DebugAnnotation", 11, "dict_entries", TYPE_MESSAGE, true, "DebugAnnotation"},
	{"DebugAnnotation", 12, "array_values", TYPE_MESSAGE, true, "DebugAnnotation"},
};

static uint32_t add_own_type(struct descriptors *descriptors, const char *name)
{
	AUTO_FREE char *full_name = string_format(".perfetto.protos.%s", name);

	return add_text(descriptors, bytes_of_string(full_name));
}

void descriptors_init(struct descriptors *descriptors)
{
	add_own_type(descriptors, "TrackEvent");
	for (const typeof(*built_in) *row = built_in; row < built_in + ARRAY_LENGTH(built_in); row++)
		add_member(descriptors, add_own_type(descriptors, row->owner), row->number,
			   (struct member){add_text(descriptors, bytes_of_string(row->name)),
					   row->type_name ? add_own_type(descriptors, row->type_name) : NO_TYPE,
					   row->type, row->is_repeated});
}

static void read_field(struct descriptors *descriptors, uint32_t owner, struct bytes field)
{
	struct bytes extended = wire_bytes(field, FIELD_EXTENDS);

	add_member(descriptors, extended.size ? add_text(descriptors, extended) : owner,
		   wire_number(field, FIELD_NUMBER),
		   (struct member){add_text(descriptors, wire_bytes(field, NAME)),
				   add_text(descriptors, wire_bytes(field, FIELD_TYPE_NAME)),
				   wire_number(field, FIELD_TYPE), wire_number(field, FIELD_LABEL) == LABEL_REPEATED});
}

static uint32_t name_inside(struct descriptors *descriptors, struct bytes scope, struct bytes name)
{
	AUTO_VECTOR byte_vector text = {0};

	byte_vector_append(&text, scope.data, scope.size < SCOPE_SIZE_MAX ? scope.size : 0);
	byte_vector_append(&text, ".", name.size > 0);
	byte_vector_append(&text, name.data, name.size);
	return add_text(descriptors, vector_bytes(&text));
}

static void read_enumeration(struct descriptors *descriptors, uint32_t scope, struct bytes message)
{
	uint32_t type = name_inside(descriptors, descriptors->texts.keys.items[scope], wire_bytes(message, NAME));

	for (struct wire_field field = wire_begin(message); wire_next_of(&field, ENUMERATION_VALUE);)
		add_member(descriptors, type, wire_number(field.bytes, VALUE_NUMBER),
			   (struct member){add_text(descriptors, wire_bytes(field.bytes, NAME))});
}

static void read_message(struct descriptors *descriptors, uint32_t scope, struct bytes message, int depth)
{
	uint32_t type = name_inside(descriptors, descriptors->texts.keys.items[scope], wire_bytes(message, NAME));

	for (struct wire_field field = wire_begin(message); depth < ARGUMENT_DEPTH_MAX && wire_next(&field);) {
		if (field.number == MESSAGE_FIELD || field.number == MESSAGE_EXTENSION)
			read_field(descriptors, type, field.bytes);
		else if (field.number == MESSAGE_MESSAGE)
			read_message(descriptors, type, field.bytes, depth + 1);
		else if (field.number == MESSAGE_ENUMERATION)
			read_enumeration(descriptors, type, field.bytes);
	}
}

void descriptors_read(struct descriptors *descriptors, struct bytes extension)
{
	for (struct wire_field file = wire_begin(wire_bytes(extension, EXTENSION_SET));
	     wire_next_of(&file, SET_FILE);) {
		uint32_t package = name_inside(descriptors, (struct bytes){0}, wire_bytes(file.bytes, FILE_PACKAGE));

		for (struct wire_field field = wire_begin(file.bytes); wire_next(&field);) {
			if (field.number == FILE_MESSAGE)
				read_message(descriptors, package, field.bytes, 0);
			else if (field.number == FILE_ENUMERATION)
				read_enumeration(descriptors, package, field.bytes);
			else if (field.number == FILE_EXTENSION)
				read_field(descriptors, NO_TYPE, field.bytes);
		}
	}
}

static void append_members(byte_vector *out, const struct descriptors *descriptors, uint32_t type, struct bytes message,
			   int depth);

static void append_number(byte_vector *out, const struct descriptors *descriptors, struct member member,
			  uint64_t number)
{
	const struct member *constant =
		member.type == TYPE_ENUM ? find_member(descriptors, member.type_name, number) : NULL;
	struct value value = {VALUE_SIGNED, number};

	if (member.type == TYPE_DOUBLE || member.type == TYPE_FLOAT) {
		real_append(out, number, member.type == TYPE_FLOAT);
		return;
	}
	if (constant)
		value = (struct value){VALUE_TEXT, .bytes = descriptors->texts.keys.items[constant->name]};
	else if (member.type == TYPE_BOOL)
		value = (struct value){VALUE_BOOLEAN, number != 0};
	else if (member.type == TYPE_UINT64 || member.type == TYPE_FIXED64)
		value.kind = VALUE_UNSIGNED;
	else if (member.type == TYPE_SFIXED32)
		value.number = (int32_t)number;
	else if (member.type == TYPE_SINT32 || member.type == TYPE_SINT64)
		value.number = zigzag_decode(number);
	value_append(out, value, TEXT_JSON);
}

/* Without a descriptor, bytes that could be either are a message unless they start as text does. */
static bool holds_message(struct member member, struct bytes bytes)
{
	return member.type == TYPE_MESSAGE || (!member.type && bytes.size && *bytes.data < ' ' && wire_is_whole(bytes));
}

static void append_field(byte_vector *out, const struct descriptors *descriptors, struct member member,
			 const struct wire_field *field, int depth)
{
	if (field->type != WIRE_BYTES) {
		append_number(out, descriptors, member, field->value);
	} else if (holds_message(member, field->bytes) && depth < ARGUMENT_DEPTH_MAX) {
		vector_push(out, '{');
		append_members(out, descriptors, member.type_name, field->bytes, depth + 1);
		vector_push(out, '}');
	} else if (!member.is_repeated || (member.type >= TYPE_STRING && member.type <= TYPE_BYTES)) {
		text_append(out, field->bytes, TEXT_JSON);
	} else {
		AUTO_VECTOR number_vector numbers = {0};
		static const enum wire_type encodings[] = {
			[TYPE_DOUBLE] = WIRE_FIXED_64, [TYPE_FIXED64] = WIRE_FIXED_64, [TYPE_SFIXED64] = WIRE_FIXED_64,
			[TYPE_FLOAT] = WIRE_FIXED_32,  [TYPE_FIXED32] = WIRE_FIXED_32, [TYPE_SFIXED32] = WIRE_FIXED_32};

		wire_add_numbers(&numbers, field,
				 member.type < ARRAY_LENGTH(encodings) ? encodings[member.type] : WIRE_VARINT);
		vector_for_each(number, &numbers) {
			json_append_comma(out);
			append_number(out, descriptors, member, *number);
		}
	}
}

void descriptors_add_argument(byte_vector *fields, struct bytes name, struct bytes type, struct bytes message)
{
	AUTO_VECTOR byte_vector argument = {0};

	wire_append_bytes(&argument, ARGUMENT_NAME, name);
	wire_append_bytes(&argument, ARGUMENT_TYPE, type);
	wire_append_bytes(&argument, ARGUMENT_MESSAGE, message);
	wire_append_bytes(fields, EVENT_ARGUMENT, vector_bytes(&argument));
}

void json_append_raw_key(byte_vector *out, struct bytes name)
{
	json_append_comma(out);
	text_append(out, name, TEXT_JSON);
	vector_push(out, ':');
}

static void append_argument(byte_vector *out, const struct descriptors *descriptors, struct bytes argument)
{
	struct bytes type = wire_bytes(argument, ARGUMENT_TYPE);

	json_append_raw_key(out, wire_bytes(argument, ARGUMENT_NAME));
	vector_push(out, '{');
	append_members(out, descriptors, intern_find(&descriptors->texts, type.data, type.size),
		       wire_bytes(argument, ARGUMENT_MESSAGE), 1);
	vector_push(out, '}');
}

static int compare_fields(const void *left, const void *right)
{
	const struct wire_field *a = left, *b = right;

	return COMPARE(a->number, b->number) ?: COMPARE(b->in.left, a->in.left);
}

static void append_members(byte_vector *out, const struct descriptors *descriptors, uint32_t type, struct bytes message,
			   int depth)
{
	AUTO_VECTOR VECTOR(struct wire_field) fields = {0};

	for (struct wire_field field = wire_begin(message); wire_next(&field);) {
		if (!depth && field.number == EVENT_ARGUMENT)
			append_argument(out, descriptors, field.bytes);
		else
			vector_push(&fields, field);
	}
	vector_sort(&fields, compare_fields);
	for (size_t first = 0, end; first < fields.count; first = end) {
		const struct member *known = find_member(descriptors, type, fields.items[first].number);
		struct member member = known ? *known : (struct member){.type_name = NO_TYPE};

		for (end = first + 1; end < fields.count && fields.items[end].number == fields.items[first].number;)
			end++;
		json_append_comma(out);
		if (known)
			text_append(out, descriptors->texts.keys.items[member.name], TEXT_JSON);
		else
			text_append_format(out, "\"field_%u\"", fields.items[first].number);
		bool is_array = member.is_repeated || end > first + 1;

		text_append_raw(out, is_array ? ":[" : ":");
		for (size_t index = first; index < end; index++) {
			if (is_array && (fields.items[index].type != WIRE_BYTES || !member.is_repeated ||
					 (member.type >= TYPE_STRING && member.type <= TYPE_BYTES)))
				json_append_comma(out);
			append_field(out, descriptors, member, &fields.items[index], depth);
		}
		text_append_raw(out, is_array ? "]" : "");
	}
}

void descriptors_append_members(byte_vector *out, const struct descriptors *descriptors, struct bytes message)
{
	append_members(out, descriptors, TRACK_EVENT, message, 0);
}

void descriptors_append_untyped(byte_vector *out, struct bytes message)
{
	append_members(out, &(struct descriptors){0}, NO_TYPE, message, 1);
}

void descriptors_free(struct descriptors *descriptors)
{
	intern_table_free(&descriptors->texts);
	map_free(&descriptors->members);
}
