#include "convert/import/script/frames.h"

#include "convert/import/script/words.h"

enum { REMEMBERED_SIZE_MAX = 16 << 20 };

#define INLINED " (inlined)"

bool script_line_looks_like_frame(struct bytes line)
{
	struct cursor in = cursor_over(line);

	return word_is_hex(cursor_word(&in));
}

static bool split_source(struct bytes *line, uint64_t *number)
{
	const uint8_t *colon = memrchr(line->data, ':', line->size);

	if (!colon || !word_parse_decimal((struct bytes){colon + 1, line->data + line->size - colon - 1}, number))
		return false;
	line->size = colon - line->data;
	return true;
}

/* Where perf knows no line, it writes MODULE[ADDRESS] or SYMBOL+OFFSET. */
bool script_line_looks_like_source(struct bytes line)
{
	struct bytes text = bytes_trim(line);

	bytes_take_ending(&text, INLINED);
	return bytes_start_with(line, "  ") && text.data == line.data + 2 &&
	       (split_source(&text, &(uint64_t){0}) || bytes_take_ending(&text, "]") ||
		!memchr(text.data, ' ', text.size));
}

/* Both the symbol and the module may have brackets of their own. */
static struct bytes split_module(struct bytes *text)
{
	const uint8_t *start = text_find_module(*text);
	const uint8_t *end = start ? memrchr(start, ')', text->data + text->size - start) : NULL;
	size_t depth = 0;

	if (end) {
		*text = bytes_trim((struct bytes){text->data, start - text->data});
		return (struct bytes){start + 2, end - start - 2};
	}

	for (size_t index = text->size; index-- > 0 && text->data[text->size - 1] == ')';) {
		depth += (text->data[index] == ')') - (text->data[index] == '(');
		if (depth)
			continue;
		if (index && !is_blank(text->data[index - 1]))
			break;
		struct bytes module = {text->data + index + 1, text->size - index - 2};

		*text = bytes_trim((struct bytes){text->data, index});
		return module;
	}
	return (struct bytes){0};
}

static struct bytes without_offset(struct bytes symbol)
{
	const uint8_t *plus = symbol.size ? memrchr(symbol.data, '+', symbol.size) : NULL;
	struct cursor in = cursor_over((struct bytes){plus, plus ? symbol.data + symbol.size - plus : 0});

	if (bytes_equal(cursor_take(&in, 3), "+0x") && word_is_hex(cursor_rest(&in)))
		symbol.size = plus - symbol.data;
	return symbol;
}

static struct frame parse(struct pool *pool, struct bytes line)
{
	struct cursor in = cursor_over(line), address = cursor_over(cursor_word(&in));
	struct bytes text = bytes_trim(cursor_rest(&in)), module = split_module(&text), name = without_offset(text);
	bool is_inlined = bytes_equal(module, "inlined");

	return (struct frame){
		.address = word_is_hex(cursor_rest(&address)) ? cursor_hex(&address) : 0,
		.module = is_inlined || bytes_equal(module, "[unknown]") ? 0 : pool_add_bytes(pool, module),
		.name = bytes_equal(name, "[unknown]") ? 0 : pool_add_bytes(pool, name),
		.is_inlined = is_inlined,
	};
}

void script_frames_add(struct script_frames *frames, struct bytes line)
{
	if (frames->parsed.keys.stored_size > REMEMBERED_SIZE_MAX)
		map_free(&frames->parsed);
	uint32_t id = intern(&frames->parsed.keys, line.data, line.size);

	if (id == frames->parsed.count)
		vector_push(&frames->parsed, parse(frames->pool, line));
	vector_push(&frames->stack, *vector_slot(&frames->parsed, id));
}

void script_frames_add_source(struct script_frames *frames, struct bytes line)
{
	uint64_t number;

	if (!frames->stack.count)
		return;
	struct frame *frame = &frames->stack.items[frames->stack.count - 1];

	frame->is_inlined |= bytes_take_ending(&line, INLINED);
	if (split_source(&line, &number) && number) {
		frame->file = pool_add_bytes(frames->pool, line);
		frame->line = number;
	}
}

void script_frames_free(struct script_frames *frames)
{
	vector_free(&frames->stack);
	map_free(&frames->parsed);
}
