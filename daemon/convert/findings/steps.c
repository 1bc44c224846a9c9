#include "convert/findings/steps.h"

#include "convert/analyze/tables/why_tree.h"
#include "convert/analyze/why/places.h"

enum { STEP_IS_IDLE = 1, STEP_HAS_SHARED_FUTEX = 2 };

/* A list in JSON, and the keys of its items. */
struct item_list {
	struct intern_table keys;
	json_t *items;
};

struct step_writer {
	const struct pool *pool;
	struct stack_filter *filter;
	struct window time;
	struct block_series series;
	byte_vector *out;
	struct intern_table threads; /* those that are to be written, in that order */
	struct intern_table futexes;
	struct item_list tasks, stacks, locks;
};

/* Threads are numbered from 1 in the page too. */
static uint32_t add_thread(struct step_writer *writer, uint32_t thread)
{
	return thread ? intern(&writer->threads, &thread, sizeof(thread)) + 1 : 0;
}

static uint32_t add_task(struct step_writer *writer, uint32_t id)
{
	const struct task *task = pool_task(writer->pool, id);
	uint32_t index = intern(&writer->tasks.keys, &id, sizeof(id));

	if (index == json_array_size(writer->tasks.items))
		json_array_append_new(writer->tasks.items,
				      json_pack("[i, i, o, o]", task->pid, task->tid,
						blocks_text(pool_bytes(writer->pool, task->process_name)),
						blocks_text(pool_bytes(writer->pool, task->thread_name))));
	return index;
}

/* A stack is written as the places that the tree of `why` shows for a wait and for a run. */
static uint32_t add_stack(struct step_writer *writer, uint32_t stack)
{
	uint32_t index = intern(&writer->stacks.keys, &stack, sizeof(stack));
	AUTO_VECTOR byte_vector wait = {0}, run = {0};

	if (index < json_array_size(writer->stacks.items))
		return index;
	stack = stack_filter_rewrite(writer->filter, stack);
	place_append(&wait, writer->pool, stack, WHY_WAIT_FRAMES);
	place_append(&run, writer->pool, stack, WHY_RUN_FRAMES);
	json_array_append_new(writer->stacks.items,
			      json_pack("[o, o]", json_text(text_terminate(&wait)), json_text(text_terminate(&run))));
	return index;
}

static uint32_t add_lock(struct step_writer *writer, uint32_t name)
{
	uint32_t index = intern(&writer->locks.keys, &name, sizeof(name));

	if (index == json_array_size(writer->locks.items))
		json_array_append_new(writer->locks.items, blocks_text(pool_bytes(writer->pool, name)));
	return index;
}

static void write_step(struct step_writer *writer, const struct step *step, int64_t last_end_ns)
{
	struct block_series *out = &writer->series;
	uint64_t futex = step->futex_address;

	blocks_add_signed(out, step->run_start_ns - last_end_ns);
	blocks_add_number(out, step->start_ns - step->run_start_ns);
	blocks_add_number(out, step->woken_ns - step->start_ns);
	blocks_add_number(out, step->end_ns - step->woken_ns);
	blocks_add_number(out, step->omitted_ns);
	blocks_add_number(out, step->weight_ns);
	blocks_add_signed(out, step->weight_ns ? step->tick_ns - step->start_ns : 0);
	blocks_add_number(out, add_task(writer, step->task));
	blocks_add_number(out, add_stack(writer, step->stack));
	blocks_add_number(out, add_lock(writer, step->lock_name));
	blocks_add_number(out, futex ? intern(&writer->futexes, &futex, sizeof(futex)) + 1 : 0);
	blocks_add_number(out, cause_of_wake(step));
	blocks_add_number(out, add_thread(writer, step->wake == WAKE_TASK ? step->waker : 0));
	blocks_add_number(out, add_thread(writer, step->real_waker));
	blocks_add_number(out, step->wake == WAKE_OUTSIDE && step->waker ? add_task(writer, step->waker - 1) + 1 : 0);
	blocks_add_number(out, add_stack(writer, step->waker_stack));
	blocks_add_number(out,
			  (step->is_idle ? STEP_IS_IDLE : 0) | (step->is_futex_shared ? STEP_HAS_SHARED_FUTEX : 0));
	blocks_flush_if_full(out, writer->out);
}

static json_t *write_thread(struct step_writer *writer, const struct thread_timeline *thread)
{
	json_int_t step_count = 0, sample_count = 0;
	int64_t last_ns = 0;

	vector_for_each(step, &thread->steps) {
		if (step->end_ns < writer->time.start_ns || step->run_start_ns >= writer->time.end_ns)
			continue;
		write_step(writer, step, last_ns);
		last_ns = step->end_ns;
		step_count++;
	}
	last_ns = 0;
	vector_for_each(sample, &thread->samples) {
		if (sample->time_ns < writer->time.start_ns || sample->time_ns > writer->time.end_ns)
			continue;
		blocks_add_signed(&writer->series, saturated_difference(sample->time_ns, last_ns));
		blocks_add_number(&writer->series, add_stack(writer, sample->stack));
		blocks_flush_if_full(&writer->series, writer->out);
		last_ns = sample->time_ns;
		sample_count++;
	}
	return json_pack("{s:I, s:I, s:I, s:I, s:I}", "task", (json_int_t)add_task(writer, thread->first_task),
			 "creator", (json_int_t)add_thread(writer, thread->creator), "born",
			 (json_int_t)thread->born_ns, "stepCount", step_count, "sampleCount", sample_count);
}

static bool is_selected(const struct thread_timeline *thread)
{
	vector_for_each(step, &thread->steps)
		if (step->run_selection || step->wait_selection)
			return true;
	return false;
}

static json_t *list_causes(void)
{
	json_t *list = json_array();

	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		json_array_append_new(list, json_pack("[s, s]", cause_name(cause), cause_reason(cause) ?: ""));
	return list;
}

json_t *steps_write(const struct timelines *timelines, struct stack_filter *filter, byte_vector *out)
{
	const windows *selected = &timelines->windows;

	if (!selected->count)
		return NULL;
	struct step_writer writer = {.pool = timelines->stream->pool,
				     .time = {selected->items[0].start_ns, selected->items[selected->count - 1].end_ns},
				     .filter = filter,
				     .series = {"steps"},
				     .out = out,
				     .tasks.items = json_array(),
				     .stacks.items = json_array(),
				     .locks.items = json_array()};
	json_t *threads = json_array();

	add_stack(&writer, 0);
	add_lock(&writer, 0);
	for (uint32_t thread = 1; thread < timelines->threads.count; thread++)
		if (is_selected(&timelines->threads.items[thread]))
			add_thread(&writer, thread);
	/* Writing a thread adds its wakers. */
	for (uint32_t index = 0; index < intern_count(&writer.threads); index++) {
		uint32_t thread = *(const uint32_t *)intern_key(&writer.threads, index);

		json_array_append_new(threads, write_thread(&writer, &timelines->threads.items[thread]));
	}
	blocks_flush(&writer.series, out);
	vector_free(&writer.series.pending);
	intern_table_free(&writer.threads);
	intern_table_free(&writer.futexes);
	intern_table_free(&writer.tasks.keys);
	intern_table_free(&writer.stacks.keys);
	intern_table_free(&writer.locks.keys);
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:b, s:I}", "threads", threads, "tasks", writer.tasks.items,
			 "stacks", writer.stacks.items, "locks", writer.locks.items, "causes", list_causes(),
			 "lacksSomeWaits", timelines->lacks_some_waits, "period", (json_int_t)timelines->period_max_ns);
}
