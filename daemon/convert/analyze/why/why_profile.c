#include "convert/analyze/why/why_profile.h"

#include "convert/analyze/why/explanation.h"

struct why_profile {
	struct stage stage;
	const struct stream *stream;
	struct timelines *timelines;
	struct explanation explanation;
	id_vector stacks; /* for each chain that has one */
};

static struct error *add(void *self, struct event *event)
{
	timelines_select(((struct why_profile *)self)->timelines, event);
	return NULL;
}

static uint32_t push_waker(const struct why_profile *profile, uint32_t stack, const struct task *task)
{
	struct pool *pool = profile->stream->pool;
	const char *name = task->thread_name ? pool_string(pool, task->thread_name) : "a thread";
	bool shows_id = !strcmp(profile->timelines->view->ids ?: "", "thread");
	AUTO_FREE char *label =
		shows_id ? string_format("[woken by %s (%d)]", name, task->tid) : string_format("[woken by %s]", name);

	return frames_push(&pool->frames, stack, pool_add_label(pool, label));
}

static uint32_t stack_of_chain(struct why_profile *profile, uint32_t chain)
{
	const struct hop hop = *explanation_hop(&profile->explanation, chain);
	struct pool *pool = profile->stream->pool;
	AUTO_VECTOR id_vector locations = {0};

	if (!hop.before)
		return hop.stack;
	if (*vector_slot(&profile->stacks, chain))
		return profile->stacks.items[chain];
	uint32_t stack = push_waker(profile, stack_of_chain(profile, hop.before), pool_task(pool, hop.task));

	for (frames_list_locations(&pool->frames, hop.stack, &locations); locations.count;)
		stack = frames_push(&pool->frames, stack, locations.items[--locations.count]);
	return profile->stacks.items[chain] = stack;
}

static struct error *finish(void *self)
{
	struct why_profile *profile = self;
	struct explanation *explanation = &profile->explanation;
	struct pool *pool = profile->stream->pool;
	AUTO_VECTOR id_vector hops = {0};

	explanation_init(explanation, profile->timelines);
	explanation_add_selection(explanation);
	explanation_finish(explanation);
	vector_for_each(row, &explanation->rows) {
		explanation_list_hops(explanation, row->key.chain, &hops);
		uint32_t task = explanation_hop(explanation, hops.items[0])->task;
		struct event event = {.cpu = ID_UNKNOWN,
				      .pid = pool_task(pool, task)->pid,
				      .tid = pool_task(pool, task)->tid,
				      .count = 1,
				      .weight = (uint64_t)MIN(row->total_ns + 0.5, (double)(INT64_MAX / 2)),
				      .is_resolved = true,
				      .group = row->key.tag,
				      .task = task,
				      .stack = stack_of_chain(profile, row->key.chain)};
		AUTO_FREE char *cause = string_format("[%s]", cause_name(row->key.cause));

		if (row->key.cause != CAUSE_RUNNING || !explanation_hop(explanation, row->key.chain)->stack)
			event.stack = frames_push(&pool->frames, event.stack, pool_add_label(pool, cause));
		TRY(stage_pass(self, &event));
	}
	return NULL;
}

static void free_profile(void *self)
{
	struct why_profile *profile = self;

	explanation_free(&profile->explanation);
	vector_free(&profile->stacks);
}

void why_profile_append(struct stage **chain, struct timelines *timelines, struct why_stream *out)
{
	static const struct stage_methods methods = {.add = add, .finish = finish, .free = free_profile};
	struct why_profile *profile = stages_append(chain, &methods, sizeof(*profile));

	out->trace = *timelines->stream->trace;
	out->trace.has_no_times = out->trace.is_profile = true;
	out->stream = *timelines->stream;
	out->stream.trace = &out->trace;
	out->stream.schemas = (schema_vector){0};
	vector_push(&out->stream.schemas, {.name = "why",
					   .weight = WEIGHT_DELAY_NS,
					   .record_count = 1,
					   .has_callers = true,
					   .is_selected = true});
	out->trace.schemas = out->stream.schemas;
	profile->stream = &out->stream;
	profile->timelines = timelines;
}
