/* The lines of a text file, however it was saved: they end with LF, CR or both, and may start with a byte-order mark.
 */
#pragma once

#include "base/text.h"

static inline bool is_blank(uint8_t byte)
{
	return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline struct bytes bytes_trim(struct bytes text)
{
	while (text.size && is_blank(text.data[text.size - 1]))
		text.size--;
	while (text.size && is_blank(*text.data))
		text = (struct bytes){text.data + 1, text.size - 1};
	return text;
}

static inline bool bytes_take_ending(struct bytes *text, const char *ending)
{
	size_t size = strlen(ending);
	bool has_it = text->size >= size && !memcmp(text->data + text->size - size, ending, size);

	text->size -= has_it ? size : 0;
	return has_it;
}

/* The cursor must have something left. */
static inline struct bytes cursor_line(struct cursor *in)
{
	/* A search for one end must not run through a whole file that has only the other. */
	enum { STEP = 256 };
	const uint8_t *end = NULL;

	if (bytes_start_with(cursor_rest(in), UTF8_BYTE_ORDER_MARK))
		cursor_take(in, strlen(UTF8_BYTE_ORDER_MARK));
	for (size_t start = 0; !end && start < in->left; start += STEP) {
		size_t size = in->left - start < STEP ? in->left - start : STEP;

		end = memchr(in->next + start, '\n', size);
		end = memchr(in->next + start, '\r', end ? (size_t)(end - in->next - start) : size) ?: end;
	}
	struct bytes line = cursor_take(in, end ? (size_t)(end - in->next) : in->left);

	cursor_take(in, bytes_start_with(cursor_rest(in), "\r\r\n") ? 3
			: bytes_start_with(cursor_rest(in), "\r\n") ? 2
								    : in->left > 0);
	return line;
}

/* A crash can leave whole pages of a file as NUL bytes. */
static inline bool line_is_damaged(struct bytes line)
{
	return line.size && memchr(line.data, '\0', line.size);
}
