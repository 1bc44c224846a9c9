#include "convert/model/sums.h"

uint32_t sums_add(struct sums *sums, const struct event *event)
{
	struct sum_key key = {event->schema, event->group, event->root, event->stack};
	uint32_t index = intern(&sums->keys, &key, sizeof(key));
	struct sum *sum = vector_slot(&sums->sums, index);

	*sum = (struct sum){key, sum->count + event->count, sum->weight + event->weight};
	return index;
}

void sum_list_functions(const struct sum *sum, const struct frames *frames, id_vector *out)
{
	out->count = 0;
	frames_list_functions(frames, sum->key.stack, out);
	frames_list_functions(frames, sum->key.root, out);
}

void sums_free(struct sums *sums)
{
	intern_table_free(&sums->keys);
	vector_free(&sums->sums);
}
