#include "convert/resolve/python/python_stacks.h"

#include "base/python.h"
#include "base/quantity.h"
#include "convert/resolve/python/code_objects.h"

/* The daemon takes a moment to recognise the first Python of a capture, which is then still starting. */
enum { NOTABLE_PERCENT = 25 };

struct merging {
	struct python_stacks *python;
	struct sites *sites;
	struct process *process;
	struct python_stack stack;
	const struct range *interpreter;
	size_t next; /* of Python's frames */
	bool is_known;
	struct recent_python_frame *recent;
	id_vector *out;
};

enum native_kind { NATIVE_OTHER, NATIVE_INTERPRETER, NATIVE_LOOP };

static enum native_kind kind_of(struct python_stacks *python, struct sites *sites, uint32_t id)
{
	const struct location *location = frames_location(&sites->pool->frames, id);

	if (!interpreters_include(&python->interpreters, sites, location->module))
		return NATIVE_OTHER;
	return interpreters_is_loop(&python->interpreters, location) ? NATIVE_LOOP : NATIVE_INTERPRETER;
}

static const struct range *find_interpreter(struct python_stacks *python, struct sites *sites,
					    const struct process *process)
{
	vector_for_each(mapping, &process->mappings)
		if (interpreters_include(&python->interpreters, sites, mapping->id))
			return mapping;
	return NULL;
}

static uint32_t locate(struct merging *merging, uint64_t frame)
{
	uint64_t generation = merging->process->generation;
	struct recent_python_frame *recent =
		&merging->recent[((frame ^ generation) * 0x9e3779b97f4a7c15ULL >> 40) % RECENT_PYTHON_FRAMES];
	bool is_known = true;

	if (recent->generation == generation && recent->frame == frame)
		return recent->location;
	uint32_t location =
		python_code_locate(merging->sites, merging->process, merging->interpreter, frame, &is_known);

	if (is_known)
		*recent = (struct recent_python_frame){.generation = generation, .frame = frame, .location = location};
	merging->is_known &= is_known;
	return location;
}

/* Adds the frames that one call of the loop runs or, with `is_last`, all that are left. */
static void add_run(struct merging *merging, bool is_last)
{
	while (merging->next < merging->stack.count) {
		uint64_t frame = merging->stack.frames[merging->next++];
		uint32_t location = locate(merging, frame);

		if (location)
			vector_push(merging->out, location);
		if (frame & PYTHON_FRAME_IS_ENTRY && !is_last)
			break;
	}
}

static size_t count_runs(struct python_stack stack)
{
	size_t count = 1;

	for (size_t index = 0; index + 1 < stack.count; index++)
		count += stack.frames[index] & PYTHON_FRAME_IS_ENTRY;
	return count;
}

static void interleave(struct merging *merging, const id_vector *natives, size_t loop_count, bool is_whole)
{
	struct python_stacks *python = merging->python;
	/* The innermost call of the loop may not have linked its frame in yet, or may have taken it out. */
	bool skips_loop = is_whole && !merging->stack.is_cut && loop_count == count_runs(merging->stack) + 1;

	vector_for_each(native, natives) {
		enum native_kind kind = kind_of(python, merging->sites, *native);
		bool is_start = is_whole && native == natives->items + natives->count - 1;

		if (kind == NATIVE_LOOP && !skips_loop)
			add_run(merging, loop_count == 1);
		loop_count -= kind == NATIVE_LOOP;
		skips_loop &= kind != NATIVE_LOOP;
		if (is_start)
			add_run(merging, true);
		if (kind == NATIVE_OTHER || python->shows_interpreter || is_start)
			vector_push(merging->out, *native);
		if (merging->stack.is_cut && merging->next == merging->stack.count)
			return;
	}
	add_run(merging, true);
}

enum python_outcome python_stacks_merge(struct python_stacks *python, struct sites *sites, struct process *process,
					struct python_stack stack, id_vector *locations, size_t first, bool *is_whole)
{
	AUTO_VECTOR id_vector natives = {0};
	size_t loop_count = 0;

	if (!sites->naming->finder.seeks_names)
		return PYTHON_ABSENT;
	for (size_t index = first; index < locations->count; index++)
		loop_count += kind_of(python, sites, locations->items[index]) == NATIVE_LOOP;
	if (!stack.count)
		return loop_count ? PYTHON_UNNAMED : PYTHON_ABSENT;
	struct merging merging = {python,
				  sites,
				  process,
				  stack,
				  find_interpreter(python, sites, process),
				  .is_known = true,
				  .recent = python->recent,
				  .out = locations};

	for (size_t index = first; index < locations->count; index++)
		vector_push(&natives, locations->items[index]);
	locations->count = first;
	interleave(&merging, &natives, loop_count, *is_whole);
	*is_whole &= !stack.is_cut;
	return merging.is_known ? PYTHON_NAMED : PYTHON_UNNAMED;
}

void python_stacks_count(struct python_stacks *python, struct sites *sites, struct process *process,
			 enum python_outcome outcome, uint64_t count)
{
	python->named_count += outcome == PYTHON_NAMED ? count : 0;
	python->unnamed_count += outcome == PYTHON_UNNAMED ? count : 0;
	if (outcome == PYTHON_UNNAMED && !python->problem)
		python->problem = pool_add_bytes(
			sites->pool, runtime_notes_find(&process->notes, RUNTIME_PYTHON, RUNTIME_PROBLEM_KEY));
}

void python_stacks_warn(const struct python_stacks *python, const struct naming *naming)
{
	uint64_t count = python->unnamed_count, total = count + python->named_count;
	const char *reason = "they are from its first moments, or its frames could not be read";

	if (!count || (!python->problem && count * 100 < total * NOTABLE_PERCENT))
		return;
	if (python->problem)
		reason = pool_string(naming->pool, python->problem);
	else if (!naming->trace->session.archive)
		reason = "only tracectl's own captures have them";
	diagnostics_warn(naming->diagnostics, "%s of %s stacks in Python lack the names of its functions: %s",
			 count_text(count).text, count_text(total).text, reason);
}

void python_stacks_free(struct python_stacks *python)
{
	interpreters_free(&python->interpreters);
}
