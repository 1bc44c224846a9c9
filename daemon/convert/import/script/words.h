/* The words of a line of `perf script`. */
#pragma once

#include "convert/model/lines.h"

#include <ctype.h>

/* The next run of bytes that are not blank. */
static inline struct bytes cursor_word(struct cursor *in)
{
	size_t size = 0;

	cursor_skip_blanks(in);
	while (size < in->left && in->next[size] != ' ' && in->next[size] != '\t')
		size++;
	return cursor_take(in, size);
}

static inline bool word_is_hex(struct bytes word)
{
	for (size_t index = 0; index < word.size; index++)
		if (!isxdigit(word.data[index]))
			return false;
	return word.size && word.size <= 16;
}

/* Digits alone, that fit. */
static inline bool word_parse_decimal(struct bytes word, uint64_t *out)
{
	*out = 0;
	for (size_t index = 0; index < word.size; index++)
		if (!isdigit(word.data[index]) || __builtin_mul_overflow(*out, 10, out) ||
		    __builtin_add_overflow(*out, word.data[index] - '0', out))
			return false;
	return word.size;
}

/* Where the last " (/" or " ([" is, which starts a module; or NULL. */
static inline const uint8_t *text_find_module(struct bytes text)
{
	for (size_t end = text.size; end >= 3; end--)
		if (text.data[end - 2] == '(' && is_blank(text.data[end - 3]) &&
		    (text.data[end - 1] == '/' || text.data[end - 1] == '['))
			return text.data + end - 3;
	return NULL;
}
