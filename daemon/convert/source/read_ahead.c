#include "convert/source/read_ahead.h"

#include "base/memory.h"

/* A worker so finds its next piece waiting, even while the main thread is slow with one. */
enum { SLOTS_PER_WORKER = 2, SPARE_SLOTS = 3 };

static void *slot_at(const struct read_ahead *ahead, size_t index)
{
	return ahead->slots + index * ahead->methods->slot_size;
}

void *read_ahead_next(struct read_ahead *ahead)
{
	if (!ahead->slot_count) {
		ahead->slot_count = workers_count() ? workers_count() * SLOTS_PER_WORKER + SPARE_SLOTS : 1;
		ahead->works = memory_allocate(ahead->slot_count, sizeof(*ahead->works));
		ahead->slots = memory_allocate(ahead->slot_count, ahead->methods->slot_size);
	}
	while (!ahead->has_ended && ahead->filled_count < ahead->taken_count + ahead->slot_count) {
		size_t index = ahead->filled_count % ahead->slot_count;

		ahead->has_ended = !ahead->methods->fill(ahead->context, slot_at(ahead, index));
		if (ahead->has_ended)
			break;
		work_begin(&ahead->works[index], ahead->methods->prepare, slot_at(ahead, index));
		ahead->filled_count++;
	}
	if (ahead->taken_count == ahead->filled_count)
		return NULL;
	size_t next = ahead->taken_count++ % ahead->slot_count;

	work_finish(&ahead->works[next]);
	return slot_at(ahead, next);
}

void read_ahead_free(struct read_ahead *ahead)
{
	for (size_t index = 0; index < ahead->slot_count; index++) {
		work_cancel(&ahead->works[index]);
		ahead->methods->free(slot_at(ahead, index));
	}
	free(TAKE(ahead->works));
	free(TAKE(ahead->slots));
	ahead->slot_count = 0;
}
