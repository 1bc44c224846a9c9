/* Puts records in order of time. They come in batches that consist of a few runs already in order, one per CPU, so
 * the sorter merges runs and holds only what is newer than the last watermark. All zeroes is an empty one. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct sorter_item {
	int64_t time_ns;
	uint32_t offset; /* of the record in its batch's data */
};

struct sorter_batch {
	uint8_t *data;
	uint64_t tag;  /* the importer's own */
	void *details; /* likewise, and freed with the batch: what it has learned of each item; or NULL */
	VECTOR(struct sorter_item) items;
	size_t run_count;
};

struct sorter {
	VECTOR(struct sorter_run) heap;
	uint64_t runs_added;
	int64_t released_ns;
	uint64_t late_count; /* records that came after a newer one had gone out */
};

typedef struct error *sorter_receiver(void *context, const struct sorter_batch *batch, const struct sorter_item *item);

/* Takes the batch, its data and its items. Records of equal time keep the order in which they were added. */
void sorter_add(struct sorter *sorter, struct sorter_batch *batch);
/* For batches that are added out of their order: of equal times, the one with the lesser place goes first. Places lie
 * at least as far apart as their batches have records. */
void sorter_add_as(struct sorter *sorter, struct sorter_batch *batch, uint64_t place);
/* Hands over every record older than the watermark. After an error, it can go on with the next. */
struct error *sorter_release(struct sorter *sorter, int64_t watermark_ns, sorter_receiver *receive, void *context);
/* Also hands over those of that time that go before a batch with this place. */
struct error *sorter_release_before(struct sorter *sorter, int64_t time_ns, uint64_t place, sorter_receiver *receive,
				    void *context);
/* For one that has not been added. It may be NULL. */
void sorter_batch_free(struct sorter_batch *batch);
void sorter_free(struct sorter *sorter);

/* For a source that is read twice: the first pass notes the oldest time of each batch, in the order of reading. */
typedef VECTOR(int64_t) watermarks;

void watermarks_finish(watermarks *list);
/* What sorter_release() may be given once this batch has been added. */
int64_t watermarks_after(const watermarks *list, size_t batch);
