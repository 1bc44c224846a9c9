#include "base/text.h"

#include <ctype.h>
#include <unistr.h>
#include <uniwidth.h>

enum { DECIMAL_DIGITS_MAX = 20 };

static const char hex_digits[] = "0123456789abcdef";

/* C0 and C1 controls, line separators, and the marks that reverse the direction of the text around them. */
static bool is_control(ucs4_t character)
{
	return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
	       (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

static void append_character(byte_vector *out, struct bytes encoded, ucs4_t character, enum text_style style)
{
	bool quoted = style == TEXT_QUOTED || style == TEXT_JSON;
	bool is_json_nul = style == TEXT_JSON && !*encoded.data;

	if ((!character && !is_json_nul) ||
	    (is_control(character) && (style == TEXT_TERMINAL || style == TEXT_QUOTED))) {
		for (size_t index = 0; index < encoded.size; index++)
			text_append_format(out, style == TEXT_JSON ? "\\\\x%02x" : "\\x%02x", encoded.data[index]);
	} else if (is_control(character) && style == TEXT_JSON) {
		text_append_format(out, "\\u%04x", character);
	} else {
		if (quoted && (character == '"' || character == '\\'))
			vector_push(out, '\\');
		byte_vector_append(out, encoded.data, encoded.size);
	}
}

/* Copies what every style leaves as it is, and gives its length. Most texts are too short for memcpy() to pay. */
static inline size_t append_plain_start(byte_vector *out, struct bytes text)
{
	static const bool is_plain[UINT8_MAX + 1] = {[' ' ... '!'] = true, ['#' ... '['] = true, [']' ... '~'] = true};
	size_t length = 0;

	vector_reserve(out, out->count + text.size);
	for (uint8_t *next = out->items + out->count; length < text.size && is_plain[text.data[length]]; length++)
		next[length] = text.data[length];
	out->count += length;
	return length;
}

static __attribute__((noinline)) void append_any(byte_vector *out, struct bytes text, enum text_style style)
{
	struct cursor in = cursor_over(text);
	bool quoted = style == TEXT_QUOTED || style == TEXT_JSON;

	if (quoted)
		vector_push(out, '"');
	while (in.left) {
		ucs4_t character;

		cursor_take(&in, append_plain_start(out, cursor_rest(&in)));
		if (!in.left)
			break;
		int length = u8_mbtoucr(&character, in.next, in.left);

		append_character(out, cursor_take(&in, length < 0 ? 1 : length), length < 0 ? 0 : character, style);
	}
	if (quoted)
		vector_push(out, '"');
}

void text_append(byte_vector *out, struct bytes text, enum text_style style)
{
	size_t plain = style == TEXT_QUOTED || style == TEXT_JSON ? 0 : append_plain_start(out, text);

	if (!plain)
		append_any(out, text, style);
	else if (plain < text.size)
		append_any(out, (struct bytes){text.data + plain, text.size - plain}, style);
}

char *text_clean(struct bytes text, enum text_style style)
{
	byte_vector out = {0};

	text_append(&out, text, style);
	return text_terminate(&out);
}

void text_append_format(byte_vector *out, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);

	text_append_raw(out, text);
}

/* Tables print millions of numbers, where printf() would be most of the time. */
static inline void append_digits(byte_vector *out, uint64_t value, unsigned base, size_t count)
{
	for (uint8_t *first = vector_extend(out, count); count--; value /= base)
		first[count] = hex_digits[value % base];
}

void text_append_listed(byte_vector *out, const char *item, size_t index, size_t listed_max)
{
	if (index <= listed_max)
		text_append_format(out, "%s%s", index ? ", " : "", index < listed_max ? item : "...");
}

void text_append_decimal(byte_vector *out, uint64_t value)
{
	size_t count = 1;

	for (uint64_t power = 10; count < DECIMAL_DIGITS_MAX && value >= power; power *= 10)
		count++;
	append_digits(out, value, 10, count);
}

void text_append_hex(byte_vector *out, uint64_t value)
{
	text_append_raw(out, "0x");
	append_digits(out, value, 16, 16 - __builtin_clzll(value | 1) / 4);
}

size_t text_width(struct bytes text)
{
	size_t plain = 0;

	while (plain < text.size && text.data[plain] >= ' ' && text.data[plain] <= '~')
		plain++;
	return plain + (plain < text.size ? u8_width(text.data + plain, text.size - plain, "UTF-8") : 0);
}

void text_split_list(const char *list, string_vector *out)
{
	for (struct cursor in = cursor_over(bytes_of_string(list)); in.left;) {
		cursor_skip_blanks(&in);
		struct bytes item = cursor_until(&in, ',');

		while (item.size && isspace(item.data[item.size - 1]))
			item.size--;
		if (item.size)
			vector_push(out, memory_copy(item.data, item.size));
	}
}

char *hex_encode(struct bytes bytes)
{
	char *hex = memory_allocate(bytes.size * 2 + 1, 1);

	for (size_t index = 0; index < bytes.size; index++) {
		hex[index * 2] = hex_digits[bytes.data[index] >> 4];
		hex[index * 2 + 1] = hex_digits[bytes.data[index] & 15];
	}
	return hex;
}

char *hex_decode(const char *hex)
{
	size_t length = strlen(hex);

	if (length % 2 || strspn(hex, hex_digits) != length)
		return NULL;
	char *bytes = memory_allocate(length / 2 + 1, 1);

	for (size_t index = 0; index < length / 2; index++) {
		struct cursor pair = cursor_over((struct bytes){(const uint8_t *)hex + index * 2, 2});

		bytes[index] = (char)cursor_hex(&pair);
	}
	return bytes;
}

bool string_is_one_of(const char *text, const char *const *list)
{
	while (*list && strcmp(text, *list) != 0)
		list++;
	return *list != NULL;
}

char *string_lower(char *text)
{
	for (char *next = text; *next; next++)
		*next = (char)tolower((unsigned char)*next);
	return text;
}
