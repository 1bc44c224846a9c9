#include "convert/source/spill.h"

#include "base/file.h"

enum { MEMORY_SIZE = 2 << 20, BLOCK_SIZE = 16 << 10 };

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

static struct error *write_block(struct spill *spill)
{
	byte_vector *block = &spill->block;

	if (!block->count)
		return NULL;
	struct error *error = file_write_all(spill->fd, block->items, block->count);

	if (error)
		return error_advise(error_wrap(error, "sorting it"), "set TMPDIR to a folder with more room");
	vector_push(&spill->blocks, {label_at(block->items).time_ns, spill->file_size, block->count});
	spill->file_size += block->count;
	block->count = 0;
	return NULL;
}

static struct error *add_to_block(void *context, const struct sorter_batch *batch, const struct sorter_item *item)
{
	struct spill *spill = context;
	const uint8_t *place = spill->data.items + item->offset;

	byte_vector_append(&spill->block, place, sizeof(struct label) + label_at(place).size);
	return spill->block.count < BLOCK_SIZE ? NULL : write_block(spill);
}

static struct error *sort_memory(struct spill *spill, sorter_receiver *receive, void *context)
{
	CLEANUP(sorter_free) struct sorter sorter = {0};

	if (!spill->batch)
		return NULL;
	spill->batch->tag = (uintptr_t)spill->data.items;
	sorter_add(&sorter, TAKE(spill->batch));
	spill->data.count = 0;
	return sorter_release(&sorter, INT64_MAX, receive, context);
}

static struct error *empty_memory(struct spill *spill)
{
	if (!spill->has_file)
		TRY(spill->source->host->create(spill->source->host->context, NULL, &spill->fd));
	spill->has_file = true;
	return sort_memory(spill, add_to_block, spill) ?: write_block(spill);
}

struct error *spill_add(struct spill *spill, int64_t time_ns, struct bytes head, struct bytes body)
{
	struct label label = {time_ns, head.size + body.size};

	if (spill->data.count >= MEMORY_SIZE)
		TRY(empty_memory(spill));
	spill->batch = spill->batch ?: NEW(struct sorter_batch);
	vector_push(&spill->batch->items, {time_ns, spill->data.count});
	byte_vector_append(&spill->data, &label, sizeof(label));
	byte_vector_append(&spill->data, head.data, head.size);
	byte_vector_append(&spill->data, body.data, body.size);
	return NULL;
}

/* A batch's tag is the address of its records. */
static struct error *hand_over(void *context, const struct sorter_batch *batch, const struct sorter_item *item)
{
	const struct spill_receiver *receiver = context;
	const uint8_t *place = (const uint8_t *)batch->tag + item->offset;

	return receiver->on_record(receiver->context, item->time_ns,
				   (struct bytes){place + sizeof(struct label), label_at(place).size});
}

static struct error *read_block(const struct spill *spill, const struct spill_block *block, struct sorter *sorter)
{
	AUTO_FREE uint8_t *data = memory_resize(NULL, block->size, 1);

	if (pread(spill->fd, data, block->size, (off_t)block->offset) != (ssize_t)block->size)
		return error_errno("cannot read its sorted records back");
	struct sorter_batch *batch = NEW(struct sorter_batch);

	for (size_t offset = 0; offset < block->size; offset += sizeof(struct label) + label_at(data + offset).size)
		vector_push(&batch->items, {label_at(data + offset).time_ns, offset});
	batch->data = TAKE(data);
	batch->tag = (uintptr_t)batch->data;
	sorter_add_as(sorter, batch, block->offset);
	return NULL;
}

static int compare_blocks(const void *left, const void *right)
{
	return COMPARE(((const struct spill_block *)left)->first_ns, ((const struct spill_block *)right)->first_ns);
}

struct error *spill_replay(struct spill *spill, struct spill_receiver receiver)
{
	CLEANUP(sorter_free) struct sorter sorter = {0};

	if (!spill->has_file)
		return sort_memory(spill, hand_over, &receiver);
	TRY(empty_memory(spill));
	vector_free(&spill->data);
	vector_sort(&spill->blocks, compare_blocks);
	for (size_t next = 1; next <= spill->blocks.count; next++) {
		TRY(read_block(spill, &spill->blocks.items[next - 1], &sorter));
		source_tell_progress(spill->source, next, spill->blocks.count);
		TRY(sorter_release(&sorter, next < spill->blocks.count ? spill->blocks.items[next].first_ns : INT64_MAX,
				   hand_over, &receiver));
	}
	return NULL;
}

void spill_free(struct spill *spill)
{
	if (spill->batch)
		vector_free(&spill->batch->items);
	free(spill->batch);
	if (spill->has_file)
		close(spill->fd);
	vector_free(&spill->data);
	vector_free(&spill->block);
	vector_free(&spill->blocks);
}
