/* One pprof file with all events. */
#include "base/quantity.h"
#include "convert/export/exporter.h"
#include "convert/export/pprof_comments.h"
#include "convert/export/pprof_writer.h"

struct pprof {
	struct sums sums;
	task_times times;
	uint32_t timed_schema; /* plus one */
};

static void add(struct output *output, const struct event *event)
{
	struct pprof *pprof = output->state;

	sums_add(&pprof->sums, event);
	if (!pprof->timed_schema && output->trace->schemas.items[event->schema].weight == WEIGHT_CPU_NS)
		pprof->timed_schema = event->schema + 1;
	if (pprof->timed_schema == event->schema + 1)
		*vector_slot(&pprof->times, event->task) += event->weight;
}

/* Each sample has a value for every type, so the events with the same stack and labels are one sample. */
static void write_samples(struct output *output, struct pprof_writer *writer, const struct pprof_types *types)
{
	const struct sums *sums = &((const struct pprof *)output->state)->sums;
	CLEANUP(intern_table_free) struct intern_table keys = {0};
	/* Each sample's sums are a list. Both hold the index of a sum plus one, and 0 at the list's end. */
	AUTO_VECTOR id_vector lasts = {0}, earlier = {0};
	AUTO_VECTOR VECTOR(struct sum) parts = {0};

	vector_for_each(sum, &sums->sums) {
		struct sum_key key = sum->key;

		key.schema = pprof_types_find(types, key.schema)->is_pooled ? key.schema + 1 : 0;
		uint32_t *last = vector_slot(&lasts, intern(&keys, &key, sizeof(key)));

		vector_push(&earlier, *last);
		*last = earlier.count;
	}
	vector_for_each(last, &lasts) {
		parts.count = 0;
		for (uint32_t link = *last; link; link = earlier.items[link - 1])
			vector_push(&parts, sums->sums.items[link - 1]);
		pprof_writer_add(writer, parts.items, parts.count);
		output_flush_if_full(output);
	}
}

static struct error *finish(struct output *output)
{
	const struct pprof *pprof = output->state;
	const struct trace *trace = output->trace;
	CLEANUP(pprof_types_free) struct pprof_types types = {0};
	AUTO_STRINGS string_vector comments = {0};

	pprof_types_choose(&types, trace, &pprof->sums);
	struct pprof_writer *writer = pprof_writer_new(trace, &types, &output->pending);

	pprof_writer_add_main_mapping(writer);
	write_samples(output, writer, &types);
	if (types.pooled_count)
		trace_warn(
			output->trace,
			"%s has too many events for a sample type each, so %s of them share the type " PPROF_POOL_NAME
			", and the label " PPROF_POOL_LABEL " names them; choose fewer with --event",
			output->name, count_text(types.pooled_count).text);
	pprof_comments_list(trace, &pprof->times, &comments);
	pprof_writer_close(writer, &comments, trace_unix_ns(trace, trace->view_start_ns));
	return NULL;
}

static void free_state(void *state)
{
	struct pprof *pprof = state;

	sums_free(&pprof->sums);
	vector_free(&pprof->times);
}

const struct exporter pprof_exporter = {"pprof",    sizeof(struct pprof),      true, NULL, add, finish,
					free_state, .keeps_events_apart = true};
