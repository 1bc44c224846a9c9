/* One pprof file with all events. */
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

static struct error *finish(struct output *output)
{
	const struct pprof *pprof = output->state;
	const struct trace *trace = output->trace;
	CLEANUP(pprof_types_free) struct pprof_types types = {0};
	AUTO_STRINGS string_vector comments = {0};

	pprof_types_choose(&types, trace, &pprof->sums);
	struct pprof_writer *writer = pprof_writer_new(trace, &types, &output->pending);

	pprof_writer_add_main_mapping(writer);
	vector_for_each(sum, &pprof->sums.sums) {
		pprof_writer_add(writer, sum);
		output_flush_if_full(output);
	}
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
