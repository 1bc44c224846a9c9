#include "convert/model/values.h"

#define EXACT_MAX (1ULL << 53)

bool value_to_number(struct value value, long double *out)
{
	char text[64] = "", *end;

	*out = value.kind == VALUE_SIGNED ? (long double)(int64_t)value.number : (long double)value.number;
	if (value.kind != VALUE_JSON)
		return value.kind != VALUE_NULL && value.kind < VALUE_TEXT;
	if (!value.bytes.size || value.bytes.size >= sizeof(text))
		return false;
	memcpy(text, value.bytes.data, value.bytes.size);
	*out = strtold(text, &end);
	return !*end && __builtin_isfinite(*out);
}

void value_append_signed(byte_vector *out, int64_t number)
{
	if (number < 0)
		vector_push(out, '-');
	text_append_decimal(out, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

static void append_number(byte_vector *out, struct value value, enum text_style style)
{
	bool is_negative = value.kind == VALUE_SIGNED && (int64_t)value.number < 0;
	bool is_hex = value.kind == VALUE_POINTER || value.kind == VALUE_HEX;
	bool is_quoted = style == TEXT_JSON && (is_hex || (is_negative ? -value.number : value.number) > EXACT_MAX);

	byte_vector_append(out, "\"", is_quoted);
	if (is_hex)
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
	case VALUE_BOOLEAN:
		if (value.number > 1)
			value_append_signed(out, (int64_t)value.number);
		else
			text_append_raw(out, value.number ? "true" : "false");
		break;
	case VALUE_JSON:
		byte_vector_append(out, value.bytes.data, value.bytes.size);
		break;
	case VALUE_ARRAY:
		vector_push(out, '[');
		for (struct cursor in = cursor_in_order(value.bytes, value.is_big_endian);
		     in.left >= value.element_width;) {
			byte_vector_append(out, ",", in.left != value.bytes.size);
			append_number(out, value_read(&in, value.element_kind, value.element_width), style);
		}
		vector_push(out, ']');
		break;
	default:
		append_number(out, value, style);
	}
}

void text_append_time(byte_vector *out, double time_ns)
{
	static const char *const units[] = {"ns", "us", "ms", "s"};
	double time = time_ns;
	size_t unit = 0;

	for (; time >= 1000 && unit + 1 < ARRAY_LENGTH(units); unit++)
		time /= 1000;
	text_append_format(out, "%.*f %s", unit || time != (double)(int)time ? 2 : 0, time, units[unit]);
}

void value_append_stack(byte_vector *out, const struct stream *stream, uint32_t stack, const char *separator,
			enum text_style style)
{
	AUTO_VECTOR id_vector functions = {0};

	frames_list_functions(&stream->pool->frames, stack, &functions);
	vector_for_each(function, &functions) {
		text_append_raw(out, function == functions.items ? "" : separator);
		text_append(out, pool_function_name(stream->pool, *function), style);
	}
}

bool value_append_meaning(byte_vector *out, const struct stream *stream, const struct event *event,
			  const struct field *field, struct value value)
{
	size_t start = out->count;

	if (value.kind != VALUE_NULL && field->explain)
		field->explain(out, value, event, stream->trace->processor);
	else if (value.kind == VALUE_POINTER)
		text_append_raw(out, pool_string(stream->pool, event_name_pointer(event, value.number)));
	return out->count > start;
}

void json_append_comma(byte_vector *out)
{
	byte_vector_append(out, ",", out->count && !strchr("{[", out->items[out->count - 1]));
}

void json_append_key(byte_vector *out, const char *name)
{
	json_append_comma(out);
	text_append(out, bytes_of_string(name), TEXT_JSON);
	vector_push(out, ':');
}

static void append_object(byte_vector *out, const char *key, const byte_vector *members)
{
	if (members->count)
		text_append_format(out, ",\"%s\":{%.*s}", key, (int)members->count, members->items);
}

void event_append_json_members(byte_vector *out, const struct stream *stream, const struct event *event)
{
	const struct schema *schema = stream_schema(stream, event);
	AUTO_VECTOR byte_vector decoded = {0}, meta = {0}, meaning = {0};

	if (event->span.state) {
		text_append_raw(out, ",\"duration_ns\":");
		text_append_decimal(out, event->span.duration_ns);
		text_append_raw(out, event->span.state == SPAN_CLIPPED ? ",\"clipped\":true" : "");
	}
	text_append_raw(out, ",\"fields\":{");
	vector_for_each(field, &schema->fields) {
		if (field->is_hidden)
			continue;
		struct value value = schema_read(schema, event, field - schema->fields.items);

		if (field->is_meta) {
			if (value.kind == VALUE_NULL)
				continue;
			json_append_key(&meta, field->name + strlen(META_PREFIX));
			value_append(&meta, value, TEXT_JSON);
			continue;
		}
		json_append_key(out, field->name);
		value_append(out, value, TEXT_JSON);
		meaning.count = 0;
		if (value_append_meaning(&meaning, stream, event, field, value)) {
			json_append_key(&decoded, field->name);
			text_append(&decoded, vector_bytes(&meaning), TEXT_JSON);
		}
	}
	vector_push(out, '}');
	append_object(out, "decoded", &decoded);
	append_object(out, "meta", &meta);
}

void event_append_fields(byte_vector *out, const struct stream *stream, const struct event *event, byte_vector *scratch)
{
	const struct schema *schema = stream_schema(stream, event);

	vector_for_each(field, &schema->fields) {
		if (field->is_hidden)
			continue;
		struct value value = schema_read(schema, event, field - schema->fields.items);

		if ((field->is_meta || field->is_optional) && value.kind == VALUE_NULL)
			continue;
		vector_push(out, ' ');
		text_append(out, bytes_of_string(field->name), TEXT_TERMINAL);
		vector_push(out, '=');
		value_append(out, value, TEXT_QUOTED);
		scratch->count = 0;
		if (value_append_meaning(scratch, stream, event, field, value)) {
			text_append_raw(out, " (");
			text_append(out, vector_bytes(scratch), TEXT_TERMINAL);
			vector_push(out, ')');
		}
	}
	if (event->span.state) {
		text_append_raw(out, " duration_ns=");
		text_append_decimal(out, event->span.duration_ns);
		text_append_raw(out, event->span.state == SPAN_CLIPPED ? " (clipped)" : "");
	}
}
