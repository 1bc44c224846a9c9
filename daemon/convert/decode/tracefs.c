#include "convert/decode/tracefs.h"

#include "convert/decode/constants.h"
#include "tracepoint/format.h"

#include <sys/param.h>

struct decoder {
	struct tracepoint_format format;
	bool has_null_mask;
	id_vector string_numbers; /* for each field: which string it is, counting from 1, or 0 */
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

static struct value read_field(const struct schema *schema, const struct event *event, uint32_t index)
{
	const struct decoder *decoder = schema->decoder;
	const struct tracepoint_field *field = &decoder->format.fields.items[index];
	struct cursor in = cursor_at(event->payload, (size_t)field->offset - TRACEPOINT_COMMON_SIZE);
	/* An array without a length fills the rest of the record. */
	size_t size = field->size ?: in.left;

	struct cursor nulls = cursor_over(event->payload);

	if (decoder->has_null_mask && cursor_u64(&nulls) >> index % 64 & 1)
		return (struct value){VALUE_NULL};
	if (decoder->string_numbers.items[index])
		return read_string(event->strings, decoder->string_numbers.items[index]);
	if (field->storage == FIELD_SCALAR)
		return value_read(&in, value_kinds[field->type], field->width);
	if (field->storage != FIELD_ARRAY) {
		size_t offset = cursor_u16(&in),
		       base = field->storage == FIELD_REL_LOC ? field->offset + sizeof(uint32_t) : 0;

		size = cursor_u16(&in);
		if (size && !in.overrun)
			in = cursor_at(event->payload, base + offset - TRACEPOINT_COMMON_SIZE);
	}
	struct bytes bytes = cursor_take(&in, MIN(size, in.left));

	if (in.overrun)
		return (struct value){VALUE_NULL};
	if (field->type == FIELD_TEXT)
		return (struct value){VALUE_TEXT, .bytes = bytes_until_nul(bytes)};
	return (struct value){VALUE_ARRAY, 0, bytes, value_kinds[field->type], field->width};
}

static void free_decoder(void *state)
{
	struct decoder *decoder = state;

	tracepoint_format_free(&decoder->format);
	vector_free(&decoder->string_numbers);
	free(decoder);
}

struct error *tracefs_decoder_attach(struct schema *schema, const char *format, const string_vector *string_fields)
{
	AUTO_FREE struct decoder *decoder = NEW(struct decoder);

	TRY(tracepoint_format_parse(format, &decoder->format));
	vector_for_each(field, &decoder->format.fields) {
		uint32_t number = string_fields->count;

		while (number && strcmp(string_fields->items[number - 1], field->name) != 0)
			number--;
		vector_push(&decoder->string_numbers, number);
		vector_push(&schema->fields,
			    {string_copy(field->name), number || field->type == FIELD_TEXT ? VALUE_TEXT
						       : field->storage == FIELD_SCALAR	   ? value_kinds[field->type]
											   : VALUE_ARRAY});
	}
	schema->read_field = read_field;
	schema->free_decoder = free_decoder;
	schema->decoder = TAKE(decoder);
	if (schema->name)
		constants_attach(schema);
	return NULL;
}

void tracefs_decoder_use_null_mask(struct schema *schema)
{
	((struct decoder *)schema->decoder)->has_null_mask = true;
}
