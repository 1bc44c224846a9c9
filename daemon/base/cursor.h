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
	bool is_big_endian;
};

static inline struct bytes bytes_of_string(const char *text)
{
	return (struct bytes){(const uint8_t *)text, strlen(text)};
}

#define bytes_of_object(object) ((struct bytes){(const uint8_t *)(object), sizeof(*(object))})

/* The part in front of the first NUL byte. */
static inline struct bytes bytes_until_nul(struct bytes bytes)
{
	return (struct bytes){bytes.data, bytes.size ? strnlen((const char *)bytes.data, bytes.size) : 0};
}

static inline bool bytes_start_with(struct bytes bytes, const char *start)
{
	return !*start || (bytes.size && bytes.size >= strlen(start) && !memcmp(bytes.data, start, strlen(start)));
}

static inline bool bytes_equal(struct bytes bytes, const char *text)
{
	return bytes.size == strlen(text) && bytes_start_with(bytes, text);
}

static inline bool bytes_are_equal(struct bytes first, struct bytes second)
{
	return first.size == second.size &&
	       (first.data == second.data || !first.size || !memcmp(first.data, second.data, first.size));
}

static inline struct cursor cursor_over(struct bytes bytes)
{
	return (struct cursor){bytes.data, bytes.size, false};
}

static inline struct cursor cursor_in_order(struct bytes bytes, bool is_big_endian)
{
	return (struct cursor){bytes.data, bytes.size, false, is_big_endian};
}

static inline struct bytes cursor_rest(const struct cursor *cursor)
{
	return (struct bytes){cursor->next, cursor->left};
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

/* Of any count, even one whose size would overflow. */
static inline struct bytes cursor_take_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
	size_t size;

	return cursor_take(cursor, __builtin_mul_overflow(count, item_size, &size) ? SIZE_MAX : size);
}

/* The next bytes, as a cursor of their own with the same byte order. */
static inline struct cursor cursor_split(struct cursor *cursor, size_t size)
{
	return cursor_in_order(cursor_take(cursor, size), cursor->is_big_endian);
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

/* An unsigned integer of 1 to 8 bytes. */
static inline uint64_t cursor_integer(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	size = size < sizeof(value) ? size : sizeof(value);
	/* Where the size is known only at run time, the usual ones still need no call of memcpy(). */
	if (size == sizeof(uint64_t))
		cursor_read(cursor, &value, sizeof(uint64_t));
	else if (size == sizeof(uint32_t))
		cursor_read(cursor, &value, sizeof(uint32_t));
	else
		cursor_read(cursor, &value, size);
	return cursor->is_big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) % 64 : value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	return cursor_integer(cursor, sizeof(uint8_t));
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	return cursor_integer(cursor, sizeof(uint16_t));
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	return cursor_integer(cursor, sizeof(uint32_t));
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	return cursor_integer(cursor, sizeof(uint64_t));
}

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
