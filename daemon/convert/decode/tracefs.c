#include "convert/decode/tracefs.h"

#include "convert/decode/constants.h"
#include "tracepoint/format.h"

struct added_field {
	tail_decoder *decode;
	byte_vector text; /* its last value */
};

struct decoder {
	struct tracepoint_format format;
	bool has_null_mask, is_big_endian;
	uint32_t fields_end;
	id_vector string_numbers; /* for each field: which string it is, counting from 1, or 0 */
	VECTOR(struct added_field) added;
};

static const enum value_kind value_kinds[] = {
	[FIELD_UNSIGNED] = VALUE_UNSIGNED,
	[FIELD_SIGNED] = VALUE_SIGNED,
	[FIELD_POINTER] = VALUE_POINTER,
	[FIELD_TEXT] = VALUE_TEXT,
};

static struct value read_string(struct bytes strings, uint32_t number)
{
	struct cursor in = cursor_over(strings);
	struct value value = {0};

	while (number--) {
		uint16_t length = cursor_u16(&in);

		value.bytes = cursor_take(&in, length < EVENT_STRING_ABSENT ? length : 0);
		value.kind = length < EVENT_STRING_ABSENT && !in.overrun ? VALUE_TEXT : VALUE_NULL;
	}
	return value;
}

static struct value read_added(const struct decoder *decoder, const struct event *event, uint32_t index)
{
	struct added_field *field = &decoder->added.items[index];
	struct cursor tail = cursor_at(event->payload, decoder->fields_end - TRACEPOINT_COMMON_SIZE);

	field->text.count = 0;
	field->decode(&field->text, cursor_rest(&tail), index);
	return (struct value){field->text.count ? VALUE_TEXT : VALUE_NULL, .bytes = vector_bytes(&field->text)};
}

static struct value read_field(const struct schema *schema, const struct event *event, uint32_t index)
{
	const struct decoder *decoder = schema->decoder;

	if (index >= decoder->format.fields.count)
		return read_added(decoder, event, index - decoder->format.fields.count);
	const struct tracepoint_field *field = &decoder->format.fields.items[index];
	struct cursor in = cursor_at(event->payload, (size_t)field->offset - TRACEPOINT_COMMON_SIZE);
	/* An array without a length fills the rest of the record. */
	size_t size = field->size ?: in.left;

	struct cursor nulls = cursor_over(event->payload);

	in.is_big_endian = decoder->is_big_endian;
	if (decoder->has_null_mask && cursor_u64(&nulls) >> index % 64 & 1)
		return (struct value){VALUE_NULL};
	if (decoder->string_numbers.items[index])
		return read_string(event->strings, decoder->string_numbers.items[index]);
	if (field->storage == FIELD_SCALAR)
		return value_read(&in, value_kinds[field->type], field->width);
	if (field->storage != FIELD_ARRAY) {
		size_t locator = cursor_u32(&in), offset = locator & UINT16_MAX,
		       base = field->storage == FIELD_REL_LOC ? field->offset + sizeof(uint32_t) : 0;

		size = locator >> 16;
		if (size && !in.overrun)
			in = cursor_at(event->payload, base + offset - TRACEPOINT_COMMON_SIZE);
	}
	struct bytes bytes = cursor_take(&in, MIN(size, in.left));

	if (in.overrun)
		return (struct value){VALUE_NULL};
	if (field->type == FIELD_TEXT)
		return (struct value){VALUE_TEXT, .bytes = bytes_until_nul(bytes)};
	return (struct value){VALUE_ARRAY, 0, bytes, value_kinds[field->type], field->width, decoder->is_big_endian};
}

static void free_decoder(void *state)
{
	struct decoder *decoder = state;

	tracepoint_format_free(&decoder->format);
	vector_free(&decoder->string_numbers);
	vector_for_each(field, &decoder->added)
		vector_free(&field->text);
	vector_free(&decoder->added);
	free(decoder);
}

static void attach(struct schema *schema, struct decoder *decoder, const string_vector *string_fields)
{
	vector_for_each(field, &decoder->format.fields) {
		uint32_t number = string_fields->count;

		while (number && strcmp(string_fields->items[number - 1], field->name) != 0)
			number--;
		vector_push(&decoder->string_numbers, number);
		decoder->fields_end = MAX(decoder->fields_end, field->offset + field->size);
		enum value_kind kind = field->storage == FIELD_SCALAR ? value_kinds[field->type] : VALUE_ARRAY;

		vector_push(&schema->fields,
			    {string_copy(field->name), number || field->type == FIELD_TEXT ? VALUE_TEXT : kind});
	}
	schema->read_field = read_field;
	schema->free_decoder = free_decoder;
	schema->decoder = decoder;
	if (schema->name)
		constants_attach(schema);
}

struct error *tracefs_decoder_attach(struct schema *schema, const char *format, const string_vector *string_fields)
{
	AUTO_FREE struct decoder *decoder = NEW(struct decoder);

	TRY(tracepoint_format_parse(format, &decoder->format));
	if (!string_fields->count && !decoder->format.has_copies)
		schema->kernel_format = string_copy(format);
	attach(schema, TAKE(decoder), string_fields);
	return NULL;
}

struct error *tracefs_decoder_attach_whole(struct schema *schema, const char *format, bool is_big_endian)
{
	AUTO_FREE struct decoder *decoder = NEW(struct decoder);

	TRY(tracepoint_format_parse_whole(format, &decoder->format));
	decoder->is_big_endian = is_big_endian;
	if (!is_big_endian)
		schema->kernel_format = string_copy(format);
	attach(schema, TAKE(decoder), &(string_vector){0});
	return NULL;
}

size_t tracefs_field_offset(const struct schema *schema, const char *name)
{
	const struct decoder *decoder = schema->decoder;

	if (schema->read_field != read_field)
		return SIZE_MAX;
	vector_for_each(field, &decoder->format.fields)
		if (!strcmp(field->name, name))
			return (size_t)field->offset - TRACEPOINT_COMMON_SIZE;
	return SIZE_MAX;
}

bool tracefs_payload_is_whole(const struct schema *schema, struct bytes payload)
{
	return payload.size + TRACEPOINT_COMMON_SIZE >= ((const struct decoder *)schema->decoder)->fields_end;
}

void tracefs_decoder_use_null_mask(struct schema *schema)
{
	((struct decoder *)schema->decoder)->has_null_mask = true;
	free(TAKE(schema->kernel_format));
}

void tracefs_decoder_add_text(struct schema *schema, const char *name, tail_decoder *decode)
{
	vector_for_each(field, &schema->fields)
		if (!strcmp(field->name, name))
			return;
	vector_push(&((struct decoder *)schema->decoder)->added, {decode});
	vector_push(&schema->fields, {string_copy(name), VALUE_TEXT, .is_optional = true});
}
