#include "convert/decode/layout.h"

#include "convert/decode/windows_values.h"
#include "convert/model/values.h"
#include "convert/source/recording.h"

/* The types that are neither structures nor arrays. A size is 0 where it varies. */
static const struct {
	enum value_kind kind;
	uint8_t size;
} types[LAYOUT_STRUCTURE] = {
	[LAYOUT_U8] = {VALUE_UNSIGNED, 1},
	[LAYOUT_U16] = {VALUE_UNSIGNED, 2},
	[LAYOUT_U32] = {VALUE_UNSIGNED, 4},
	[LAYOUT_U64] = {VALUE_UNSIGNED, 8},
	[LAYOUT_I8] = {VALUE_SIGNED, 1},
	[LAYOUT_I16] = {VALUE_SIGNED, 2},
	[LAYOUT_I32] = {VALUE_SIGNED, 4},
	[LAYOUT_I64] = {VALUE_SIGNED, 8},
	[LAYOUT_HEX32] = {VALUE_HEX, 4},
	[LAYOUT_HEX64] = {VALUE_HEX, 8},
	[LAYOUT_BOOLEAN8] = {VALUE_BOOLEAN, 1},
	[LAYOUT_BOOLEAN32] = {VALUE_BOOLEAN, 4},
	[LAYOUT_POINTER] = {VALUE_POINTER},
	[LAYOUT_SIZE] = {VALUE_UNSIGNED},
	[LAYOUT_VARUINT] = {VALUE_UNSIGNED},
	[LAYOUT_VARINT] = {VALUE_SIGNED},
	[LAYOUT_FLOAT] = {VALUE_JSON, 4},
	[LAYOUT_DOUBLE] = {VALUE_JSON, 8},
	[LAYOUT_FILE_TIME] = {VALUE_UNSIGNED, 8},
	[LAYOUT_GUID] = {VALUE_TEXT, GUID_SIZE},
	[LAYOUT_CHAR8] = {VALUE_TEXT, 1},
	[LAYOUT_CHAR16] = {VALUE_TEXT, 2},
	[LAYOUT_TEXT8] = {VALUE_TEXT},
	[LAYOUT_TEXT16] = {VALUE_TEXT},
	[LAYOUT_REST] = {VALUE_TEXT},
	[LAYOUT_SYSTEM_TIME] = {VALUE_TEXT, SYSTEM_TIME_SIZE},
	[LAYOUT_PORT] = {VALUE_UNSIGNED, 2},
	[LAYOUT_IPV4] = {VALUE_TEXT, 4},
	[LAYOUT_IPV6] = {VALUE_TEXT, 16},
	[LAYOUT_SID] = {VALUE_TEXT},
	[LAYOUT_TOKEN_SID] = {VALUE_TEXT},
	[LAYOUT_SIZED_TEXT16] = {VALUE_TEXT},
	[LAYOUT_SIZED_BYTES] = {VALUE_TEXT},
};

/* In bytes, or 0 where that varies. */
static size_t layout_type_size(enum layout_type type, uint8_t pointer_size)
{
	if (type == LAYOUT_POINTER || type == LAYOUT_SIZE)
		return pointer_size;
	return type < LAYOUT_STRUCTURE ? types[type].size : 0;
}

static void append_meaning(byte_vector *out, const struct layout_field *field, uint64_t number)
{
	int64_t unix_ns = field->type == LAYOUT_FILE_TIME ? file_time_unix_ns(number) : 0;
	size_t start = out->count;

	if (unix_ns > 0 && unix_ns < INT64_MAX)
		text_append_raw(out, date_text(unix_ns).text);
	for (const struct layout_constant *constant = field->constants; constant && constant->name; constant++)
		if (constant->value == number)
			text_append_raw(out, constant->name);
	for (const struct layout_constant *flag = field->flags; flag && flag->name; flag++) {
		if (!(flag->value & number))
			continue;
		byte_vector_append(out, "|", out->count > start);
		text_append_raw(out, flag->name);
	}
}

static void append_text(byte_vector *out, enum layout_type type, struct bytes bytes)
{
	struct cursor in = cursor_over(bytes);

	switch (type) {
	case LAYOUT_FLOAT:
	case LAYOUT_DOUBLE:
		real_append(out, cursor_integer(&in, bytes.size), type == LAYOUT_FLOAT);
		break;
	case LAYOUT_GUID:
		guid_append(out, bytes);
		break;
	case LAYOUT_CHAR16:
	case LAYOUT_TEXT16:
	case LAYOUT_SIZED_TEXT16:
		utf16_append(out, bytes);
		break;
	case LAYOUT_SYSTEM_TIME:
		text_append_raw(out, date_text(system_time_read_unix_ns(&in)).text);
		break;
	case LAYOUT_IPV4:
	case LAYOUT_IPV6:
		address_append(out, bytes);
		break;
	case LAYOUT_SID:
	case LAYOUT_TOKEN_SID:
		sid_append(out, bytes);
		break;
	case LAYOUT_REST:
	case LAYOUT_SIZED_BYTES:
		hex_bytes_append(out, bytes);
		break;
	default:
		byte_vector_append(out, bytes.data, bytes.size);
	}
}

static struct bytes take_text(enum layout_type type, uint8_t pointer_size, struct cursor *in)
{
	if (type == LAYOUT_TOKEN_SID) {
		if (!cursor_u32(in))
			return (struct bytes){0};
		cursor_take(in, 2 * pointer_size - sizeof(uint32_t));
	}
	if (type == LAYOUT_SID || type == LAYOUT_TOKEN_SID)
		return sid_take(in);
	if (type == LAYOUT_SIZED_TEXT16 || type == LAYOUT_SIZED_BYTES)
		return cursor_take(in, cursor_u16(in));
	if (type == LAYOUT_TEXT16)
		return utf16_take(in);
	if (type == LAYOUT_TEXT8)
		return in->left ? cursor_until(in, '\0') : cursor_take(in, 1);
	return cursor_take(in, type == LAYOUT_REST ? in->left : types[type].size);
}

/* Appends the value's text, or what its number means, unless `text` is NULL. The result's bytes are left unset. */
static struct value layout_read_value(const struct layout_field *field, uint8_t pointer_size, struct cursor *in,
				      byte_vector *text)
{
	enum layout_type type = field->type;
	struct value value = {types[type].kind};

	if (value.kind >= VALUE_TEXT) {
		struct bytes bytes = take_text(type, pointer_size, in);

		if (text && !in->overrun)
			append_text(text, type, bytes);
	} else if (type == LAYOUT_VARUINT || type == LAYOUT_VARINT) {
		value.number = cursor_varint(in);
		value.number = type == LAYOUT_VARINT ? zigzag_decode(value.number) : value.number;
	} else {
		value = value_read(in, value.kind, layout_type_size(type, pointer_size));
		value.number = type == LAYOUT_PORT ? __builtin_bswap16(value.number) : value.number;
	}
	if (in->overrun)
		return (struct value){VALUE_NULL};
	if (text && value.kind < VALUE_TEXT)
		append_meaning(text, field, value.number);
	return value;
}

/* Empty structures, and arrays that share their bytes, cost a payload nothing. So the work that it may cause is
 * bounded by its size: a step is a value, or a few bytes of a name or a text. */
enum { STEPS_FREE = 4 * RECORDING_FIELDS_MAX, STEPS_PER_BYTE = 32, BYTES_PER_STEP = 8 };

struct reader {
	const struct layout *layout;
	struct bytes payload;
	byte_vector *out; /* or NULL */
	byte_vector scratch;
	size_t steps_left;
};

struct attachment {
	struct layout layout;
	bool has_values;
	byte_vector payload; /* that they are of */
	struct value_list values;
};

static bool has_field(const struct layout *layout, const struct layout_field *field)
{
	return layout->version >= field->since && (!field->before || layout->version < field->before);
}

static bool is_text_array(const struct layout_field *field)
{
	return field->type > LAYOUT_STRUCTURE &&
	       (field->members->type == LAYOUT_CHAR8 || field->members->type == LAYOUT_CHAR16);
}

static bool spend(struct reader *reader, struct cursor *in, size_t size)
{
	size_t steps = 1 + size / BYTES_PER_STEP;

	if (steps > reader->steps_left)
		cursor_take(in, SIZE_MAX);
	else
		reader->steps_left -= steps;
	return !in->overrun;
}

static void put(struct reader *reader, const char *text)
{
	if (reader->out)
		text_append_raw(reader->out, text);
}

static struct value read_field(struct reader *reader, const struct layout_field *field, struct cursor *in,
			       const uint64_t *numbers, byte_vector *text);

static uint64_t append_json(struct reader *reader, const struct layout_field *field, struct cursor *in,
			    const uint64_t *numbers)
{
	bool is_compound = field->type >= LAYOUT_STRUCTURE && !is_text_array(field);
	byte_vector *text = is_compound || !reader->out ? reader->out : &reader->scratch;
	size_t left = in->left;

	reader->scratch.count = 0;
	struct value value = read_field(reader, field, in, numbers, text);

	if (is_compound)
		return 0;
	value.bytes = vector_bytes(&reader->scratch);
	if (spend(reader, in, left - in->left) && reader->out)
		value_append(reader->out, value, TEXT_JSON);
	return value.number;
}

static void read_structure(struct reader *reader, const struct layout_field *members, struct cursor *in)
{
	uint64_t numbers[LAYOUT_COUNTS_MAX] = {0};

	put(reader, "{");
	for (size_t index = 0; members[index].type && !in->overrun; index++) {
		const struct layout_field *member = &members[index];

		if (!has_field(reader->layout, member) || !spend(reader, in, strlen(member->name ?: "")))
			continue;
		byte_vector *out = reader->out;

		reader->out = member->name ? out : NULL;
		if (reader->out)
			json_append_key(out, member->name);
		uint64_t number = append_json(reader, member, in, numbers);

		reader->out = out;
		if (index < LAYOUT_COUNTS_MAX)
			numbers[index] = number;
	}
	put(reader, "}");
}

/* A count of UINT64_MAX takes all that is left. */
static void read_elements(struct reader *reader, const struct layout_field *array, struct cursor *in, uint64_t count,
			  const uint64_t *numbers, byte_vector *text)
{
	size_t size = layout_type_size(array->members->type, reader->layout->pointer_size);

	if (size && (is_text_array(array) || !text)) {
		struct bytes bytes = cursor_take_array(in, count == UINT64_MAX ? in->left / size : count, size);
		struct cursor units = cursor_over(bytes);

		if (!spend(reader, in, bytes.size) || !text)
			return;
		if (size == sizeof(uint16_t))
			utf16_append(text, utf16_take(&units));
		else
			byte_vector_append(text, bytes.data, bytes_until_nul(bytes).size);
		return;
	}
	put(reader, "[");
	for (uint64_t index = 0; (count == UINT64_MAX ? in->left > 0 : index < count) && spend(reader, in, 0);
	     index++) {
		put(reader, index ? "," : "");
		append_json(reader, array->members, in, numbers);
	}
	put(reader, "]");
}

static void read_array(struct reader *reader, const struct layout_field *array, struct cursor *in,
		       const uint64_t *numbers, byte_vector *text)
{
	uint64_t count = array->type == LAYOUT_ARRAY_FIXED ? array->count : UINT64_MAX;

	if (array->type == LAYOUT_ARRAY_COUNTED)
		count = numbers[array->count];
	if (array->type == LAYOUT_ARRAY_PREFIXED)
		count = cursor_u16(in);
	if (array->type != LAYOUT_ARRAY_RELATIVE && array->type != LAYOUT_ARRAY_ABSOLUTE) {
		read_elements(reader, array, in, count, numbers, text);
		return;
	}
	uint16_t offset = cursor_u16(in), size = cursor_u16(in);
	struct cursor place =
		cursor_at(array->type == LAYOUT_ARRAY_RELATIVE ? cursor_rest(in) : reader->payload, offset);
	struct cursor elements = cursor_split(&place, size);

	read_elements(reader, array, &elements, count, numbers, text);
	if (place.overrun || elements.overrun)
		cursor_take(in, SIZE_MAX);
}

static enum value_kind kind_of(const struct layout_field *field)
{
	if (is_text_array(field))
		return VALUE_TEXT;
	return field->type < LAYOUT_STRUCTURE ? types[field->type].kind : VALUE_JSON;
}

/* What is JSON goes to the reader's output, which is then also `text`. */
static struct value read_field(struct reader *reader, const struct layout_field *field, struct cursor *in,
			       const uint64_t *numbers, byte_vector *text)
{
	if (field->type < LAYOUT_STRUCTURE)
		return layout_read_value(field, reader->layout->pointer_size, in, text);
	if (field->type == LAYOUT_STRUCTURE)
		read_structure(reader, field->members, in);
	else
		read_array(reader, field, in, numbers, text);
	return (struct value){in->overrun ? VALUE_NULL : kind_of(field)};
}

bool layout_read(const struct layout *layout, struct cursor *in, struct value_list *out)
{
	struct reader reader = {layout, cursor_rest(in), .steps_left = STEPS_FREE + STEPS_PER_BYTE * in->left};
	uint64_t numbers[LAYOUT_COUNTS_MAX] = {0};

	for (size_t index = 0; layout->fields[index].type && (out || !in->overrun); index++) {
		const struct layout_field *field = &layout->fields[index];

		if (!has_field(layout, field))
			continue;
		reader.out = out && field->name ? &out->text : NULL;
		struct value value = read_field(&reader, field, in, numbers, reader.out);

		if (index < LAYOUT_COUNTS_MAX)
			numbers[index] = value.number;
		if (reader.out)
			value_list_add(out, value);
	}
	vector_free(&reader.scratch);
	return !in->overrun;
}

size_t layout_fixed_offset(const struct layout *layout, const char *name)
{
	size_t total = 0;

	for (const struct layout_field *field = layout->fields; field->type; field++) {
		size_t size = layout_type_size(field->type, layout->pointer_size);

		if (!has_field(layout, field))
			continue;
		if (name && field->name && !strcmp(field->name, name))
			return total;
		if (!size)
			return SIZE_MAX;
		total += size;
	}
	return name ? SIZE_MAX : total;
}

void layout_decode(const struct layout *layout, struct bytes payload, struct value_list *out)
{
	struct cursor in = cursor_over(payload);

	value_list_clear(out);
	layout_read(layout, &in, out);
	value_list_payload(out);
}

struct value layout_value(const struct layout *layout, const struct value_list *values, const char *name)
{
	const struct value *value = values->values.items;

	for (const struct layout_field *field = layout->fields; field->type; field++) {
		if (!field->name || !has_field(layout, field))
			continue;
		if (!strcmp(field->name, name))
			return *value;
		value++;
	}
	return (struct value){VALUE_NULL, .bytes = bytes_of_string("")};
}

/* Importers use their buffers again, so only its bytes tell one payload from the next. */
struct value layout_read_field(const struct schema *schema, const struct event *event, uint32_t field)
{
	struct attachment *attachment = schema->decoder;
	struct bytes payload = event->payload;

	if (!attachment->has_values || payload.size != attachment->payload.count ||
	    (payload.size && memcmp(payload.data, attachment->payload.items, payload.size) != 0)) {
		attachment->has_values = true;
		attachment->payload.count = 0;
		byte_vector_append(&attachment->payload, payload.data, payload.size);
		layout_decode(&attachment->layout, payload, &attachment->values);
	}
	return field < attachment->values.values.count ? attachment->values.values.items[field]
						       : (struct value){VALUE_NULL};
}

static void free_attachment(void *decoder)
{
	struct attachment *attachment = decoder;

	vector_free(&attachment->payload);
	value_list_free(&attachment->values);
	free(attachment);
}

void layout_attach(const struct layout *layout, struct schema *schema)
{
	struct attachment *attachment = NEW(struct attachment);

	attachment->layout = *layout;
	for (const struct layout_field *field = layout->fields; field->type; field++) {
		bool has_meaning = field->constants || field->flags || field->type == LAYOUT_FILE_TIME;

		if (field->name && has_field(layout, field))
			schema_add_field(schema, field->name, kind_of(field))->explain =
				has_meaning ? value_list_explain : NULL;
	}
	schema->decoder = attachment;
	schema->free_decoder = free_attachment;
	schema->read_field = layout_read_field;
}
