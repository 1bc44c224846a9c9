/* Sorts records by a key, in bounded memory. What does not fit goes to a temporary file in sorted runs, which are
 * merged at the end. Records with equal keys keep their order. */
#pragma once

#include "convert/model/host.h"

struct sort_key {
	/* The kinds come in this order, whichever way those of one kind go. */
	enum { KEY_NUMBER, KEY_TEXT, KEY_NONE } kind;
	long double number; /* which holds any integer of 64 bits */
	struct bytes text;
};

/* All zeroes but the first four members is an empty one. */
struct merge_sort {
	const struct host *host;
	const char *subject; /* for messages */
	uint64_t limit;	     /* only so many records are wanted, or with 0 all */
	bool is_reversed;    /* numbers then go from the smallest up, and texts from Z to A */

	byte_vector data;
	VECTOR(struct sort_item) items;
	size_t sorted_count; /* of the first items, when they are the best `limit` so far; else 0 */
	bool has_file;
	int fd;
	uint64_t file_size;
	VECTOR(struct sort_run) runs;
};

typedef struct error *sorted_receiver(void *context, struct bytes record);

/* Whether a record with this key may be among those that are wanted. It spares the caller making the others. */
bool merge_sort_wants(const struct merge_sort *sort, const struct sort_key *key);
struct error *merge_sort_add(struct merge_sort *sort, const struct sort_key *key, struct bytes record);
/* After the last was added, and as often as wanted. More records than the limit may come. */
struct error *merge_sort_finish(struct merge_sort *sort, sorted_receiver *receive, void *context);
void merge_sort_free(struct merge_sort *sort);
