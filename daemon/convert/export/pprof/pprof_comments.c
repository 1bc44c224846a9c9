#include "convert/export/pprof/pprof_comments.h"

#include "base/clock.h"
#include "base/quantity.h"
#include "convert/model/measure.h"

struct thread_time {
	const struct task *task; /* under its last name */
	uint64_t time_ns;
};

static int compare_threads(const void *left, const void *right)
{
	const struct task *a = ((const struct thread_time *)left)->task, *b = ((const struct thread_time *)right)->task;

	return COMPARE(a->process_serial, b->process_serial) ?: COMPARE(a->thread_serial, b->thread_serial);
}

static void list_cpu_times(const struct stream *stream, const task_times *times, string_vector *out)
{
	CLEANUP(intern_table_free) struct intern_table serials = {0};
	AUTO_VECTOR VECTOR(struct thread_time) threads = {0};

	for (size_t id = 0; id < times->count; id++) {
		const struct task *task = pool_task(stream->pool, id);
		struct thread_time *thread =
			times->items[id]
				? vector_slot(&threads, intern(&serials, &task->thread_serial, sizeof(uint32_t)))
				: NULL;

		if (thread)
			*thread = (struct thread_time){task, thread->time_ns + times->items[id]};
	}
	vector_sort(&threads, compare_threads);
	for (size_t first = 0, end = 0; first < threads.count; first = end) {
		const struct task *process = threads.items[first].task;
		uint64_t total_ns = 0;

		for (; end < threads.count && threads.items[end].task->process_serial == process->process_serial; end++)
			total_ns += threads.items[end].time_ns;
		vector_push(out, string_format("# CPU time of process %s (%d): %.3f ms",
					       pool_string(stream->pool, process->process_name), process->pid,
					       (double)total_ns / NS_PER_MS));
		for (const struct thread_time *thread = threads.items + first; thread < threads.items + end; thread++)
			vector_push(out, string_format("#   CPU time of thread %s (%d): %.3f ms",
						       pool_string(stream->pool, thread->task->thread_name),
						       thread->task->tid, (double)thread->time_ns / NS_PER_MS));
	}
}

void pprof_comments_list(const struct output *output, const task_times *times, string_vector *out)
{
	const struct stream *stream = output->stream;

	vector_push(out,
		    string_format("Source: %s, of %s", stream->trace->name, stream->trace->scope ?: "unknown scope"));
	if (stream->trace->start_unix_ns)
		vector_push(out, string_format("Wall time: %s from %s", duration_text(stream->duration_ns).text,
					       date_text(trace_unix_ns(stream->trace, stream->start_ns)).text));
	if (!output->diagnostics->gaps.count)
		vector_push(out, string_copy("Losses: none"));
	vector_for_each(gap, &output->diagnostics->gaps)
		vector_push(out, string_format("Losses: %s", *gap));
	if (!stream->trace->has_no_tasks)
		vector_push(out, string_copy(PPROF_ROOTS_COMMENT));
	if (stream->trace->was_folded)
		vector_push(out, string_copy(PPROF_FOLDED_COMMENT));
	if (stream->trace->has_separate_measures)
		vector_push(out, string_copy(PPROF_SEPARATE_COMMENT));
	if (!stream->trace->has_no_times)
		list_cpu_times(stream, times, out);
}
