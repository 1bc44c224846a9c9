#include "convert/decode/eventheader/eventheader.h"

#include "convert/decode/eventheader/eventheader_values.h"
#include "convert/decode/tracefs.h"
#include "convert/decode/windows_values.h"
#include "convert/model/values.h"
#include "convert/source/recording.h"

#include <ctype.h>

#define FIRST_FIELD "eventheader_flags"

enum {
	FLAG_LITTLE_ENDIAN = 2,
	FLAG_EXTENDED = 4,
	FLAGS_KNOWN = 7,
	EXTENSION_DESCRIPTION = 1,
	EXTENSION_ACTIVITY = 2,
	EXTENSION_CONTINUES = 0x8000,
	ENCODING_MASK = 0x1f,
	ENCODING_FIXED_ARRAY = 0x20,
	ENCODING_COUNTED_ARRAY = 0x40,
	HAS_MORE = 0x80,
	NESTING_MAX = 8,
	/* Arrays of structures of empty arrays repeat long names at no cost to the payload. */
	TEXT_SIZE_MAX = 4 << 20,
};

struct header {
	uint8_t version, opcode, level;
	uint16_t id, tag;
	struct bytes description, activity;
};

struct eventheader_field {
	const char *name;
	uint8_t encoding, array, format; /* a structure's format is its number of members */
	uint16_t tag, count;
	uint32_t next;	 /* the field after it and its members */
	uint32_t repeat; /* how many of the members before it have its name */
};

static const struct {
	const char *name;
	enum value_kind kind;
} meta_fields[] = {{"level", VALUE_UNSIGNED}, {"keyword", VALUE_HEX},		{"opcode", VALUE_UNSIGNED},
		   {"id", VALUE_UNSIGNED},    {"version", VALUE_UNSIGNED},	{"tag", VALUE_UNSIGNED},
		   {"activity", VALUE_TEXT},  {"related_activity", VALUE_TEXT}, {"field_tags", VALUE_JSON}};

static bool split_name(struct bytes name, struct bytes *provider, uint64_t *keyword)
{
	const uint8_t *colon = name.size ? memchr(name.data, ':', name.size) : NULL;
	const uint8_t *start = colon ? colon + 1 : name.data, *end = name.data + name.size;
	const uint8_t *mark = name.size ? memrchr(start, '_', end - start) : NULL;
	struct cursor in = cursor_over((struct bytes){mark, mark ? end - mark : 0});

	if (!bytes_equal(cursor_take(&in, 2), "_L"))
		return false;
	cursor_hex(&in);
	if (cursor_u8(&in) != 'K')
		return false;
	/* Options start with a capital, and so may look like digits. */
	size_t digits = 0;

	while (digits < in.left && !isupper(in.next[digits]))
		digits++;
	in = cursor_split(&in, digits);
	*keyword = cursor_hex(&in);
	*provider = (struct bytes){start, mark - start};
	return !in.overrun && !in.left;
}

bool eventheader_names_tracepoint(struct bytes name)
{
	return split_name(name, &(struct bytes){0}, &(uint64_t){0});
}

bool eventheader_is_carrier(const struct schema *schema)
{
	return tracefs_field_offset(schema, FIRST_FIELD) != SIZE_MAX &&
	       eventheader_names_tracepoint(bytes_of_string(schema->name));
}

static bool read_header(struct cursor *in, struct header *out)
{
	uint8_t flags = cursor_u8(in);

	in->is_big_endian = !(flags & FLAG_LITTLE_ENDIAN);
	out->version = cursor_u8(in);
	out->id = cursor_u16(in);
	out->tag = cursor_u16(in);
	out->opcode = cursor_u8(in);
	out->level = cursor_u8(in);
	for (bool has_more = flags & FLAG_EXTENDED; has_more;) {
		uint16_t size = cursor_u16(in), kind = cursor_u16(in);
		struct bytes data = cursor_take(in, size);

		has_more = kind & EXTENSION_CONTINUES;
		kind &= ~EXTENSION_CONTINUES;
		if (kind == EXTENSION_DESCRIPTION)
			out->description = data;
		if (kind == EXTENSION_ACTIVITY)
			out->activity = data;
	}
	return !in->overrun && !(flags & ~FLAGS_KNOWN) && out->description.size &&
	       (!out->activity.size || out->activity.size == GUID_SIZE || out->activity.size == 2 * GUID_SIZE);
}

static const char *read_name(struct cursor *in)
{
	const char *name = (const char *)in->next;

	return in->left && memchr(name, '\0', in->left) && cursor_take(in, strlen(name) + 1).size ? name : NULL;
}

/* Reads this many fields, with their members, or those that there are. */
static bool describe_fields(struct eventheaders *headers, struct cursor *in, size_t count, int depth)
{
	size_t first = headers->fields.count;

	for (; count && in->left; count--) {
		struct eventheader_field field = {read_name(in)};
		uint8_t encoding = cursor_u8(in), format = encoding & HAS_MORE ? cursor_u8(in) : 0;
		size_t index = headers->fields.count;

		field.tag = format & HAS_MORE ? cursor_u16(in) : 0;
		field.encoding = encoding & ENCODING_MASK;
		field.format = format & ~HAS_MORE;
		field.array = encoding & (ENCODING_FIXED_ARRAY | ENCODING_COUNTED_ARRAY);
		field.count = field.array == ENCODING_FIXED_ARRAY ? cursor_u16(in) : 1;
		if (!field.name || in->overrun || !field.encoding || field.encoding > ENCODING_BINARY ||
		    field.array > ENCODING_COUNTED_ARRAY || index == RECORDING_FIELDS_MAX)
			return false;
		for (size_t earlier = first; depth && earlier < index; earlier = headers->fields.items[earlier].next)
			field.repeat += !strcmp(headers->fields.items[earlier].name, field.name);
		vector_push(&headers->fields, field);
		if (field.encoding == ENCODING_STRUCT &&
		    (depth == NESTING_MAX || !field.format || !describe_fields(headers, in, field.format, depth + 1)))
			return false;
		headers->fields.items[index].next = headers->fields.count;
	}
	return true;
}

static void append_json(struct eventheaders *headers, struct cursor *in, const struct eventheader_field *field);

static void append_structure(struct eventheaders *headers, struct cursor *in, const struct eventheader_field *structure)
{
	const struct eventheader_field *fields = headers->fields.items;
	byte_vector *out = &headers->values.text;

	vector_push(out, '{');
	for (const struct eventheader_field *member = structure + 1; member < fields + structure->next && !in->overrun;
	     member = fields + member->next) {
		AUTO_FREE char *numbered =
			member->repeat ? string_format("%s_%u", member->name, member->repeat + 1) : NULL;

		json_append_key(out, numbered ?: member->name);
		append_json(headers, in, member);
	}
	vector_push(out, '}');
}

static void append_json(struct eventheaders *headers, struct cursor *in, const struct eventheader_field *field)
{
	size_t count = field->array == ENCODING_COUNTED_ARRAY ? cursor_u16(in) : field->count;
	byte_vector *out = &headers->values.text;

	byte_vector_append(out, "[", field->array != 0);
	for (size_t index = 0; index < count && !in->overrun; index++) {
		byte_vector_append(out, ",", index > 0);
		in->overrun = out->count > TEXT_SIZE_MAX;
		if (field->encoding == ENCODING_STRUCT) {
			append_structure(headers, in, field);
			continue;
		}
		headers->scratch.count = 0;
		struct value value = eventheader_read_value(in, field->encoding, field->format, &headers->scratch);

		value.bytes = vector_bytes(&headers->scratch);
		value_append(out, value, TEXT_JSON);
	}
	byte_vector_append(out, "]", field->array != 0);
}

static bool is_compound(const struct eventheader_field *field)
{
	return field->array || field->encoding == ENCODING_STRUCT;
}

static void add_meta_values(struct eventheaders *headers, const struct header *header, uint64_t keyword)
{
	const uint64_t numbers[] = {header->level, keyword, header->opcode, header->id, header->version, header->tag};
	struct value_list *values = &headers->values;
	struct cursor activities = cursor_over(header->activity);

	for (size_t index = 0; index < ARRAY_LENGTH(numbers); index++)
		value_list_add(values, (struct value){meta_fields[index].kind, numbers[index]});
	for (int count = 0; count < 2; count++) {
		uuid_append(&values->text, cursor_take(&activities, GUID_SIZE));
		value_list_add(values, (struct value){activities.overrun ? VALUE_NULL : VALUE_TEXT});
	}
	size_t start = values->text.count;

	vector_for_each(field, &headers->fields) {
		if (!field->tag)
			continue;
		byte_vector_append(&values->text, "{", values->text.count == start);
		json_append_key(&values->text, field->name);
		text_append_decimal(&values->text, field->tag);
	}
	byte_vector_append(&values->text, "}", values->text.count > start);
	value_list_add(values, (struct value){values->text.count > start ? VALUE_JSON : VALUE_NULL});
}

/* Leaves the values, the fields and the schema's key. Gives the event's name, or NULL. */
static const char *decode(struct eventheaders *headers, const struct trace *trace, const struct event *event,
			  struct bytes *provider)
{
	const struct schema *carrier = &trace->schemas.items[event->schema];
	struct cursor in = cursor_at(event->payload, tracefs_field_offset(carrier, FIRST_FIELD));
	struct value_list *values = &headers->values;
	struct header header = {0};
	uint64_t keyword;

	headers->fields.count = headers->key.count = 0;
	value_list_clear(values);
	if (!split_name(bytes_of_string(carrier->name), provider, &keyword) || !read_header(&in, &header))
		return NULL;
	struct cursor description = cursor_in_order(header.description, in.is_big_endian);
	const char *name = read_name(&description);

	if (!name || !describe_fields(headers, &description, SIZE_MAX, 0))
		return NULL;
	add_meta_values(headers, &header, keyword);
	for (size_t index = 0; index < headers->fields.count; index = headers->fields.items[index].next) {
		const struct eventheader_field *field = &headers->fields.items[index];

		if (is_compound(field))
			append_json(headers, &in, field);
		value_list_add(values, is_compound(field) ? (struct value){VALUE_JSON}
							  : eventheader_read_value(&in, field->encoding, field->format,
										   &values->text));
	}
	byte_vector_append(&headers->key, &event->schema, sizeof(event->schema));
	byte_vector_append(&headers->key, &in.is_big_endian, sizeof(in.is_big_endian));
	byte_vector_append(&headers->key, header.description.data, header.description.size);
	return in.overrun ? NULL : name;
}

static uint32_t add_schema(const struct eventheaders *headers, struct trace *trace, uint32_t carrier_id,
			   struct bytes provider, const char *event)
{
	AUTO_FREE char *name = string_format("%.*s:%s", (int)provider.size, provider.data, event);
	uint32_t id = recording_add_schema(trace, name);
	struct schema *schema = &trace->schemas.items[id], *carrier = &trace->schemas.items[carrier_id];

	schema->carrier = carrier_id + 1;
	schema->has_walked_stacks = carrier->has_walked_stacks;
	schema->is_tracepoint = carrier->is_tracepoint;
	schema->has_callers = carrier->has_callers;
	schema->has_stack_top = carrier->has_stack_top;
	for (size_t index = 0; index < ARRAY_LENGTH(meta_fields); index++)
		vector_push(&schema->fields, {string_format(META_PREFIX "%s", meta_fields[index].name),
					      meta_fields[index].kind, .is_meta = true});
	for (size_t index = 0; index < headers->fields.count; index = headers->fields.items[index].next) {
		const struct eventheader_field *field = &headers->fields.items[index];
		enum value_kind kind =
			is_compound(field) ? VALUE_JSON : eventheader_value_kind(field->encoding, field->format);

		schema_add_field(schema, field->name, kind)->explain =
			kind != VALUE_JSON && eventheader_format_explains(field->format) ? value_list_explain : NULL;
	}
	return id;
}

bool eventheader_survey(struct eventheaders *headers, struct trace *trace, struct event *event)
{
	struct bytes provider;
	const char *name = decode(headers, trace, event, &provider);
	uint32_t id =
		name ? intern_find(&headers->schemas.keys, headers->key.items, headers->key.count) : INTERN_MISSING;

	if (!name || (id == INTERN_MISSING && trace->schemas.count >= RECORDING_EVENTS_MAX))
		return false;
	if (id == INTERN_MISSING) {
		id = intern(&headers->schemas.keys, headers->key.items, headers->key.count);
		vector_push(&headers->schemas, add_schema(headers, trace, event->schema, provider, name));
	}
	trace->schemas.items[event->schema].record_count--;
	event->schema = headers->schemas.items[id];
	trace->schemas.items[event->schema].record_count++;
	return true;
}

void eventheader_decode(struct eventheaders *headers, const struct trace *trace, struct event *event)
{
	uint32_t id = decode(headers, trace, event, &(struct bytes){0})
			      ? intern_find(&headers->schemas.keys, headers->key.items, headers->key.count)
			      : INTERN_MISSING;

	if (id == INTERN_MISSING)
		return;
	event->schema = headers->schemas.items[id];
	event->payload = value_list_payload(&headers->values);
}

void eventheader_add_gap(struct diagnostics *diagnostics, uint64_t count)
{
	diagnostics_count_gap(diagnostics, "kept", count, "EventHeader payload",
			      "with the tracepoint's fields alone, for being malformed or past a limit");
}

void eventheaders_free(struct eventheaders *headers)
{
	map_free(&headers->schemas);
	vector_free(&headers->fields);
	value_list_free(&headers->values);
	vector_free(&headers->key);
	vector_free(&headers->scratch);
}
