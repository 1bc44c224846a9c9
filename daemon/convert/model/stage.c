#include "convert/model/stage.h"

void *stages_append(struct stage **chain, const struct stage_methods *methods, size_t size)
{
	while (*chain)
		chain = &(*chain)->next;
	*chain = memory_allocate(1, size);
	(*chain)->methods = methods;
	return *chain;
}

struct error *stages_start(struct stage *chain)
{
	for (; chain; chain = chain->next)
		if (chain->methods->start)
			TRY(chain->methods->start(chain));
	return NULL;
}

struct error *stages_finish(struct stage *chain)
{
	struct error *result = NULL;

	for (; chain && (!result || result == &error_stop); chain = chain->next)
		if (chain->methods->finish)
			result = chain->methods->finish(chain) ?: result;
	return result;
}

void stages_free(struct stage **chain)
{
	while (*chain) {
		AUTO_FREE struct stage *stage = *chain;

		*chain = stage->next;
		if (stage->methods->free)
			stage->methods->free(stage);
	}
}
