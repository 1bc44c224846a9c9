#include "convert/model/packed_values.h"

#include "convert/model/value_list.h"
#include "convert/model/values.h"

/* In front of a value's bytes, which end with a NUL byte that its size does not count. */
struct packed_value {
	uint64_t number;
	uint32_t size;
	uint8_t kind : 4, element_kind : 4;
	uint8_t element_width : 7, is_big_endian : 1;
} __attribute__((packed));

void packed_values_append(byte_vector *out, const struct stream *stream, const struct event *event,
			  const struct field *field, struct value value, bool names_pointers)
{
	struct packed_value packed = {.number = value.number,
				      .kind = value.kind,
				      .element_kind = value.element_kind,
				      .element_width = value.element_width,
				      .is_big_endian = value.is_big_endian};
	size_t start = out->count;

	vector_extend(out, sizeof(packed));
	if (value.kind >= VALUE_TEXT)
		byte_vector_append(out, value.bytes.data, value.bytes.size);
	else if (value.kind != VALUE_NULL && (field->explain || names_pointers))
		value_append_meaning(out, stream, event, field, value);
	packed.size = out->count - start - sizeof(packed);
	memcpy(out->items + start, &packed, sizeof(packed));
	vector_push(out, '\0');
}

void packed_values_append_null(byte_vector *out)
{
	packed_values_append(out, NULL, NULL, NULL, (struct value){VALUE_NULL}, false);
}

void packed_values_unpack(struct bytes packed, value_vector *out)
{
	struct packed_value head;

	for (struct cursor in = cursor_over(packed); cursor_read(&in, &head, sizeof(head)); cursor_take(&in, 1))
		*vector_extend(out, 1) = (struct value){.kind = head.kind,
							.number = head.number,
							.bytes = cursor_take(&in, head.size),
							.element_kind = head.element_kind,
							.element_width = head.element_width,
							.is_big_endian = head.is_big_endian};
}

struct field packed_field(struct field field)
{
	field.explain = field.explain ? value_list_explain : NULL;
	field.is_result = false;
	field.of_wait = WAIT_FIELD_NONE;
	return field;
}
