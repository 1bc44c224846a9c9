#include "convert/model/packed_values.h"

#include "base/varint.h"
#include "convert/model/value_list.h"
#include "convert/model/values.h"

/* A value is a byte with its kind and these flags, and then the parts that it has. */
enum {
	KIND_MASK = 0x0f,
	HAS_NUMBER = 0x10, /* other than 0, as a varint */
	HAS_BYTES = 0x20,  /* their number in 32 bits, and then they */
};

/* After the number of an array. */
struct array_layout {
	uint16_t element_width;
	uint8_t element_kind, is_big_endian;
};

void packed_values_append(byte_vector *out, const struct stream *stream, const struct event *event,
			  const struct field *field, struct value value, bool names_pointers)
{
	size_t tag = out->count;
	bool has_meaning = field->explain || (names_pointers && value.kind == VALUE_POINTER && value.number);

	vector_push(out, value.kind | (value.number ? HAS_NUMBER : 0));
	if (value.number)
		varint_append(out, value.number);
	if (value.kind == VALUE_ARRAY)
		byte_vector_append(out,
				   &(struct array_layout){value.element_width, value.element_kind, value.is_big_endian},
				   sizeof(struct array_layout));
	if (value.kind < VALUE_TEXT && !has_meaning)
		return;
	vector_extend(out, sizeof(uint32_t));
	size_t start = out->count;

	if (value.kind >= VALUE_TEXT)
		byte_vector_append(out, value.bytes.data, value.bytes.size);
	else
		value_append_meaning(out, stream, event, field, value);
	out->items[tag] |= HAS_BYTES;
	memcpy(out->items + start - sizeof(uint32_t), &(uint32_t){out->count - start}, sizeof(uint32_t));
}

void packed_values_append_null(byte_vector *out)
{
	vector_push(out, VALUE_NULL);
}

void packed_values_unpack(struct bytes packed, value_vector *out)
{
	for (struct cursor in = cursor_over(packed); in.left;) {
		uint64_t tag = cursor_varint(&in);
		struct value *value = vector_extend(out, 1);
		struct array_layout layout;

		*value = (struct value){.kind = tag & KIND_MASK, .number = tag & HAS_NUMBER ? cursor_varint(&in) : 0};
		if (value->kind == VALUE_ARRAY && cursor_read(&in, &layout, sizeof(layout))) {
			value->element_width = layout.element_width;
			value->element_kind = layout.element_kind;
			value->is_big_endian = layout.is_big_endian;
		}
		if (tag & HAS_BYTES)
			value->bytes = cursor_take(&in, cursor_u32(&in));
	}
}

struct field packed_field(struct field field)
{
	field.explain = field.explain ? value_list_explain : NULL;
	field.is_result = false;
	field.of_wait = WAIT_FIELD_NONE;
	return field;
}
