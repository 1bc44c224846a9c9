#include "convert/import/perf/batches.h"

enum { RESIDENT_SIZE = 8 << 20 };

struct perf_part {
	size_t next_batch; /* that the stream gives, as an index of the list */
	struct perf_stream stream;
	/* The offsets of what has been read since pages were last released, and of what was read before that. */
	struct {
		size_t start, end;
	} read[2];
};

size_t perf_batches_part_count(const struct perf_batches *batches)
{
	return 1 + batches->input->continuations.count;
}

struct perf_stream perf_batches_open_part(const struct perf_batches *batches, size_t part)
{
	const struct perf_header *header = batches->header;

	if (!part)
		return perf_stream_over(header->content, header->data_start, header->data_end, header->is_big_endian);
	struct bytes content = batches->input->continuations.items[part - 1];

	return perf_stream_over(content, 0, content.size, header->is_big_endian);
}

struct perf_listed_batch *perf_batches_add(struct perf_batches *batches, size_t part, const struct perf_batch *batch)
{
	const struct perf_listed_batch *last =
		batches->list.count ? &batches->list.items[batches->list.count - 1] : NULL;

	while (batches->parts.count <= part)
		vector_push(&batches->parts, {.next_batch = batches->list.count,
					      .stream = perf_batches_open_part(batches, batches->parts.count)});
	vector_push(&batches->list, {.oldest_ns = INT64_MAX,
				     .place = last ? last->place + last->size : 0,
				     .records = batch->is_in_file ? batch->records.next : NULL,
				     .size = batch->records.left,
				     .part = part});
	return &batches->list.items[batches->list.count - 1];
}

static int compare_batches(const void *left, const void *right)
{
	const struct perf_listed_batch *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(a->oldest_ns, b->oldest_ns) ?: COMPARE(a->place, b->place);
}

void perf_batches_sort(struct perf_batches *batches)
{
	vector_for_each(batch, &batches->list)
		if (batch->size)
			vector_push(&batches->by_time, batch);
	vector_sort(&batches->by_time, compare_batches);
}

/* The compressed records of a part are one stream, so all that lie before the batch have to be unpacked too. */
static void unpack_up_to(struct perf_batches *batches, const struct perf_listed_batch *wanted)
{
	struct perf_part *part = &batches->parts.items[wanted->part];
	struct perf_batch batch;

	while (batches->list.items + part->next_batch <= wanted && perf_stream_next(&part->stream, &batch)) {
		struct perf_listed_batch *listed = &batches->list.items[part->next_batch++];

		if (!listed->records && listed->size && listed->size == batch.records.left)
			listed->unpacked = memory_copy(batch.records.next, listed->size);
	}
}

/* Each stretch is released twice, since the batches that were still in use the first time come back into memory. */
static void release_pages(struct perf_batches *batches)
{
	vector_for_each(part, &batches->parts) {
		for (size_t age = 0; age < ARRAY_LENGTH(part->read); age++)
			input_release(part->stream.content, part->read[age].start, part->read[age].end);
		part->read[1] = part->read[0];
		part->read[0].end = 0;
	}
	batches->resident_size = 0;
}

static void note_read(struct perf_batches *batches, const struct perf_listed_batch *batch)
{
	struct perf_part *part = &batches->parts.items[batch->part];
	size_t start = batch->records - part->stream.content.data;

	if (batches->resident_size >= RESIDENT_SIZE)
		release_pages(batches);
	part->read[0].start = part->read[0].end ? MIN(part->read[0].start, start) : start;
	part->read[0].end = MAX(part->read[0].end, start + batch->size);
	batches->resident_size += batch->size;
}

struct cursor perf_batches_take(struct perf_batches *batches, struct perf_listed_batch *batch, uint8_t **copy)
{
	if (batch->records)
		note_read(batches, batch);
	else
		unpack_up_to(batches, batch);
	*copy = TAKE(batch->unpacked);
	const uint8_t *records = batch->records ?: *copy;

	/* There are none if the file has changed since the first pass. */
	return cursor_in_order((struct bytes){records, records ? batch->size : 0}, batches->header->is_big_endian);
}

void perf_batches_free(struct perf_batches *batches)
{
	vector_for_each(batch, &batches->list)
		free(batch->unpacked);
	vector_for_each(part, &batches->parts)
		perf_stream_free(&part->stream);
	vector_free(&batches->list);
	vector_free(&batches->parts);
	vector_free(&batches->by_time);
}
