#include "convert/source/sorter.h"

#include <stdbool.h>

struct sorter_run {
	const struct sorter_item *next, *end;
	struct sorter_batch *batch;
	uint64_t order;
};

static bool is_before(const struct sorter_item *item, uint64_t order, int64_t time_ns, uint64_t place)
{
	return item->time_ns != time_ns ? item->time_ns < time_ns : order < place;
}

static bool precedes(const struct sorter_run *a, const struct sorter_run *b)
{
	return is_before(a->next, a->order, b->next->time_ns, b->order);
}

static void push(struct sorter *sorter, struct sorter_run run)
{
	size_t place = sorter->heap.count;

	vector_extend(&sorter->heap, 1);
	for (; place && precedes(&run, &sorter->heap.items[(place - 1) / 2]); place = (place - 1) / 2)
		sorter->heap.items[place] = sorter->heap.items[(place - 1) / 2];
	sorter->heap.items[place] = run;
}

static void replace_first(struct sorter *sorter, struct sorter_run run)
{
	struct sorter_run *heap = sorter->heap.items;
	size_t place = 0;

	for (size_t child; (child = 2 * place + 1) < sorter->heap.count; place = child) {
		child += child + 1 < sorter->heap.count && precedes(&heap[child + 1], &heap[child]);
		if (!precedes(&heap[child], &run))
			break;
		heap[place] = heap[child];
	}
	heap[place] = run;
}

void sorter_batch_free(struct sorter_batch *batch)
{
	if (!batch)
		return;
	free(batch->data);
	free(batch->details);
	vector_free(&batch->items);
	free(batch);
}

static void let_go(struct sorter_batch *batch)
{
	if (!--batch->run_count)
		sorter_batch_free(batch);
}

void sorter_add(struct sorter *sorter, struct sorter_batch *batch)
{
	const struct sorter_item *items = batch->items.items;

	if (!sorter->runs_added)
		sorter->released_ns = INT64_MIN;
	batch->run_count = 1;
	for (size_t first = 0, end = 1; first < batch->items.count; end++) {
		if (end < batch->items.count && items[end].time_ns >= items[end - 1].time_ns)
			continue;
		push(sorter, (struct sorter_run){items + first, items + end, batch, sorter->runs_added++});
		batch->run_count++;
		first = end;
	}
	let_go(batch);
}

void sorter_add_as(struct sorter *sorter, struct sorter_batch *batch, uint64_t place)
{
	sorter->runs_added = place;
	sorter_add(sorter, batch);
}

/* Hands over the first run's records for as long as it stays the first, which needs no work on the heap. */
static struct error *release_run(struct sorter *sorter, int64_t time_ns, uint64_t place, sorter_receiver *receive,
				 void *context)
{
	struct sorter_run *heap = sorter->heap.items, run = heap[0];
	struct error *error = NULL;

	for (size_t child = 1; child <= 2 && child < sorter->heap.count; child++) {
		if (is_before(heap[child].next, heap[child].order, time_ns, place)) {
			time_ns = heap[child].next->time_ns;
			place = heap[child].order;
		}
	}
	do {
		if (run.next->time_ns < sorter->released_ns)
			sorter->late_count++;
		else
			sorter->released_ns = run.next->time_ns;
		error = receive(context, run.batch, run.next);
	} while (++run.next < run.end && !error && is_before(run.next, run.order, time_ns, place));
	if (run.next < run.end) {
		replace_first(sorter, run);
		return error;
	}
	if (--sorter->heap.count)
		replace_first(sorter, heap[sorter->heap.count]);
	let_go(run.batch);
	return error;
}

struct error *sorter_release_before(struct sorter *sorter, int64_t time_ns, uint64_t place, sorter_receiver *receive,
				    void *context)
{
	while (sorter->heap.count && is_before(sorter->heap.items->next, sorter->heap.items->order, time_ns, place))
		TRY(release_run(sorter, time_ns, place, receive, context));
	return NULL;
}

struct error *sorter_release(struct sorter *sorter, int64_t watermark_ns, sorter_receiver *receive, void *context)
{
	return sorter_release_before(sorter, watermark_ns, watermark_ns == INT64_MAX ? UINT64_MAX : 0, receive,
				     context);
}

void sorter_free(struct sorter *sorter)
{
	vector_for_each(run, &sorter->heap)
		let_go(run->batch);
	vector_free(&sorter->heap);
}

void watermarks_finish(watermarks *list)
{
	for (size_t index = list->count; index-- > 1;)
		list->items[index - 1] = MIN(list->items[index - 1], list->items[index]);
}

/* Records of the oldest time that is still to come can go too: those others would follow them anyway. */
int64_t watermarks_after(const watermarks *list, size_t batch)
{
	return batch + 1 < list->count ? MIN(list->items[batch + 1], INT64_MAX - 1) + 1 : INT64_MAX;
}
