/* Traced bytes as text. Every style gives valid UTF-8: a byte that is not part of a character becomes \xNN. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"

enum text_style {
	TEXT_PLAIN,    /* only NUL is escaped besides */
	TEXT_TERMINAL, /* control characters are too, so the text is one line that a terminal does not act on */
	TEXT_QUOTED,   /* as for a terminal, between double quotes, with quotes and backslashes escaped */
	TEXT_JSON,     /* a JSON string, which can hold NUL */
};

void text_append(byte_vector *out, struct bytes text, enum text_style style);
/* The same as a new string. */
char *text_clean(struct bytes text, enum text_style style);
void text_append_format(byte_vector *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Lists the first few items, with commas, and then "..." for all the rest. The index counts from 0. */
void text_append_listed(byte_vector *out, const char *item, size_t index, size_t listed_max);
void text_append_decimal(byte_vector *out, uint64_t value);
void text_append_hex(byte_vector *out, uint64_t value);
/* Columns that cleaned text takes on a terminal. */
size_t text_width(struct bytes text);
/* Appends the items of a comma-separated list, without the blanks around them and without empty ones. */
void text_split_list(const char *list, string_vector *out);

char *hex_encode(struct bytes bytes);
/* NULL unless the text is pairs of hexadecimal digits. */
char *hex_decode(const char *hex);

static inline void text_append_raw(byte_vector *out, const char *text)
{
	byte_vector_append(out, text, strlen(text));
}

/* Ends the text with a NUL byte that does not count towards its length. */
static inline char *text_terminate(byte_vector *text)
{
	vector_reserve(text, text->count + 1);
	text->items[text->count] = '\0';
	return (char *)text->items;
}

static inline bool string_starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static inline bool string_ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

static inline const char *string_skip_byte_order_mark(const char *text)
{
	return text + (string_starts_with(text, UTF8_BYTE_ORDER_MARK) ? strlen(UTF8_BYTE_ORDER_MARK) : 0);
}

/* Changes the text in place, and returns it. */
char *string_lower(char *text);

/* Whether a word is in a list that ends with NULL. */
bool string_is_one_of(const char *text, const char *const *list);
#define STRING_IS_ONE_OF(text, ...) string_is_one_of(text, (const char *const[]){__VA_ARGS__, NULL})
