#include "convert/decode/layout_values.h"

#include "base/quantity.h"
#include "convert/decode/windows_values.h"

#include <arpa/inet.h>

static const struct {
	enum value_kind kind;
	uint8_t size;
} types[LAYOUT_STRUCTURE] = {
	[LAYOUT_U8] = {VALUE_UNSIGNED, 1},
	[LAYOUT_U16] = {VALUE_UNSIGNED, 2},
	[LAYOUT_U32] = {VALUE_UNSIGNED, 4},
	[LAYOUT_U64] = {VALUE_UNSIGNED, 8},
	[LAYOUT_I8] = {VALUE_SIGNED, 1},
	[LAYOUT_I16] = {VALUE_SIGNED, 2},
	[LAYOUT_I32] = {VALUE_SIGNED, 4},
	[LAYOUT_I64] = {VALUE_SIGNED, 8},
	[LAYOUT_HEX32] = {VALUE_HEX, 4},
	[LAYOUT_HEX64] = {VALUE_HEX, 8},
	[LAYOUT_BOOLEAN8] = {VALUE_BOOLEAN, 1},
	[LAYOUT_BOOLEAN32] = {VALUE_BOOLEAN, 4},
	[LAYOUT_POINTER] = {VALUE_POINTER},
	[LAYOUT_SIZE] = {VALUE_UNSIGNED},
	[LAYOUT_VARUINT] = {VALUE_UNSIGNED},
	[LAYOUT_VARINT] = {VALUE_SIGNED},
	[LAYOUT_FLOAT] = {VALUE_JSON, 4},
	[LAYOUT_DOUBLE] = {VALUE_JSON, 8},
	[LAYOUT_FILE_TIME] = {VALUE_UNSIGNED, 8},
	[LAYOUT_GUID] = {VALUE_TEXT, GUID_SIZE},
	[LAYOUT_CHAR8] = {VALUE_TEXT, 1},
	[LAYOUT_CHAR16] = {VALUE_TEXT, 2},
	[LAYOUT_TEXT8] = {VALUE_TEXT},
	[LAYOUT_TEXT16] = {VALUE_TEXT},
	[LAYOUT_REST] = {VALUE_TEXT},
	[LAYOUT_SYSTEM_TIME] = {VALUE_TEXT, SYSTEM_TIME_SIZE},
	[LAYOUT_PORT] = {VALUE_UNSIGNED, 2},
	[LAYOUT_IPV4] = {VALUE_TEXT, 4},
	[LAYOUT_IPV6] = {VALUE_TEXT, 16},
	[LAYOUT_SID] = {VALUE_TEXT},
	[LAYOUT_TOKEN_SID] = {VALUE_TEXT},
	[LAYOUT_SIZED_TEXT16] = {VALUE_TEXT},
	[LAYOUT_SIZED_BYTES] = {VALUE_TEXT},
};

enum value_kind layout_type_kind(enum layout_type type)
{
	return type < LAYOUT_STRUCTURE ? types[type].kind : VALUE_JSON;
}

size_t layout_type_size(enum layout_type type, uint8_t pointer_size)
{
	if (type == LAYOUT_POINTER || type == LAYOUT_SIZE)
		return pointer_size;
	return type < LAYOUT_STRUCTURE ? types[type].size : 0;
}

static void append_meaning(byte_vector *out, const struct layout_field *field, uint64_t number)
{
	int64_t unix_ns = field->type == LAYOUT_FILE_TIME ? file_time_unix_ns(number) : 0;
	size_t start = out->count;

	if (unix_ns > 0 && unix_ns < INT64_MAX)
		text_append_raw(out, date_text(unix_ns).text);
	for (const struct layout_constant *constant = field->constants; constant && constant->name; constant++)
		if (constant->value == number)
			text_append_raw(out, constant->name);
	for (const struct layout_constant *flag = field->flags; flag && flag->name; flag++) {
		if (!(flag->value & number))
			continue;
		byte_vector_append(out, "|", out->count > start);
		text_append_raw(out, flag->name);
	}
}

static void append_address(byte_vector *out, struct cursor in)
{
	int family = in.left == sizeof(struct in_addr) ? AF_INET : AF_INET6;
	char text[INET6_ADDRSTRLEN];
	struct in6_addr address;

	cursor_read(&in, &address, in.left);
	text_append_raw(out, inet_ntop(family, &address, text, sizeof(text)));
}

static void append_text(byte_vector *out, enum layout_type type, struct bytes bytes)
{
	struct cursor in = cursor_over(bytes);
	union {
		float single;
		double twice;
	} real;

	switch (type) {
	case LAYOUT_FLOAT:
	case LAYOUT_DOUBLE:
		cursor_read(&in, &real, type == LAYOUT_FLOAT ? sizeof(float) : sizeof(double));
		json_append_real(out, type == LAYOUT_FLOAT ? real.single : real.twice, type == LAYOUT_FLOAT);
		break;
	case LAYOUT_GUID:
		guid_append(out, bytes);
		break;
	case LAYOUT_CHAR16:
	case LAYOUT_TEXT16:
	case LAYOUT_SIZED_TEXT16:
		utf16_append(out, bytes);
		break;
	case LAYOUT_SYSTEM_TIME:
		text_append_raw(out, date_text(system_time_read_unix_ns(&in)).text);
		break;
	case LAYOUT_IPV4:
	case LAYOUT_IPV6:
		append_address(out, in);
		break;
	case LAYOUT_SID:
	case LAYOUT_TOKEN_SID:
		sid_append(out, bytes);
		break;
	case LAYOUT_REST:
	case LAYOUT_SIZED_BYTES:
		hex_bytes_append(out, bytes);
		break;
	default:
		byte_vector_append(out, bytes.data, bytes.size);
	}
}

static struct bytes take_text(enum layout_type type, uint8_t pointer_size, struct cursor *in)
{
	if (type == LAYOUT_TOKEN_SID) {
		if (!cursor_u32(in))
			return (struct bytes){0};
		cursor_take(in, 2 * pointer_size - sizeof(uint32_t));
	}
	if (type == LAYOUT_SID || type == LAYOUT_TOKEN_SID)
		return sid_take(in);
	if (type == LAYOUT_SIZED_TEXT16 || type == LAYOUT_SIZED_BYTES)
		return cursor_take(in, cursor_u16(in));
	if (type == LAYOUT_TEXT16)
		return utf16_take(in);
	if (type == LAYOUT_TEXT8)
		return in->left ? cursor_until(in, '\0') : cursor_take(in, 1);
	return cursor_take(in, type == LAYOUT_REST ? in->left : types[type].size);
}

struct value layout_read_value(const struct layout_field *field, uint8_t pointer_size, struct cursor *in,
			       byte_vector *text)
{
	enum layout_type type = field->type;
	struct value value = {types[type].kind};

	if (value.kind >= VALUE_TEXT) {
		struct bytes bytes = take_text(type, pointer_size, in);

		if (text && !in->overrun)
			append_text(text, type, bytes);
	} else if (type == LAYOUT_VARUINT || type == LAYOUT_VARINT) {
		value.number = cursor_varint(in);
		value.number = type == LAYOUT_VARINT ? value.number >> 1 ^ -(value.number & 1) : value.number;
	} else {
		value = value_read(in, value.kind, layout_type_size(type, pointer_size));
		value.number = type == LAYOUT_PORT ? __builtin_bswap16(value.number) : value.number;
	}
	if (in->overrun)
		return (struct value){VALUE_NULL};
	if (text && value.kind < VALUE_TEXT)
		append_meaning(text, field, value.number);
	return value;
}
