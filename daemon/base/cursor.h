/* Bounds-checked reading of untrusted bytes. A read past the end gives zeroes and marks the cursor as overrun, so a
 * parser reads a whole structure and checks once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "only little-endian processors are supported");

/* Borrowed bytes. */
struct bytes {
	const uint8_t *data;
	size_t size;
};

struct cursor {
	const uint8_t *next;
	size_t left;
	bool overrun;
};

static inline struct bytes bytes_of_string(const char *text)
{
	return (struct bytes){(const uint8_t *)text, strlen(text)};
}

/* The part in front of the first NUL byte. */
static inline struct bytes bytes_until_nul(struct bytes bytes)
{
	return (struct bytes){bytes.data, bytes.size ? strnlen((const char *)bytes.data, bytes.size) : 0};
}

static inline struct cursor cursor_over(struct bytes bytes)
{
	return (struct cursor){bytes.data, bytes.size, false};
}

static inline struct bytes cursor_take(struct cursor *cursor, size_t size)
{
	struct bytes taken = {cursor->next, size};

	if (size > cursor->left) {
		cursor->left = taken.size = 0;
		cursor->overrun = true;
	} else if (size) {
		cursor->next += size;
		cursor->left -= size;
	}
	return taken;
}

static inline struct cursor cursor_at(struct bytes bytes, size_t offset)
{
	struct cursor cursor = cursor_over(bytes);

	cursor_take(&cursor, offset);
	return cursor;
}

static inline bool cursor_read(struct cursor *cursor, void *out, size_t size)
{
	struct bytes taken = cursor_take(cursor, size);

	if (taken.size)
		memcpy(out, taken.data, size);
	else
		memset(out, 0, size);
	return !cursor->overrun;
}

/* An unsigned little-endian integer of 1 to 8 bytes. */
static inline uint64_t cursor_integer(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	cursor_read(cursor, &value, size < sizeof(value) ? size : sizeof(value));
	return value;
}

#define cursor_u16(cursor) ((uint16_t)cursor_integer(cursor, 2))
#define cursor_u32(cursor) ((uint32_t)cursor_integer(cursor, 4))
#define cursor_u64(cursor) cursor_integer(cursor, 8)

/* Up to the delimiter, which is consumed, or to the end. */
static inline struct bytes cursor_until(struct cursor *cursor, char delimiter)
{
	const uint8_t *end = cursor->left ? memchr(cursor->next, delimiter, cursor->left) : NULL;
	struct bytes taken = cursor_take(cursor, end ? (size_t)(end - cursor->next) : cursor->left);

	cursor_take(cursor, end != NULL);
	return taken;
}

/* Hexadecimal digits, after an optional 0x. Without any, the cursor is overrun. */
static inline uint64_t cursor_hex(struct cursor *cursor)
{
	uint64_t value = 0;
	size_t digits = 0;

	if (cursor->left > 2 && cursor->next[0] == '0' && (cursor->next[1] | 0x20) == 'x')
		cursor_take(cursor, 2);
	for (; digits < cursor->left; digits++) {
		unsigned decimal = cursor->next[digits] - '0', letter = (cursor->next[digits] | 0x20) - 'a';

		if (decimal > 9 && letter > 5)
			break;
		value = value << 4 | (decimal <= 9 ? decimal : letter + 10);
	}
	cursor_take(cursor, digits ? digits : SIZE_MAX);
	return value;
}

static inline void cursor_skip_blanks(struct cursor *cursor)
{
	while (cursor->left && (*cursor->next == ' ' || *cursor->next == '\t'))
		cursor_take(cursor, 1);
}
