#include "convert/export/report/field_values.h"

#include "convert/model/values.h"

enum { RECENT_MAX = 1 << 16 };

static uint32_t add_line(struct field_values *values)
{
	if (intern_count(&values->recent) == RECENT_MAX) {
		intern_table_free(&values->recent);
		values->recent = (struct intern_table){0};
		values->first_recent += RECENT_MAX;
	}
	uint32_t known_count = intern_count(&values->recent);
	uint32_t id = intern(&values->recent, values->line.items, values->line.count);

	if (id == known_count) {
		byte_vector_append(&values->lines.pending, values->line.items, values->line.count);
		vector_push(&values->lines.pending, '\n');
	}
	return values->first_recent + id;
}

static uint32_t add_value(struct field_values *values, char letter, struct value value)
{
	byte_vector *line = &values->line;
	bool is_text = value.kind == VALUE_TEXT || value.kind == VALUE_JSON;

	line->count = 0;
	vector_push(line, letter);
	if (is_text)
		text_append(line, value.bytes, TEXT_TERMINAL);
	else
		value_append(line, value, TEXT_TERMINAL);
	/* Every escape is longer than the byte that it stands for. */
	bool is_escaped = is_text && line->count - 1 != value.bytes.size;

	vector_push(line, '\t');
	text_append(line, vector_bytes(&values->meaning), TEXT_TERMINAL);
	if (is_escaped) {
		AUTO_FREE char *hex = hex_encode(value.bytes);

		text_append_format(line, "\t%s", hex);
	}
	return add_line(values);
}

uint32_t field_values_add(struct field_values *values, const struct stream *stream, const struct event *event,
			  uint32_t field)
{
	static const char letters[] = {
		[VALUE_NULL] = 'n',    [VALUE_UNSIGNED] = 'i', [VALUE_SIGNED] = 'i',
		[VALUE_POINTER] = 'p', [VALUE_HEX] = 'i',      [VALUE_BOOLEAN] = 'i',
		[VALUE_TEXT] = 't',    [VALUE_ARRAY] = 'a',    [VALUE_JSON] = 'j',
	};
	const struct schema *schema = stream_schema(stream, event);
	struct value value = schema_read(schema, event, field);

	values->meaning.count = 0;
	bool has_meaning = value_append_meaning(&values->meaning, stream, event, &schema->fields.items[field], value);

	if (value.kind == VALUE_POINTER && has_meaning && !schema->fields.items[field].explain)
		return add_value(values, 'v', value);
	return add_value(values, letters[value.kind], value);
}

uint32_t field_values_add_text(struct field_values *values, struct bytes text)
{
	values->meaning.count = 0;
	return add_value(values, 't', (struct value){VALUE_TEXT, .bytes = text});
}

void field_values_free(struct field_values *values)
{
	vector_free(&values->lines.pending);
	intern_table_free(&values->recent);
	vector_free(&values->line);
	vector_free(&values->meaning);
}
