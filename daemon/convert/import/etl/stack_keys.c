#include "convert/import/etl/stack_keys.h"

struct meaning {
	int64_t ticks;
	uint32_t stack;
	bool is_start;
};

struct key_meanings {
	VECTOR(struct meaning) list;
};

void etl_stack_keys_note(struct etl_stack_keys *keys, const struct etl_record *record, bool is_start)
{
	struct cursor in = cursor_over(record->payload);
	uint64_t key = cursor_integer(&in, record->key.pointer_size);
	struct key_meanings *meanings = vector_slot(&keys->meanings, intern(&keys->keys, &key, sizeof(key)));

	vector_push(&meanings->list, {record->ticks, intern(&keys->stacks, in.next, in.left), is_start});
}

static int compare_meanings(const void *left, const void *right)
{
	const struct meaning *a = left, *b = right;

	return COMPARE(a->ticks, b->ticks) ?: COMPARE(a->is_start, b->is_start) ?: COMPARE(a->stack, b->stack);
}

void etl_stack_keys_finish(struct etl_stack_keys *keys)
{
	vector_for_each(meanings, &keys->meanings)
		vector_sort(&meanings->list, compare_meanings);
}

struct bytes etl_stack_keys_find(const struct etl_stack_keys *keys, uint64_t key, int64_t ticks)
{
	uint32_t id = intern_find(&keys->keys, &key, sizeof(key));

	if (id == INTERN_MISSING)
		return (struct bytes){0};
	const struct key_meanings *meanings = &keys->meanings.items[id];
	const struct meaning *list = meanings->list.items;
	size_t next = vector_count_up_to(&meanings->list, ticks, ticks - 1);

	if (next < meanings->list.count && (!list[next].is_start || list[next].ticks == ticks))
		return keys->stacks.keys.items[list[next].stack];
	return next && list[next - 1].is_start ? keys->stacks.keys.items[list[next - 1].stack] : (struct bytes){0};
}

void etl_stack_keys_free(struct etl_stack_keys *keys)
{
	vector_for_each(meanings, &keys->meanings)
		vector_free(&meanings->list);
	vector_free(&keys->meanings);
	intern_table_free(&keys->keys);
	intern_table_free(&keys->stacks);
}
