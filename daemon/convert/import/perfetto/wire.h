/* Protobuf's wire format, read in place: a trace is too large to unpack, and has kinds of message that we lack. */
#pragma once

#include "base/varint.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED_64 = 1, WIRE_BYTES = 2, WIRE_FIXED_32 = 5 };

/* A field, and the place behind it. Its number is 0 where there is none. */
struct wire_field {
	struct cursor in;
	uint32_t number;
	enum wire_type type;
	uint64_t value;
	struct bytes bytes;
};

static inline struct wire_field wire_begin(struct bytes message)
{
	return (struct wire_field){cursor_over(message), .bytes = {message.data}};
}

/* False at the end, and at damage, which leaves the cursor overrun. */
static inline __attribute__((always_inline)) bool wire_next(struct wire_field *field)
{
	struct cursor *in = &field->in;

	if (!in->left)
		return false;
	uint64_t tag = cursor_varint(in);

	field->number = tag >> 3;
	field->type = tag & 7;
	field->value = field->bytes.size = 0;
	if (field->type == WIRE_VARINT)
		field->value = cursor_varint(in);
	else if (field->type == WIRE_BYTES)
		field->bytes = cursor_take(in, cursor_varint(in));
	else if (field->type == WIRE_FIXED_64)
		field->value = cursor_u64(in);
	else if (field->type == WIRE_FIXED_32)
		field->value = cursor_u32(in);
	else
		field->number = 0;
	if (!field->number || tag > UINT32_MAX)
		cursor_take(in, SIZE_MAX);
	return !in->overrun;
}

/* Moves on to the next with that number. */
static inline __attribute__((always_inline)) bool wire_next_of(struct wire_field *field, uint32_t number)
{
	while (wire_next(field))
		if (field->number == number)
			return true;
	return false;
}

/* The first with that number. */
static inline __attribute__((always_inline)) struct wire_field wire_find(struct bytes message, uint32_t number)
{
	for (struct wire_field field = wire_begin(message); wire_next(&field);)
		if (field.number == number)
			return field;
	return (struct wire_field){0};
}

static inline uint64_t wire_number(struct bytes message, uint32_t number)
{
	return wire_find(message, number).value;
}

static inline struct bytes wire_bytes(struct bytes message, uint32_t number)
{
	return wire_find(message, number).bytes;
}

/* A pid, a tid or a CPU; -1 where there is none. */
static inline int32_t wire_id(struct bytes message, uint32_t number)
{
	struct wire_field field = wire_find(message, number);

	return field.number && (int32_t)field.value >= 0 ? (int32_t)field.value : -1;
}

static inline bool wire_is_whole(struct bytes message)
{
	struct wire_field field = wire_begin(message);

	while (wire_next(&field))
		continue;
	return !field.in.overrun;
}

static inline double wire_real(const struct wire_field *field)
{
	union {
		uint64_t bits;
		float single;
		double twice;
	} real = {field->value};

	return field->type == WIRE_FIXED_32 ? real.single : real.twice;
}

typedef VECTOR(uint64_t) number_vector;

/* Of a repeated field, packed or not. */
static inline void wire_add_numbers(number_vector *out, const struct wire_field *field, enum wire_type type)
{
	if (field->type != WIRE_BYTES)
		vector_push(out, field->value);
	for (struct cursor in = cursor_over(field->bytes); in.left;)
		vector_push(out, type == WIRE_VARINT ? cursor_varint(&in)
						     : cursor_integer(&in, type == WIRE_FIXED_32 ? 4 : 8));
}

static inline void wire_list_numbers(number_vector *out, struct bytes message, uint32_t number, enum wire_type type)
{
	out->count = 0;
	for (struct wire_field field = wire_begin(message); wire_next_of(&field, number);)
		wire_add_numbers(out, &field, type);
}

static inline void wire_append_number(byte_vector *out, uint32_t number, uint64_t value)
{
	varint_append(out, (uint64_t)number << 3 | WIRE_VARINT);
	varint_append(out, value);
}

static inline void wire_append_bytes(byte_vector *out, uint32_t number, struct bytes bytes)
{
	varint_append(out, (uint64_t)number << 3 | WIRE_BYTES);
	varint_append(out, bytes.size);
	byte_vector_append(out, bytes.data, bytes.size);
}

/* The field's value, under this number. */
static inline void wire_append_field(byte_vector *out, uint32_t number, const struct wire_field *field)
{
	if (field->type == WIRE_VARINT) {
		wire_append_number(out, number, field->value);
	} else if (field->type == WIRE_BYTES) {
		wire_append_bytes(out, number, field->bytes);
	} else {
		varint_append(out, (uint64_t)number << 3 | field->type);
		byte_vector_append(out, &field->value, field->type == WIRE_FIXED_32 ? 4 : 8);
	}
}
