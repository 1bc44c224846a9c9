/* One pprof file with all events. */
#include "base/quantity.h"
#include "convert/export/pprof/pprof_comments.h"
#include "convert/export/pprof/pprof_writer.h"

struct pprof {
	struct output output;
	stack_sums sums;
	task_times times;
	uint32_t timed_schema; /* plus one */
};

static struct error *add(void *self, struct event *event)
{
	struct pprof *pprof = self;

	sums_add(&pprof->sums, event);
	if (!pprof->timed_schema && stream_schema(pprof->output.stream, event)->weight == WEIGHT_CPU_NS)
		pprof->timed_schema = event->schema + 1;
	if (pprof->timed_schema == event->schema + 1)
		*vector_slot(&pprof->times, event->task) += event->weight;
	return NULL;
}

/* Each sample has a value for every type, so the events with the same stack and labels are one sample. */
static void write_samples(struct pprof *pprof, struct pprof_writer *writer, const struct pprof_types *types)
{
	const stack_sums *sums = &pprof->sums;
	CLEANUP(intern_table_free) struct intern_table keys = {0};
	/* Each sample's sums are a list. Both hold the index of a sum plus one, and 0 at the list's end. */
	AUTO_VECTOR id_vector lasts = {0}, earlier = {0};
	AUTO_VECTOR VECTOR(struct sum) parts = {0};

	vector_for_each(sum, sums) {
		struct sum_key key = sum->key;

		key.schema = pprof_types_find(types, key.schema)->is_pooled ? key.schema + 1 : 0;
		uint32_t *last = vector_slot(&lasts, intern(&keys, &key, sizeof(key)));

		vector_push(&earlier, *last);
		*last = earlier.count;
	}
	vector_for_each(last, &lasts) {
		parts.count = 0;
		for (uint32_t link = *last; link; link = earlier.items[link - 1])
			vector_push(&parts, sums->items[link - 1]);
		pprof_writer_add(writer, parts.items, parts.count);
		output_flush_if_full(&pprof->output);
	}
}

static struct error *finish(void *self)
{
	struct pprof *pprof = self;
	struct output *output = &pprof->output;
	const struct stream *stream = output->stream;
	CLEANUP(pprof_types_free) struct pprof_types types = {0};
	AUTO_STRINGS string_vector comments = {0};

	pprof_types_choose(&types, stream, &pprof->sums);
	if (output->view->names_for_stores)
		pprof_types_rename_for_stores(&types, stream);
	struct pprof_writer *writer = pprof_writer_new(stream, &types, &output->pending);

	pprof_writer_add_main_mapping(writer);
	write_samples(pprof, writer, &types);
	if (types.pooled_count)
		diagnostics_warn(
			output->diagnostics,
			"%s has too many events for a sample type each, so %s of them share the type " PPROF_POOL_NAME
			", and the label " PPROF_POOL_LABEL " names them; choose fewer with --event",
			output->name, count_text(types.pooled_count).text);
	pprof_comments_list(output, &pprof->times, &comments);
	pprof_writer_close(writer, &comments, trace_unix_ns(stream->trace, stream->start_ns));
	return NULL;
}

static void free_state(void *self)
{
	struct pprof *pprof = self;

	aggregator_free(&pprof->sums);
	vector_free(&pprof->times);
}

const struct exporter pprof_exporter = {
	.size = sizeof(struct pprof),
	.methods = {.add = add, .finish = finish, .free = free_state},
	.is_profile = true,
	.keeps_events_apart = true,
};
