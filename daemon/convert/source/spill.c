#include "convert/source/spill.h"

#include "base/file.h"

enum { MEMORY_SIZE = 2 << 20, BLOCK_SIZE = 16 << 10, MERGED_SIZE = 256 << 10, WRITE_SIZE = 128 << 10 };

struct spill_block {
	int64_t first_ns;
	uint64_t offset, size;
};

/* In front of each record. */
struct label {
	int64_t time_ns;
	uint32_t size;
} __attribute__((packed));

static struct label label_at(const uint8_t *place)
{
	struct label label;

	memcpy(&label, place, sizeof(label));
	return label;
}

/* With its label. A batch's tag is the address of its records. */
static struct bytes labelled_record(const struct sorter_batch *batch, const struct sorter_item *item)
{
	const uint8_t *place = (const uint8_t *)batch->tag + item->offset;

	return (struct bytes){place, sizeof(struct label) + label_at(place).size};
}

static struct error *write_pending(struct spill_file *file)
{
	struct error *error = file_write_all(file->fd, file->pending.items, file->pending.count);

	file->pending.count = 0;
	return error ? error_advise(error_wrap(error, "sorting it"), "set TMPDIR to a folder with more room") : NULL;
}

static struct error *add_to_block(void *context, const struct sorter_batch *batch, const struct sorter_item *item)
{
	struct spill_file *file = context;
	struct bytes record = labelled_record(batch, item);

	if (!file->has_open_block)
		vector_push(&file->blocks, {.first_ns = item->time_ns, .offset = file->size});
	struct spill_block *block = &file->blocks.items[file->blocks.count - 1];

	byte_vector_append(&file->pending, record.data, record.size);
	file->size += record.size;
	block->size += record.size;
	file->has_open_block = block->size < BLOCK_SIZE;
	return file->pending.count < WRITE_SIZE ? NULL : write_pending(file);
}

/* Leaves the memory empty. */
static struct error *sort_memory(struct spill_memory *memory, sorter_receiver *receive, void *context)
{
	CLEANUP(sorter_free) struct sorter sorter = {0};

	if (!memory->batch)
		return NULL;
	memory->batch->tag = (uintptr_t)memory->data.items;
	sorter_add(&sorter, TAKE(memory->batch));
	memory->data.count = 0;
	return sorter_release(&sorter, INT64_MAX, receive, context);
}

static void write_sorted(void *context)
{
	struct spill_file *file = context;

	file->has_open_block = false;
	file->error = sort_memory(&file->full, add_to_block, file) ?: write_pending(file);
}

static struct error *wait_for_worker(struct spill *spill)
{
	work_finish(&spill->work);
	return TAKE(spill->file.error);
}

static struct error *empty_memory(struct spill *spill)
{
	if (!spill->has_file)
		TRY(spill->source->host->create(spill->source->host->context, NULL, &spill->file.fd));
	spill->has_file = true;
	TRY(wait_for_worker(spill));
	struct spill_memory emptied = spill->file.full;

	spill->file.full = spill->memory;
	spill->memory = emptied;
	work_begin(&spill->work, write_sorted, &spill->file);
	return NULL;
}

struct error *spill_add(struct spill *spill, int64_t time_ns, struct bytes head, struct bytes body)
{
	struct label label = {time_ns, head.size + body.size};
	struct spill_memory *memory = &spill->memory;

	if (memory->data.count >= MEMORY_SIZE)
		TRY(empty_memory(spill));
	memory->batch = memory->batch ?: NEW(struct sorter_batch);
	vector_push(&memory->batch->items, {time_ns, memory->data.count});
	byte_vector_append(&memory->data, &label, sizeof(label));
	byte_vector_append(&memory->data, head.data, head.size);
	byte_vector_append(&memory->data, body.data, body.size);
	return NULL;
}

static struct error *hand_over(const struct spill_receiver *receiver, const uint8_t *place)
{
	struct label label = label_at(place);

	return receiver->on_record(receiver->context, label.time_ns, (struct bytes){place + sizeof(label), label.size});
}

static struct error *hand_over_item(void *receiver, const struct sorter_batch *batch, const struct sorter_item *item)
{
	return hand_over(receiver, labelled_record(batch, item).data);
}

static struct error *read_block(struct spill_file *file, const struct spill_block *block)
{
	AUTO_FREE uint8_t *data = memory_resize(NULL, block->size, 1);

	if (pread(file->fd, data, block->size, (off_t)block->offset) != (ssize_t)block->size)
		return error_errno("cannot read its sorted records back");
	struct sorter_batch *batch = NEW(struct sorter_batch);

	for (size_t offset = 0; offset < block->size; offset += sizeof(struct label) + label_at(data + offset).size)
		vector_push(&batch->items, {label_at(data + offset).time_ns, offset});
	batch->data = TAKE(data);
	batch->tag = (uintptr_t)batch->data;
	sorter_add_as(&file->sorter, batch, block->offset);
	return NULL;
}

static struct error *add_to_merged(void *context, const struct sorter_batch *batch, const struct sorter_item *item)
{
	struct spill_file *file = context;
	struct bytes record = labelled_record(batch, item);

	byte_vector_append(&file->merged, record.data, record.size);
	return file->merged.count < MERGED_SIZE ? NULL : &error_stop;
}

/* Gives &error_stop when it has made enough for now. */
static struct error *merge_some(struct spill_file *file)
{
	for (; file->read_count < file->blocks.count; file->read_count++) {
		const struct spill_block *next = &file->blocks.items[file->read_count];

		TRY(sorter_release_before(&file->sorter, next->first_ns, next->offset, add_to_merged, file));
		TRY(read_block(file, next));
	}
	return sorter_release(&file->sorter, INT64_MAX, add_to_merged, file);
}

static void merge(void *context)
{
	struct spill_file *file = context;

	file->merged.count = 0;
	struct error *error = merge_some(file);

	file->error = error == &error_stop ? NULL : error;
}

static int compare_blocks(const void *left, const void *right)
{
	const struct spill_block *a = left, *b = right;

	return COMPARE(a->first_ns, b->first_ns) ?: COMPARE(a->offset, b->offset);
}

static void free_memory(struct spill_memory *memory)
{
	sorter_batch_free(TAKE(memory->batch));
	vector_free(&memory->data);
}

struct error *spill_replay(struct spill *spill, struct spill_receiver receiver)
{
	struct spill_file *file = &spill->file;
	AUTO_VECTOR byte_vector current = {0};

	if (!spill->has_file)
		return sort_memory(&spill->memory, hand_over_item, &receiver);
	TRY(empty_memory(spill));
	TRY(wait_for_worker(spill));
	free_memory(&spill->memory);
	free_memory(&file->full);
	vector_sort(&file->blocks, compare_blocks);
	work_begin(&spill->work, merge, file);
	for (;;) {
		TRY(wait_for_worker(spill));
		byte_vector next = file->merged;

		if (!next.count)
			return NULL;
		file->merged = current;
		current = next;
		source_tell_progress(spill->source, file->read_count, file->blocks.count);
		work_begin(&spill->work, merge, file);
		for (size_t offset = 0; offset < current.count;
		     offset += sizeof(struct label) + label_at(current.items + offset).size)
			TRY(hand_over(&receiver, current.items + offset));
	}
}

void spill_free(struct spill *spill)
{
	struct spill_file *file = &spill->file;

	work_cancel(&spill->work);
	free_memory(&spill->memory);
	free_memory(&file->full);
	if (spill->has_file)
		close(file->fd);
	error_free(file->error);
	vector_free(&file->blocks);
	vector_free(&file->pending);
	sorter_free(&file->sorter);
	vector_free(&file->merged);
}
