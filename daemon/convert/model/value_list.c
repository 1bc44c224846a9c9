#include "convert/model/value_list.h"

#include "base/text.h"

#include <float.h>
#include <math.h>

void value_list_clear(struct value_list *list)
{
	list->values.count = list->text.count = list->text_ends.count = 0;
}

void value_list_add(struct value_list *list, struct value value)
{
	vector_push(&list->values, value);
	vector_push(&list->text_ends, list->text.count);
}

void value_list_add_text(struct value_list *list, struct bytes text)
{
	byte_vector_append(&list->text, text.data, text.size);
	value_list_add(list, (struct value){text.size ? VALUE_TEXT : VALUE_NULL});
}

struct bytes value_list_payload(struct value_list *list)
{
	const uint8_t *text = (const uint8_t *)text_terminate(&list->text);

	for (size_t index = 0, start = 0; index < list->values.count; start = list->text_ends.items[index++])
		list->values.items[index].bytes = (struct bytes){text + start, list->text_ends.items[index] - start};
	return (struct bytes){(const uint8_t *)list->values.items, list->values.count * sizeof(struct value)};
}

void value_list_free(struct value_list *list)
{
	vector_free(&list->values);
	vector_free(&list->text);
	vector_free(&list->text_ends);
}

struct value value_list_read_field(const struct schema *schema, const struct event *event, uint32_t field)
{
	struct cursor in = cursor_at(event->payload, field * sizeof(struct value));
	struct value value;

	cursor_read(&in, &value, sizeof(value));
	return value;
}

void value_list_explain(byte_vector *out, struct value value, const struct event *event,
			const struct processor *processor)
{
	if (value.kind < VALUE_TEXT)
		byte_vector_append(out, value.bytes.data, value.bytes.size);
}

void json_append_real(byte_vector *out, double number, bool is_single)
{
	char text[32];
	bool is_tiny = fabs(number) < (is_single ? FLT_MIN : DBL_MIN);

	for (int digits = is_tiny ? 1 : is_single ? FLT_DIG : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), isfinite(number) ? "%.*g" : "\"%.*g\"", digits, number);
		if (number == (is_single ? strtof(text, NULL) : strtod(text, NULL)))
			break;
	}
	text_append_raw(out, text);
}
