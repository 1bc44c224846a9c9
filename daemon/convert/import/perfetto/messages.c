#include "convert/import/perfetto/messages.h"

#include "convert/decode/constants.h"
#include "convert/model/value_list.h"
#include "convert/source/recording.h"

struct message_field {
	uint32_t number;
	char type;
};

struct layout {
	VECTOR(struct message_field) fields;
	struct intern_table numbers, names;
	uint64_t low_numbers;	/* a bit for each below 64 that is known, or left out */
	const char *open_words; /* of a layout that ends with "..." */
	number_vector array;
	byte_vector real;
};

static enum value_kind kind_of(char type)
{
	static const enum value_kind kinds[UINT8_MAX + 1] = {
		['s'] = VALUE_TEXT, ['u'] = VALUE_UNSIGNED, ['k'] = VALUE_UNSIGNED, ['p'] = VALUE_POINTER,
		['x'] = VALUE_HEX,  ['f'] = VALUE_HEX,	    ['b'] = VALUE_BOOLEAN,  ['a'] = VALUE_ARRAY};

	return kinds[(uint8_t)type] ?: VALUE_SIGNED;
}

static struct value read_field(const struct schema *schema, const struct event *event, uint32_t index)
{
	struct layout *layout = schema->decoder;
	struct message_field known = layout->fields.items[index];
	struct wire_field field = wire_find(event->payload, known.number);

	if (!field.number)
		return (struct value){VALUE_NULL};
	if (known.type == 'a') {
		wire_list_numbers(&layout->array, event->payload, known.number, WIRE_VARINT);
		return (struct value){VALUE_ARRAY, 0, vector_bytes(&layout->array), VALUE_UNSIGNED, sizeof(uint64_t)};
	}
	if (field.type == WIRE_BYTES)
		return (struct value){VALUE_TEXT, .bytes = field.bytes};
	if (known.type == 'n' && field.type != WIRE_VARINT) {
		layout->real.count = 0;
		json_append_real(&layout->real, wire_real(&field), field.type == WIRE_FIXED_32);
		return (struct value){VALUE_JSON, .bytes = vector_bytes(&layout->real)};
	}
	return (struct value){known.type == 's' ? VALUE_SIGNED : schema->fields.items[index].kind,
			      known.type == 'k' ? field.value << 10 : field.value};
}

static void explain_function(byte_vector *out, struct value value, const struct event *event,
			     const struct processor *processor)
{
	struct bytes name = wire_bytes(event->payload, MESSAGE_SYMBOL);

	byte_vector_append(out, name.data, name.size);
}

static void free_layout(void *decoder)
{
	struct layout *layout = decoder;

	vector_free(&layout->fields);
	intern_table_free(&layout->numbers);
	intern_table_free(&layout->names);
	vector_free(&layout->array);
	vector_free(&layout->real);
	free(layout);
}

static bool has_number(const struct layout *layout, uint32_t number)
{
	return number < 64 ? layout->low_numbers >> number & 1
			   : intern_find(&layout->numbers, &number, sizeof(number)) != INTERN_MISSING;
}

static void note_number(struct layout *layout, uint32_t number)
{
	if (number < 64)
		layout->low_numbers |= 1ULL << number;
	else
		intern(&layout->numbers, &number, sizeof(number));
}

void message_schema_add(struct schema *schema, uint32_t number, char type, struct bytes name)
{
	struct layout *layout = schema->decoder;

	if (has_number(layout, number) || schema->fields.count == RECORDING_FIELDS_MAX)
		return;
	struct field *field = schema_add_raw_field(schema, name, kind_of(type));

	note_number(layout, number);
	vector_push(&layout->fields, {number, type});
	field->explain = type == 'f' ? explain_function : NULL;
	if (type == 'k' || type == 'c')
		field->counter_unit = type == 'k' ? "bytes" : "";
}

uint32_t message_schema_number(struct schema *schema, char type, struct bytes name)
{
	uint32_t number = intern(&((struct layout *)schema->decoder)->names, name.data, name.size) + 1;

	message_schema_add(schema, number, type, name);
	return number;
}

void message_schema_init(struct schema *schema, const char *words)
{
	struct layout *layout = schema->decoder = NEW(struct layout);
	uint32_t number = 1;

	schema->read_field = read_field;
	schema->free_decoder = free_layout;
	layout->open_words = string_ends_with(words, "...") ? words : NULL;
	note_number(layout, MESSAGE_SYMBOL);
	for (struct cursor in = cursor_over(bytes_of_string(words)); in.left && !layout->open_words; number++) {
		char type = (char)cursor_u8(&in);
		struct bytes name = cursor_until(&in, ' ');

		if (type == '-')
			note_number(layout, number);
		else
			message_schema_add(schema, number, type, name);
	}
	constants_attach(schema);
}

static void add_unknown(struct schema *schema, const struct wire_field *field)
{
	const char *words = ((const struct layout *)schema->decoder)->open_words;
	const char *fallback = field->type == WIRE_BYTES ? "s..." : "i...";
	struct cursor in = cursor_over(bytes_of_string(words ?: fallback));
	AUTO_FREE char *by_number = string_format("field_%u", field->number);
	struct bytes name = {0};
	char type = 0;

	for (uint32_t number = 0; number < field->number && in.left; number++) {
		type = (char)cursor_u8(&in);
		name = cursor_until(&in, ' ');
	}
	message_schema_add(schema, field->number, type, bytes_equal(name, "...") ? bytes_of_string(by_number) : name);
}

bool message_schema_learn(struct schema *schema, struct bytes message)
{
	const struct layout *layout = schema->decoder;
	struct wire_field field = wire_begin(message);

	while (wire_next(&field)) {
		if (has_number(layout, field.number))
			continue;
		if (schema->fields.count == RECORDING_FIELDS_MAX)
			return false;
		add_unknown(schema, &field);
	}
	return !field.in.overrun;
}
