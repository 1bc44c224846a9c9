#include "convert/resolve/kallsyms.h"

#include "base/text.h"
#include "cache/cache.h"

enum { CACHED_SIZE_MIN = 256 << 10, USUAL_LINE_SIZE = 32 };

static int compare_symbols(const void *left, const void *right)
{
	const struct kallsyms_symbol *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->offset, b->offset);
}

static void parse(struct kallsyms *list)
{
	bool is_sorted = true;

	vector_reserve(&list->own, list->text.size / USUAL_LINE_SIZE);
	for (struct cursor in = cursor_over(list->text); in.left;) {
		struct cursor line = cursor_over(cursor_until(&in, '\n'));
		uint64_t address = cursor_hex(&line);

		cursor_skip_blanks(&line);
		if (!address || line.left < 3)
			continue;
		is_sorted &= !list->own.count || list->own.items[list->own.count - 1].address <= address;
		vector_push(&list->own, {address, line.next - list->text.data, line.left});
	}
	if (!is_sorted)
		vector_sort(&list->own, compare_symbols);
	list->items = list->own.items;
	list->count = list->own.count;
}

struct kallsyms kallsyms_read(struct bytes text)
{
	struct cache_key key = text.size >= CACHED_SIZE_MIN ? cache_key_of("kernel", text) : (struct cache_key){0};
	struct kallsyms list = {.text = {text.data, MIN(text.size, UINT32_MAX)}, .cached = cache_map(key)};

	list.items = (const struct kallsyms_symbol *)list.cached.data;
	list.count = list.cached.size / sizeof(*list.items);
	if (list.count)
		return list;
	parse(&list);
	cache_keep(key, vector_bytes(&list.own));
	return list;
}

struct kallsyms_line kallsyms_line_of(const struct kallsyms *list, const struct kallsyms_symbol *symbol)
{
	struct cursor all = cursor_at(list->text, symbol->offset), in = cursor_split(&all, symbol->size);
	struct kallsyms_line line = {.type = (char)cursor_u8(&in)};

	cursor_u8(&in);
	line.name = cursor_until(&in, '\t');
	line.module = cursor_rest(&in);
	return line;
}

uint64_t kallsyms_address_of(const struct kallsyms *list, const char *name)
{
	size_t size = strlen("T ") + strlen(name);

	for (size_t index = 0; index < list->count; index++)
		if (list->items[index].size == size &&
		    bytes_equal(kallsyms_line_of(list, &list->items[index]).name, name))
			return list->items[index].address;
	return 0;
}

void kallsyms_move_core(struct kallsyms *list, uint64_t from, uint64_t to)
{
	struct kallsyms moved = {.text = list->text};

	for (size_t index = 0; index < list->count; index++) {
		const struct kallsyms_symbol *symbol = &list->items[index];

		if (symbol->address >= from && !kallsyms_line_of(list, symbol).module.size)
			vector_push(&moved.own, {symbol->address - from + to, symbol->offset, symbol->size});
	}
	moved.items = moved.own.items;
	moved.count = moved.own.count;
	kallsyms_free(list);
	*list = moved;
}

void kallsyms_free(struct kallsyms *list)
{
	vector_free(&list->own);
	cache_unmap(&list->cached);
}
