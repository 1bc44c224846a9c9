#include "convert/export/values.h"

#define EXACT_MAX (1ULL << 53)

void value_append_signed(byte_vector *out, int64_t number)
{
	if (number < 0)
		vector_push(out, '-');
	text_append_decimal(out, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

static void append_number(byte_vector *out, struct value value, enum text_style style)
{
	bool is_negative = value.kind == VALUE_SIGNED && (int64_t)value.number < 0;
	bool is_quoted = style == TEXT_JSON &&
			 (value.kind == VALUE_POINTER || (is_negative ? -value.number : value.number) > EXACT_MAX);

	byte_vector_append(out, "\"", is_quoted);
	if (value.kind == VALUE_POINTER)
		text_append_hex(out, value.number);
	else if (is_negative)
		value_append_signed(out, (int64_t)value.number);
	else
		text_append_decimal(out, value.number);
	byte_vector_append(out, "\"", is_quoted);
}

void value_append(byte_vector *out, struct value value, enum text_style style)
{
	switch (value.kind) {
	case VALUE_NULL:
		text_append_raw(out, "null");
		break;
	case VALUE_TEXT:
		text_append(out, value.bytes, style);
		break;
	case VALUE_ARRAY:
		vector_push(out, '[');
		for (struct cursor in = cursor_over(value.bytes); in.left >= value.element_width;) {
			byte_vector_append(out, ",", in.left != value.bytes.size);
			append_number(out, value_read(&in, value.element_kind, value.element_width), style);
		}
		vector_push(out, ']');
		break;
	default:
		append_number(out, value, style);
	}
}

void value_append_stack(byte_vector *out, const struct trace *trace, uint32_t stack, const char *separator,
			enum text_style style)
{
	AUTO_VECTOR id_vector functions = {0};

	frames_list_functions(&trace->frames, stack, &functions);
	vector_for_each(function, &functions) {
		text_append_raw(out, function == functions.items ? "" : separator);
		text_append(out, trace_function_name(trace, *function), style);
	}
}
