#include "convert/analyze/diff/matching.h"

#include <ctype.h>

struct matcher {
	struct pool *shared;
	struct diagnostics *diagnostics;
	/* For each module's name, as a string of the shared pool. */
	VECTOR(struct builds {
		uint32_t build_id;
		uint32_t run_count;
		uint32_t last_run;
		bool differ;
	}) builds;
};

/* The length of the module's name in "module+0x1f", or 0. */
static size_t unnamed_module_length(const char *name)
{
	const char *offset = strstr(name, "+0x");

	return offset && offset[3] && !offset[3 + strspn(offset + 3, "0123456789abcdef")] ? offset - name : 0;
}

static void note_builds(struct matcher *matcher, const struct pool *pool, uint32_t run_number)
{
	for (uint32_t id = 1; id < intern_count(&pool->frames.functions); id++) {
		const struct function *function = frames_function(&pool->frames, id);
		struct bytes name = pool_bytes(pool, function->name);

		name.size = unnamed_module_length((const char *)name.data);
		if (!name.size)
			continue;
		uint32_t build_id = pool_add_bytes(matcher->shared,
						   pool_bytes(pool, pool->modules.items[function->module].build_id));
		struct builds *builds = vector_slot(&matcher->builds, pool_add_bytes(matcher->shared, name));

		builds->differ |= !build_id || (builds->run_count && builds->build_id != build_id);
		builds->run_count += builds->last_run != run_number;
		builds->last_run = run_number;
		builds->build_id = build_id;
	}
}

/* An offset means the same only in the same build, and an address never does. */
static char *match_name(struct matcher *matcher, const char *name)
{
	const char *address = strstr(name, "=0x");
	int length = (int)unnamed_module_length(name);

	if (address && strstr(address, " (pid "))
		return string_format("%.*s=[address]", (int)(address - name), name);
	if (string_starts_with(name, "0x") && isxdigit((unsigned char)name[2]))
		return string_copy("[unknown]");
	const struct builds *builds =
		length ? vector_slot(&matcher->builds,
				     pool_add_bytes(matcher->shared, (struct bytes){(const uint8_t *)name, length}))
		       : NULL;

	if (!builds || !builds->differ || builds->run_count < 2)
		return string_copy(name);
	diagnostics_warn(
		matcher->diagnostics,
		"the runs have unnamed frames from different or unknown builds of %.*s, which are compared as one, "
		"'%.*s [unnamed]'; "
		"give their symbols to tell them apart",
		length, name, length, name);
	return string_format("%.*s [unnamed]", length, name);
}

static uint32_t push_name(struct matcher *matcher, const struct pool *pool, id_vector *labels, uint32_t stack,
			  uint32_t name)
{
	uint32_t *label = vector_slot(labels, name);

	if (!*label) {
		AUTO_FREE char *matched = match_name(matcher, pool_string(pool, name));

		*label = pool_add_label(matcher->shared, matched);
	}
	return frames_push(&matcher->shared->frames, stack, *label);
}

static void match_run(struct matcher *matcher, struct run *run, bool with_tasks)
{
	const struct pool *pool = run->stream->pool;
	AUTO_VECTOR id_vector labels = {0}, functions = {0};

	vector_for_each(sum, &run->sums) {
		const struct task *task = pool_task(pool, sum->key.root);
		uint32_t stack = 0;

		if (with_tasks && !run->stream->trace->has_no_tasks)
			stack = push_name(matcher, pool, &labels,
					  push_name(matcher, pool, &labels, 0, task->process_name), task->thread_name);
		for (frames_list_functions(&pool->frames, sum->key.stack, &functions); functions.count;)
			stack = push_name(matcher, pool, &labels, stack,
					  frames_function(&pool->frames, functions.items[--functions.count])->name);
		sum->key.stack = stack
					 ?: frames_push(&matcher->shared->frames, 0,
							pool_add_label(matcher->shared, "[no stack]"));
	}
}

void matching_apply(struct pool *shared, struct diagnostics *diagnostics, struct run *runs, size_t run_count)
{
	struct matcher matcher = {shared, diagnostics};
	/* Folded stacks have the process and the thread as frames like any other. */
	bool with_tasks = false;

	for (size_t index = 0; index < run_count; index++) {
		note_builds(&matcher, runs[index].stream->pool, index + 1);
		with_tasks |= runs[index].stream->trace->was_folded;
	}
	for (size_t index = 0; index < run_count; index++)
		match_run(&matcher, &runs[index], with_tasks);
	vector_free(&matcher.builds);
}
