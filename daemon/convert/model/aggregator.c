#include "convert/model/aggregator.h"

uint32_t sums_add(stack_sums *sums, const struct event *event)
{
	return aggregator_add(sums, event->count, event->weight, event->schema, event->group, event->root, event->stack)
		->id;
}

void sum_list_functions(const struct sum *sum, const struct frames *frames, id_vector *out)
{
	out->count = 0;
	frames_list_functions(frames, sum->key.stack, out);
	frames_list_functions(frames, sum->key.root, out);
}
