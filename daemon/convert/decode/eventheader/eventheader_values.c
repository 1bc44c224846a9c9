#include "convert/decode/eventheader/eventheader_values.h"

#include "convert/decode/windows_values.h"

#include <time.h>
#include <unistr.h>

enum format {
	FORMAT_DEFAULT,
	FORMAT_UNSIGNED,
	FORMAT_SIGNED,
	FORMAT_HEX,
	FORMAT_ERRNO,
	FORMAT_PID,
	FORMAT_TIME,
	FORMAT_BOOLEAN,
	FORMAT_REAL,
	FORMAT_HEX_BYTES,
	FORMAT_LATIN_1,
	FORMAT_UTF,
	FORMAT_UTF_WITH_MARK,
	FORMAT_XML,
	FORMAT_JSON,
	FORMAT_UUID,
	FORMAT_PORT,
	FORMAT_ADDRESS,
	FORMAT_OLD_ADDRESS,
	FORMAT_COUNT,
};

enum { BYTE_ORDER_MARK = 0xfeff, REPLACEMENT = 0xfffd, FIXED_SIZE_MAX = 16 };

/* For the formats of a fixed size: the sizes that they can have, added up. */
static const struct {
	uint8_t sizes;
	enum value_kind kind;
} fixed_formats[FORMAT_COUNT] = {
	[FORMAT_UNSIGNED] = {1 | 2 | 4 | 8, VALUE_UNSIGNED},
	[FORMAT_SIGNED] = {1 | 2 | 4 | 8, VALUE_SIGNED},
	[FORMAT_HEX] = {1 | 2 | 4 | 8, VALUE_HEX},
	[FORMAT_ERRNO] = {4, VALUE_SIGNED},
	[FORMAT_PID] = {4, VALUE_SIGNED},
	[FORMAT_TIME] = {4 | 8, VALUE_SIGNED},
	[FORMAT_BOOLEAN] = {1 | 2 | 4, VALUE_BOOLEAN},
	[FORMAT_REAL] = {4 | 8, VALUE_JSON},
	[FORMAT_UUID] = {16, VALUE_TEXT},
	[FORMAT_PORT] = {2, VALUE_UNSIGNED},
	[FORMAT_ADDRESS] = {4 | 16, VALUE_TEXT},
	[FORMAT_OLD_ADDRESS] = {4 | 16, VALUE_TEXT},
};

static bool fits(uint8_t format, size_t size)
{
	return format < FORMAT_COUNT && !(size & (size - 1)) && fixed_formats[format].sizes & size;
}

static bool is_text_format(uint8_t format)
{
	return format >= FORMAT_LATIN_1 && format <= FORMAT_JSON;
}

static size_t unit_size(uint8_t encoding)
{
	if (encoding < ENCODING_TERMINATED_8)
		return 1 << (encoding - ENCODING_VALUE_8);
	return encoding == ENCODING_BINARY ? 1 : 1 << (encoding - ENCODING_TERMINATED_8) % 3;
}

/* Only these can hold a value of a fixed format, or none of it. */
static bool is_nullable(uint8_t encoding)
{
	return encoding == ENCODING_COUNTED_8 || encoding == ENCODING_BINARY;
}

/* A format that does not suit the value gives way to the encoding's own. */
static enum format choose_format(uint8_t encoding, uint8_t format, size_t size)
{
	bool is_single = encoding < ENCODING_TERMINATED_8;

	if (format == FORMAT_HEX_BYTES || ((is_single || is_nullable(encoding)) && fits(format, size)))
		return format;
	if (is_text_format(format) && (!is_single || size <= sizeof(ucs4_t)))
		return format == FORMAT_LATIN_1 && unit_size(encoding) > 1 ? FORMAT_UTF : format;
	if (is_single)
		return size < FIXED_SIZE_MAX ? FORMAT_UNSIGNED : FORMAT_HEX_BYTES;
	return encoding == ENCODING_BINARY ? FORMAT_HEX_BYTES : FORMAT_UTF;
}

enum value_kind eventheader_value_kind(uint8_t encoding, uint8_t format)
{
	if (!is_nullable(encoding) || format >= FORMAT_COUNT)
		format = choose_format(encoding, format, unit_size(encoding));
	return fixed_formats[format].kind ?: VALUE_TEXT;
}

bool eventheader_format_explains(uint8_t format)
{
	return format == FORMAT_ERRNO || format == FORMAT_TIME;
}

/* The format's own decoders read a byte that is no part of a UTF-8 character as Latin-1. */
static ucs4_t read_character(struct cursor *in, size_t width, bool is_latin_1)
{
	ucs4_t character;
	int length = width == 1 && !is_latin_1 ? u8_mbtoucr(&character, in->next, in->left) : 0;

	if (length > 0) {
		cursor_take(in, length);
		return character;
	}
	character = cursor_integer(in, width);
	struct cursor ahead = *in;
	const uint16_t pair[] = {character, cursor_u16(&ahead)};

	if (width == sizeof(uint16_t) && u16_mbtouc(&character, pair, 2) == 2 && character > UINT16_MAX)
		*in = ahead;
	return in->overrun ? REPLACEMENT : character;
}

static void append_text(byte_vector *out, struct cursor in, size_t width, enum format format)
{
	/* UTF-32 first, since its mark starts as that of UTF-16 does. */
	for (size_t tried = 0; format >= FORMAT_UTF_WITH_MARK && tried < 6; tried++) {
		struct cursor marked = cursor_in_order(cursor_rest(&in), tried % 2);

		if (marked.left && read_character(&marked, 4 >> tried / 2, false) == BYTE_ORDER_MARK) {
			in = marked;
			width = 4 >> tried / 2;
			break;
		}
	}
	while (in.left) {
		uint8_t encoded[6];
		int length = u8_uctomb(encoded, read_character(&in, width, format == FORMAT_LATIN_1), sizeof(encoded));

		byte_vector_append(out, encoded,
				   length > 0 ? length : u8_uctomb(encoded, REPLACEMENT, sizeof(encoded)));
	}
}

static void append_meaning(byte_vector *out, enum format format, int64_t number)
{
	char date[64];
	struct tm parts;

	if (format == FORMAT_ERRNO && number > 0)
		text_append_raw(out, strerrorname_np((int)number) ?: "");
	if (format == FORMAT_TIME && gmtime_r(&(time_t){number}, &parts) &&
	    strftime(date, sizeof(date), "%FT%TZ", &parts))
		text_append_raw(out, date);
}

static struct value convert(struct cursor in, size_t width, enum format format, byte_vector *text)
{
	size_t size = in.left;

	in.is_big_endian |= format == FORMAT_PORT;
	if (is_text_format(format)) {
		append_text(text, in, width, format);
	} else if (format == FORMAT_HEX_BYTES) {
		hex_bytes_append(text, cursor_rest(&in));
	} else if (format == FORMAT_UUID) {
		uuid_append(text, cursor_rest(&in));
	} else if (format >= FORMAT_ADDRESS) {
		address_append(text, cursor_rest(&in));
	} else if (format == FORMAT_REAL) {
		real_append(text, cursor_integer(&in, size), size == sizeof(float));
	} else {
		bool is_signed = fixed_formats[format].kind == VALUE_SIGNED || (format == FORMAT_BOOLEAN && size == 4);
		uint64_t number = value_read(&in, is_signed ? VALUE_SIGNED : VALUE_UNSIGNED, size).number;

		append_meaning(text, format, (int64_t)number);
		return (struct value){fixed_formats[format].kind, number};
	}
	return (struct value){fixed_formats[format].kind ?: VALUE_TEXT};
}

struct value eventheader_read_value(struct cursor *in, uint8_t encoding, uint8_t format, byte_vector *text)
{
	size_t width = unit_size(encoding);
	struct cursor bytes;

	if (encoding < ENCODING_TERMINATED_8)
		bytes = cursor_split(in, width);
	else if (encoding < ENCODING_COUNTED_8)
		bytes = cursor_in_order(terminated_take(in, width), in->is_big_endian);
	else
		bytes = cursor_split(in, cursor_u16(in) * width);
	if (in->overrun ||
	    (!bytes.left && is_nullable(encoding) && format < FORMAT_COUNT && fixed_formats[format].sizes))
		return (struct value){VALUE_NULL};
	return convert(bytes, width, choose_format(encoding, format, bytes.left), text);
}
