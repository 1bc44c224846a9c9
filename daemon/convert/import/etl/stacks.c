#include "convert/import/etl/stacks.h"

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
	struct key_meanings *meanings = map_slot(&keys->meanings, key);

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

/* The addresses, as the trace has them, for which the key stood at that time; or no bytes. */
static struct bytes etl_stack_keys_find(const struct etl_stack_keys *keys, uint64_t key, int64_t ticks)
{
	const struct key_meanings *meanings = map_find(&keys->meanings, key);

	if (!meanings)
		return (struct bytes){0};
	const struct meaning *list = meanings->list.items;
	size_t next = vector_count_up_to(&meanings->list, ticks, ticks - 1);

	if (next < meanings->list.count && (!list[next].is_start || list[next].ticks == ticks))
		return keys->stacks.keys.items[list[next].stack];
	return next && list[next - 1].is_start ? keys->stacks.keys.items[list[next - 1].stack] : (struct bytes){0};
}

static void etl_stack_keys_free(struct etl_stack_keys *keys)
{
	vector_for_each(meanings, &keys->meanings)
		vector_free(&meanings->list);
	map_free(&keys->meanings);
	intern_table_free(&keys->stacks);
}

/* No search tries more parts, so that none takes long. */
enum { PARTS_TRIED_MAX = 64 };

/* Parts are numbered from 1. */
struct stack_part {
	size_t start, count; /* of its addresses */
	uint32_t next;	     /* of its thread */
	int32_t pid, tid;
	uint16_t cpu;
	bool is_user, is_taken;
};

struct thread_stacks {
	int64_t ticks; /* for which the next two hold */
	uint32_t first, last;
	etl_addresses user; /* where it has entered the kernel */
	int64_t user_until_ticks;
};

static void append_addresses(etl_addresses *out, struct bytes bytes, uint8_t pointer_size)
{
	size_t count = MIN(bytes.size / pointer_size, ETL_FRAMES_MAX);
	uint64_t *addresses = vector_extend(out, count);
	struct cursor in = cursor_over(bytes);

	if (pointer_size == sizeof(uint64_t))
		cursor_read(&in, addresses, count * sizeof(uint64_t));
	else
		for (size_t index = 0; index < count; index++)
			addresses[index] = cursor_u32(&in);
}

static void append_copy(etl_addresses *out, const uint64_t *addresses, size_t count)
{
	memcpy(vector_extend(out, count), addresses, count * sizeof(*addresses));
}

static struct bytes look_up(struct etl_stacks *stacks, struct cursor key, uint8_t pointer_size, int64_t ticks)
{
	struct bytes addresses = etl_stack_keys_find(&stacks->keys, cursor_integer(&key, pointer_size), ticks);

	stacks->unknown_key_count += !addresses.size;
	return addresses;
}

int64_t etl_stack_part_ticks(const struct etl_record *part)
{
	struct cursor in = cursor_over(part->payload);

	return etl_ticks_read(&in);
}

static void link_part(struct etl_stacks *stacks, struct stack_part part, int64_t logged_ticks)
{
	struct thread_stacks *thread = map_slot(&stacks->threads, part.tid);

	vector_push(&stacks->parts, part);
	if (thread->ticks == stacks->ticks && thread->first)
		stacks->parts.items[thread->last - 1].next = stacks->parts.count;
	else
		thread->first = stacks->parts.count;
	thread->last = stacks->parts.count;
	thread->ticks = stacks->ticks;
	if (!part.is_user)
		return;
	thread->user.count = 0;
	thread->user_until_ticks = logged_ticks;
	append_copy(&thread->user, stacks->part_addresses.items + part.start, part.count);
}

void etl_stacks_add_part(struct etl_stacks *stacks, const struct etl_record *record, bool is_key, uint16_t cpu)
{
	struct cursor in = cursor_over(record->payload);
	int64_t ticks = etl_ticks_read(&in);
	uint8_t pointer_size = record->key.pointer_size;

	if (ticks != stacks->ticks)
		stacks->parts.count = stacks->part_addresses.count = 0;
	stacks->ticks = ticks;
	struct stack_part part = {stacks->part_addresses.count, .cpu = cpu};

	part.pid = (int32_t)cursor_u32(&in);
	part.tid = (int32_t)cursor_u32(&in);
	append_addresses(&stacks->part_addresses,
			 is_key ? look_up(stacks, in, pointer_size, record->ticks) : cursor_rest(&in), pointer_size);
	part.count = stacks->part_addresses.count - part.start;
	if (!part.count)
		return;
	part.is_user = stacks->part_addresses.items[part.start] < stacks->kernel_start;
	link_part(stacks, part, record->ticks);
}

static struct stack_part *part_of(const struct etl_stacks *stacks, uint32_t number)
{
	return number ? &stacks->parts.items[number - 1] : NULL;
}

static int32_t find_thread_by_cpu(const struct etl_stacks *stacks, int32_t cpu)
{
	for (size_t index = 0; index < MIN(stacks->parts.count, PARTS_TRIED_MAX); index++)
		if (stacks->parts.items[index].cpu == cpu && !stacks->parts.items[index].is_taken)
			return stacks->parts.items[index].tid;
	return ID_UNKNOWN;
}

/* With a coarse clock a thread has many events at one time. They get its parts in turn, unless the leaf knows better.
 * Parts that have changed processors may also come with the user's first. */
static struct stack_part *choose_first(struct etl_stacks *stacks, struct thread_stacks *thread, uint64_t leaf)
{
	while (thread->first && part_of(stacks, thread->first)->is_taken)
		thread->first = part_of(stacks, thread->first)->next;
	struct stack_part *best = part_of(stacks, thread->first), *part = best;

	for (int tried = 0; part && tried < PARTS_TRIED_MAX; tried++, part = part_of(stacks, part->next)) {
		if (part->is_taken)
			continue;
		if (leaf && stacks->part_addresses.items[part->start] == leaf)
			return part;
		if (!stacks->is_coarse && best->is_user && !part->is_user)
			best = part;
	}
	return best;
}

static void take_part(struct etl_stacks *stacks, struct stack_part *part)
{
	part->is_taken = true;
	append_copy(&stacks->addresses, stacks->part_addresses.items + part->start, part->count);
}

static bool ends_in_kernel(const struct etl_stacks *stacks)
{
	return stacks->addresses.items[stacks->addresses.count - 1] >= stacks->kernel_start;
}

/* A 32-bit program on 64-bit Windows may have two user parts. */
static void take_user_parts(struct etl_stacks *stacks, struct stack_part *part)
{
	for (int tried = 0; part && tried < PARTS_TRIED_MAX; tried++, part = part_of(stacks, part->next))
		if (part->is_user && (ends_in_kernel(stacks) || (!stacks->is_coarse && !part->is_taken)))
			take_part(stacks, part);
}

void etl_stacks_join_parts(struct etl_stacks *stacks, int64_t ticks, uint64_t leaf, struct event *event)
{
	if (ticks != stacks->ticks)
		return;
	int32_t tid = event->tid == ID_UNKNOWN ? find_thread_by_cpu(stacks, event->cpu) : event->tid;
	struct thread_stacks *thread = map_find(&stacks->threads, tid);
	struct stack_part *first = thread && thread->ticks == ticks ? choose_first(stacks, thread, leaf) : NULL;

	if (!first)
		return;
	if (event->tid == ID_UNKNOWN || event->pid == ID_UNKNOWN) {
		event->tid = MAX(first->tid, ID_UNKNOWN);
		event->pid = MAX(first->pid, ID_UNKNOWN);
	}
	/* A sample in the kernel whose part there was lost still has its own address. */
	if (leaf >= stacks->kernel_start && first->is_user)
		vector_push(&stacks->addresses, leaf);
	take_part(stacks, first);
	take_user_parts(stacks, part_of(stacks, first->next));
	if (ends_in_kernel(stacks) && ticks <= thread->user_until_ticks && thread->user.count)
		append_copy(&stacks->addresses, thread->user.items, thread->user.count);
}

void etl_stacks_add_addresses(struct etl_stacks *stacks, struct bytes addresses, uint8_t pointer_size)
{
	append_addresses(&stacks->addresses, addresses, pointer_size);
}

void etl_stacks_add_own(struct etl_stacks *stacks, const struct etl_record *record)
{
	uint8_t pointer_size = record->stack_pointer_size;

	append_addresses(&stacks->addresses,
			 record->has_stack_key
				 ? look_up(stacks, cursor_over(record->stack), pointer_size, record->ticks)
				 : record->stack,
			 pointer_size);
}

struct raw_stack etl_stacks_take(struct etl_stacks *stacks)
{
	const uint64_t *addresses = stacks->addresses.items;
	size_t count = stacks->addresses.count, kernel_count = 0;

	stacks->addresses.count = 0;
	while (count && !addresses[count - 1])
		count--;
	if (!count)
		return (struct raw_stack){0};
	while (kernel_count < count && addresses[kernel_count] >= stacks->kernel_start)
		kernel_count++;
	return (struct raw_stack){
		.kernel_frames = {(const uint8_t *)addresses, kernel_count * sizeof(*addresses)},
		.user_frames = {(const uint8_t *)(addresses + kernel_count),
				(count - kernel_count) * sizeof(*addresses)},
	};
}

void etl_stacks_free(struct etl_stacks *stacks)
{
	vector_for_each(thread, &stacks->threads)
		vector_free(&thread->user);
	map_free(&stacks->threads);
	vector_free(&stacks->parts);
	vector_free(&stacks->part_addresses);
	vector_free(&stacks->addresses);
	etl_stack_keys_free(&stacks->keys);
}
