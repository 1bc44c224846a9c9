#include "convert/analyze/sort/merge_sort.h"

#include "base/file.h"

enum {
	MEMORY_SIZE = 8 << 20,
	WRITE_SIZE = 256 << 10,
	/* The runs share MEMORY_SIZE while they are merged, but each reads at least this much at once. */
	READ_SIZE_MIN = 4 << 10,
	/* With a limit, this many more records gather before those past the limit are dropped. */
	SURPLUS_MIN = 256,
};

/* An entry is this, its key's text, and its record. */
struct entry_head {
	long double number;
	uint32_t kind, text_size, record_size;
} __attribute__((packed));

/* An entry in memory. Its key is rounded to 64 bits, which decide most comparisons without reaching for the entry. */
struct sort_item {
	uint64_t rank;
	size_t offset;
};

struct sort_run {
	uint64_t start, next, end; /* in the file */
	byte_vector buffer;
	size_t used; /* of the buffer; the run's first entry starts here */
	uint64_t rank;
};

static const struct entry_head *entry_at(const byte_vector *data, size_t offset)
{
	return (const struct entry_head *)(data->items + offset);
}

static size_t entry_size(const struct entry_head *entry)
{
	return sizeof(*entry) + entry->text_size + entry->record_size;
}

static struct sort_key entry_key(const struct entry_head *entry)
{
	return (struct sort_key){entry->kind, entry->number, {(const uint8_t *)(entry + 1), entry->text_size}};
}

static struct bytes entry_record(const struct entry_head *entry)
{
	return (struct bytes){(const uint8_t *)(entry + 1) + entry->text_size, entry->record_size};
}

static int compare_keys(const struct merge_sort *sort, const struct sort_key *a, const struct sort_key *b)
{
	if (a->kind != b->kind || a->kind == KEY_NONE)
		return COMPARE(a->kind, b->kind);
	size_t shared = MIN(a->text.size, b->text.size);
	int order = COMPARE(b->number, a->number);

	if (a->kind == KEY_TEXT)
		order = (shared ? memcmp(a->text.data, b->text.data, shared) : 0)
				?: COMPARE(a->text.size, b->text.size);
	return sort->is_reversed ? COMPARE(0, order) : order;
}

static int compare_entries(const struct merge_sort *sort, const struct entry_head *a, const struct entry_head *b)
{
	struct sort_key first = entry_key(a), second = entry_key(b);

	return compare_keys(sort, &first, &second);
}

/* A key with a lower rank comes first. The lowest bit is set where keys of one rank may still differ. */
static uint64_t rank_of(const struct merge_sort *sort, const struct sort_key *key)
{
	const uint64_t bound = 1ULL << 59, mask = 2 * bound - 1;
	uint64_t place = 0;
	bool is_rounded = key->kind == KEY_TEXT;

	if (key->kind == KEY_NUMBER) {
		int64_t whole = (int64_t)MAX(MIN(key->number, (long double)(bound - 1)), -(long double)(bound - 1));

		place = bound - whole;
		is_rounded = whole != key->number;
	}
	for (size_t index = 0; key->kind == KEY_TEXT && index < sizeof(place) - 1; index++)
		place = place << 8 | (index < key->text.size ? key->text.data[index] : 0);
	return (uint64_t)key->kind << 62 | (sort->is_reversed ? mask - place : place) << 1 | is_rounded;
}

/* Says whether the ranks alone tell the order. */
static bool are_decisive(uint64_t a, uint64_t b)
{
	return a >> 1 != b >> 1 || !((a | b) & 1);
}

static int compare_items(const void *left, const void *right, void *context)
{
	const struct sort_item *a = left, *b = right;
	const struct merge_sort *sort = context;
	int order = are_decisive(a->rank, b->rank)
			    ? COMPARE(a->rank, b->rank)
			    : compare_entries(sort, entry_at(&sort->data, a->offset), entry_at(&sort->data, b->offset));

	return order ?: COMPARE(a->offset, b->offset);
}

static void sort_items(struct merge_sort *sort)
{
	if (sort->items.count)
		qsort_r(sort->items.items, sort->items.count, sizeof(struct sort_item), compare_items, sort);
	sort->items.count = MIN(sort->items.count, sort->limit ?: SIZE_MAX);
}

static void drop_surplus(struct merge_sort *sort)
{
	AUTO_VECTOR byte_vector kept = {0};

	sort_items(sort);
	vector_for_each(item, &sort->items) {
		const struct entry_head *entry = entry_at(&sort->data, item->offset);

		item->offset = kept.count;
		byte_vector_append(&kept, entry, entry_size(entry));
	}
	sort->data.count = 0;
	byte_vector_append(&sort->data, kept.items, kept.count);
	sort->sorted_count = sort->items.count;
}

static struct error *write_block(struct merge_sort *sort, byte_vector *block)
{
	struct error *error = file_write_all(sort->fd, block->items, block->count);

	sort->file_size += block->count;
	block->count = 0;
	return error ? error_advise(error_wrap(error, "%s", sort->subject),
				    "give --limit, or set TMPDIR to a folder with more room")
		     : NULL;
}

static struct error *write_run(struct merge_sort *sort)
{
	AUTO_VECTOR byte_vector block = {0};
	uint64_t start = sort->file_size;

	if (!sort->has_file)
		TRY_WRAP(sort->host->create(sort->host->context, NULL, &sort->fd), "%s", sort->subject);
	sort->has_file = true;
	sort_items(sort);
	vector_for_each(item, &sort->items) {
		const struct entry_head *entry = entry_at(&sort->data, item->offset);

		byte_vector_append(&block, entry, entry_size(entry));
		if (block.count >= WRITE_SIZE)
			TRY(write_block(sort, &block));
	}
	TRY(write_block(sort, &block));
	vector_push(&sort->runs, {.start = start, .end = sort->file_size});
	sort->data.count = sort->items.count = sort->sorted_count = 0;
	return NULL;
}

bool merge_sort_wants(const struct merge_sort *sort, const struct sort_key *key)
{
	if (!sort->sorted_count)
		return true;
	struct sort_key last = entry_key(entry_at(&sort->data, sort->items.items[sort->sorted_count - 1].offset));

	return compare_keys(sort, key, &last) < 0;
}

struct error *merge_sort_add(struct merge_sort *sort, const struct sort_key *key, struct bytes record)
{
	struct entry_head head = {key->number, key->kind, key->text.size, record.size};

	vector_push(&sort->items, {rank_of(sort, key), sort->data.count});
	byte_vector_append(&sort->data, &head, sizeof(head));
	byte_vector_append(&sort->data, key->text.data, key->text.size);
	byte_vector_append(&sort->data, record.data, record.size);
	if (sort->limit && sort->items.count / 2 >= sort->limit + SURPLUS_MIN)
		drop_surplus(sort);
	return sort->data.count < MEMORY_SIZE ? NULL : write_run(sort);
}

/* Makes sure that so many bytes of the run are in its buffer. */
static struct error *fill(const struct merge_sort *sort, struct sort_run *run, size_t wanted)
{
	size_t left = run->buffer.count - run->used;

	if (left >= wanted)
		return NULL;
	size_t size = MIN(MAX(wanted, MAX(MEMORY_SIZE / 2 / sort->runs.count, READ_SIZE_MIN)), run->end - run->next);

	if (left)
		memmove(run->buffer.items, run->buffer.items + run->used, left);
	run->buffer.count = left;
	run->used = 0;
	if (left + size < wanted ||
	    pread(sort->fd, vector_extend(&run->buffer, size), size, (off_t)run->next) != (ssize_t)size)
		return error_errno("%s: cannot read the sorted records back", sort->subject);
	run->next += size;
	return NULL;
}

static bool has_ended(const struct sort_run *run)
{
	return run->used == run->buffer.count && run->next == run->end;
}

static struct error *load_entry(const struct merge_sort *sort, struct sort_run *run)
{
	TRY(fill(sort, run, sizeof(struct entry_head)));
	TRY(fill(sort, run, entry_size(entry_at(&run->buffer, run->used))));
	struct sort_key key = entry_key(entry_at(&run->buffer, run->used));

	run->rank = rank_of(sort, &key);
	return NULL;
}

static bool precedes(const struct merge_sort *sort, uint32_t left, uint32_t right)
{
	const struct sort_run *a = &sort->runs.items[left], *b = &sort->runs.items[right];
	int order = are_decisive(a->rank, b->rank)
			    ? COMPARE(a->rank, b->rank)
			    : compare_entries(sort, entry_at(&a->buffer, a->used), entry_at(&b->buffer, b->used));

	return order ? order < 0 : left < right;
}

static void sift_down(const struct merge_sort *sort, id_vector *heap, size_t place)
{
	uint32_t run = heap->items[place];

	for (size_t child; (child = 2 * place + 1) < heap->count; place = child) {
		child += child + 1 < heap->count && precedes(sort, heap->items[child + 1], heap->items[child]);
		if (!precedes(sort, heap->items[child], run))
			break;
		heap->items[place] = heap->items[child];
	}
	heap->items[place] = run;
}

static struct error *merge_runs(struct merge_sort *sort, sorted_receiver *receive, void *context)
{
	AUTO_VECTOR id_vector heap = {0};

	vector_for_each(run, &sort->runs) {
		run->next = run->start;
		run->buffer.count = run->used = 0;
		TRY(load_entry(sort, run));
		vector_push(&heap, run - sort->runs.items);
	}
	for (size_t place = heap.count; place-- > 0;)
		sift_down(sort, &heap, place);
	while (heap.count) {
		struct sort_run *run = &sort->runs.items[heap.items[0]];
		const struct entry_head *entry = entry_at(&run->buffer, run->used);

		TRY(receive(context, entry_record(entry)));
		run->used += entry_size(entry);
		if (has_ended(run))
			heap.items[0] = heap.items[--heap.count];
		else
			TRY(load_entry(sort, run));
		sift_down(sort, &heap, 0);
	}
	return NULL;
}

struct error *merge_sort_finish(struct merge_sort *sort, sorted_receiver *receive, void *context)
{
	if (sort->has_file) {
		if (sort->items.count)
			TRY(write_run(sort));
		vector_free(&sort->data);
		vector_free(&sort->items);
		return merge_runs(sort, receive, context);
	}
	sort_items(sort);
	vector_for_each(item, &sort->items)
		TRY(receive(context, entry_record(entry_at(&sort->data, item->offset))));
	return NULL;
}

void merge_sort_free(struct merge_sort *sort)
{
	if (sort->has_file)
		close(sort->fd);
	vector_for_each(run, &sort->runs)
		vector_free(&run->buffer);
	vector_free(&sort->runs);
	vector_free(&sort->items);
	vector_free(&sort->data);
}
