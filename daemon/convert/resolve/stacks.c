#include "convert/resolve/stacks.h"

#include "base/sparse_words.h"

enum {
	KNOWN_STACKS_SIZE_MAX = 32 << 20,
	/* Known stacks are also dropped once this much, and one part in so many, will never be found again. */
	STALE_SIZE_MIN = 256 << 10,
	STALE_RATIO = 3,
	/* Beneath the last frame of a chain lie at most these: __libc_start_main and _start. */
	START_FRAMES_MAX = 2,
};

/* Followed by the kernel's addresses, then the process's, then Python's frames; or by a list of frames. It has no
 * padding. */
struct stack_key {
	uint64_t process_generation, kernel_generation;
	uint64_t chain_end; /* where an unwound stack is cut off to be like its kin that the copy did not cover; or 0 */
	union {
		uint32_t kernel_count;
		int32_t pid; /* with frames */
	};
	uint8_t ending, is_tracepoint;
	uint16_t has_frames : 1, is_python_cut : 1, python_count : 14;
};

enum { KEY_WORDS = sizeof(struct stack_key) / sizeof(uint64_t) };

/* The tracer's frames in the kernel, and those beneath a chain's end, are not among its own. */
struct known_stack {
	uint32_t id, kernel_count, user_count;
	const uint64_t *user_addresses; /* in its key, right behind the kernel's; NULL for a list of frames */
	bool has_doubtful_frames, has_unmapped_frames;
	uint8_t python; /* an enum python_outcome */
};

static bool is_tracer_function(struct bytes name)
{
	static const char *const starts[] = {"perf_trace_",   "__traceiter_", "trace_call_bpf", "bpf_prog_",
					     "bpf_trace_run", "__bpf_trace_", "bpf_get_stack",	"perf_syscall_"};

	for (size_t index = 0; index < ARRAY_LENGTH(starts); index++)
		if (name.size >= strlen(starts[index]) && !memcmp(name.data, starts[index], strlen(starts[index])))
			return true;
	return false;
}

/* The frames of one stack on their way to locations, from the leaf on. */
struct locating {
	const struct stack_key *key;
	id_vector locations;
	struct known_stack stack;
	bool is_whole;
};

static void locate_kernel_frames(struct stacks *stacks, const struct frame *frames, size_t count, struct locating *out)
{
	for (size_t index = 0; index < count; index++) {
		struct kernel_place place = kernel_find(&stacks->kernel, frames[index].address - (index > 0));
		struct module *module = &stacks->sites.pool->modules.items[place.module];

		module->is_in_kernel = true;
		if (module->key.kind == MODULE_WINDOWS_IMAGE)
			vector_push(&out->locations, sites_file_location(&stacks->sites, place.module, place.offset));
		else if (out->locations.count || !out->key->is_tracepoint || !is_tracer_function(place.name))
			vector_push(&out->locations,
				    sites_plain_location(&stacks->sites, place.module, place.offset, place.name));
	}
	out->stack.kernel_count = out->locations.count;
}

static uint32_t locate_user_frame(struct stacks *stacks, uint64_t address, struct known_stack *stack)
{
	uint32_t site = sites_find(&stacks->sites, stacks->process, address);
	bool is_doubtful = doubtful_mappings_cover(&stacks->doubtful, stacks->process, address);

	stack->has_doubtful_frames |= is_doubtful;
	stack->has_unmapped_frames |= site == SITE_UNMAPPED && address != UNKNOWN_CALLERS;
	if (site == SITE_UNMAPPED || is_doubtful)
		return pool_add_label(stacks->sites.pool, UNKNOWN_CODE_NAME);
	return sites_location(&stacks->sites, stacks->process, site, address, stacks->time_ns);
}

/* Whether the last of these frames is one that starts a program or a thread. A chain of frame pointers ends there,
 * since the C library keeps none. */
static bool starts_thread(const struct pool *pool, const uint32_t *locations, size_t count)
{
	const struct location *last = frames_location(&pool->frames, locations[count - 1]);
	const char *name = (const char *)pool_function_name(pool, last->lines[last->line_count - 1].function).data;

	if (last->is_named)
		return STRING_IS_ONE_OF(name, "_start", "_dl_start_user", "__libc_start_main", "__libc_start_call_main",
					"libc_start_main_stage2", "start_thread", "thread_start", "clone", "clone3",
					"__clone", "__clone3", "__start_context", "runtime.goexit",
					"runtime.goexit.abi0", "runtime.mstart.abi0", "runtime.rt0_go.abi0");
	return count > 1 && pool_is_in_c_library(pool, locations[count - 1]) &&
	       !pool_is_in_c_library(pool, locations[count - 2]);
}

static void locate_user_frames(struct stacks *stacks, const struct frame *frames, size_t count, struct locating *out)
{
	size_t first = out->locations.count;

	for (size_t index = 0; index < count; index++) {
		uint64_t address = frames[index].address;
		uint32_t java = hotspot_locate(&stacks->hotspot, &stacks->sites, stacks->process, address, !index);

		vector_push(&out->locations, java ?: locate_user_frame(stacks, address, &out->stack));
		if (frames[index].address == out->key->chain_end && count - index <= START_FRAMES_MAX + 1 &&
		    starts_thread(stacks->sites.pool, out->locations.items + first, index + 1)) {
			out->is_whole = true;
			return;
		}
	}
	if (out->key->ending != ENDING_OPEN)
		return;
	uint32_t site = sites_find(&stacks->sites, stacks->process, frames[count - 1].address);
	struct go_frame go;

	if (sites_go_frame(&stacks->sites, site, &go)) {
		out->is_whole = go.role == GO_OUTERMOST || go.role == GO_MORESTACK || go.role == GO_CLONE;
		return;
	}
	const struct frame_rule *rule = sites_rule(&stacks->sites, site);

	out->is_whole =
		(rule && rule->is_outermost) || starts_thread(stacks->sites.pool, out->locations.items + first, count);
}

static void locate_named_frames(struct stacks *stacks, const struct frame *frames, size_t count, struct locating *out)
{
	named_frames_locate(&stacks->named, &stacks->sites, out->key->pid, frames, count, &out->locations);
}

/* Each takes a run of frames of its kind. */
static void (*const locators[])(struct stacks *stacks, const struct frame *frames, size_t count,
				struct locating *out) = {
	[FRAME_NAMED] = locate_named_frames, [FRAME_KERNEL] = locate_kernel_frames, [FRAME_USER] = locate_user_frames};

static struct known_stack build_stack(struct stacks *stacks, const struct stack_key *key)
{
	const uint64_t *words = stacks->key.items + KEY_WORDS;
	size_t word_count = stacks->key.count - KEY_WORDS - key->python_count;
	AUTO_VECTOR VECTOR(struct frame) frames = {0};
	struct locating out = {key, .is_whole = key->ending == ENDING_WHOLE};

	if (key->has_frames)
		memcpy(vector_extend(&frames, word_count * sizeof(*words) / sizeof(struct frame)), words,
		       word_count * sizeof(*words));
	for (size_t index = 0; !key->has_frames && index < word_count; index++)
		vector_push(&frames, {words[index], .kind = index < key->kernel_count ? FRAME_KERNEL : FRAME_USER});
	for (size_t first = 0, end = 0; first < frames.count; first = end) {
		while (end < frames.count && frames.items[end].kind == frames.items[first].kind)
			end++;
		locators[frames.items[first].kind](stacks, frames.items + first, end - first, &out);
	}
	out.stack.user_count = out.locations.count - out.stack.kernel_count;
	if (!key->has_frames)
		out.stack.python = python_stacks_merge(
			&stacks->python, &stacks->sites, stacks->process,
			(struct python_stack){words + word_count, key->python_count, key->is_python_cut},
			&out.locations, out.stack.kernel_count, &out.is_whole);
	if (!out.is_whole)
		vector_push(&out.locations, pool_add_label(stacks->sites.pool, "[truncated]"));
	while (out.locations.count)
		out.stack.id = frames_push(&stacks->sites.pool->frames, out.stack.id,
					   out.locations.items[--out.locations.count]);
	vector_free(&out.locations);
	return out.stack;
}

static bool has_empty_copy(const struct raw_stack *raw)
{
	return raw->registers.size && raw->memory.size <= (raw->is_sparse ? sizeof(struct sparse_header) : 0);
}

/* Inside exec, the stack of the program before is gone with its mappings. Programs that are linked for a fixed address,
 * as Go's are, have their code in the same place, so that only the missing stack tells. */
static bool has_stale_registers(struct stacks *stacks, const struct raw_stack *raw)
{
	struct process *process = stacks->process;
	struct cursor frames = cursor_over(raw->user_frames);

	process->is_in_exec =
		process->is_in_exec && raw->kernel_frames.size &&
		(has_empty_copy(raw) || sites_find(&stacks->sites, process, cursor_u64(&frames)) == SITE_UNMAPPED);
	return process->is_in_exec;
}

/* Go's table tells which callers such a chain has skipped, so it is mended even if another tool has walked it. */
static bool is_go_chain(struct stacks *stacks, const struct raw_stack *raw)
{
	struct cursor last = cursor_at(raw->user_frames, raw->user_frames.size - sizeof(uint64_t));

	return sites_go_frame(&stacks->sites, sites_find(&stacks->sites, stacks->process, cursor_u64(&last)),
			      &(struct go_frame){0});
}

/* Brings what addresses mean up to the event's time, and notes that in the key. */
static void advance(struct stacks *stacks, const struct event *event, bool has_kernel_frames, struct stack_key *key)
{
	struct process *process = stacks->process;

	stacks->time_ns = event->time_ns;
	bool has_new_code =
		jit_may_advance(&process->jit) &&
		jit_advance(&process->jit, stacks->sites.naming, process->pid, process->image_ns, event->time_ns);

	if (has_new_code || event->time_ns >= process->methods_until_ns)
		processes_renew_generation(stacks->processes, process);
	key->process_generation = process->generation;
	if (has_kernel_frames) {
		kernel_advance(&stacks->kernel, event->time_ns);
		key->kernel_generation = stacks->kernel.generation;
	}
}

static struct stack_key list_frames(struct stacks *stacks, const struct event *event)
{
	struct bytes frames = event->raw_stack.frames;
	struct stack_key key = {.pid = event->pid == ID_UNKNOWN ? event->tid : event->pid, .has_frames = true};
	struct frame frame;
	unsigned kinds = 0;

	for (struct cursor in = cursor_over(frames); cursor_read(&in, &frame, sizeof(frame));)
		kinds |= 1U << frame.kind;
	if (kinds != 1U << FRAME_NAMED)
		advance(stacks, event, kinds >> FRAME_KERNEL & 1, &key);
	memcpy(vector_extend(&stacks->key, frames.size / sizeof(uint64_t)), frames.data, frames.size);
	return key;
}

static struct stack_key list_addresses(struct stacks *stacks, const struct event *event)
{
	const struct schema *schema = &stacks->sites.naming->trace->schemas.items[event->schema];
	const struct raw_stack *raw = &event->raw_stack;
	struct process *process = stacks->process;
	struct stack_key key = {.kernel_count = raw->kernel_frames.size / sizeof(uint64_t),
				.ending = ENDING_WHOLE,
				.is_tracepoint = schema->is_tracepoint};
	struct cursor chain_end = cursor_at(raw->user_frames, raw->user_frames.size - sizeof(uint64_t));

	advance(stacks, event, key.kernel_count, &key);
	vector_extend(&stacks->key, key.kernel_count);
	if (key.kernel_count)
		memcpy(stacks->key.items + KEY_WORDS, raw->kernel_frames.data, key.kernel_count * sizeof(uint64_t));
	if (schema->has_walked_stacks)
		key.ending = unwind(&stacks->sites, process, raw, !is_go_chain(stacks, raw), &stacks->key).ending;
	else if (!has_stale_registers(stacks, raw))
		key.ending = recent_stacks_unwind(&stacks->recent, &stacks->sites, process, raw, &stacks->key);
	if (!schema->has_callers || raw->is_leaf_only)
		key.ending = ENDING_WHOLE;
	if (raw->is_top_only && raw->user_frames.size > sizeof(uint64_t))
		key.chain_end =
			(cursor_u64(&chain_end) & unwind_address_mask(stacks->sites.naming->trace, process)) - 1;
	key.python_count = raw->python_frames.size / sizeof(uint64_t);
	key.is_python_cut = raw->is_python_cut;
	if (key.python_count)
		memcpy(vector_extend(&stacks->key, key.python_count), raw->python_frames.data, raw->python_frames.size);
	return key;
}

static void limit_known_stacks(struct stacks *stacks)
{
	size_t size = stacks->known.keys.stored_size, stale_size = stacks->processes->stale_size;

	if (size <= KNOWN_STACKS_SIZE_MAX && (stale_size < STALE_SIZE_MIN || stale_size < size / STALE_RATIO))
		return;
	intern_table_free(&stacks->known.keys);
	free(TAKE(stacks->repeated));
	stacks->known.count = stacks->processes->stale_size = 0;
	vector_for_each(process, &stacks->processes->processes)
		process->known_size = 0;
}

static bool may_have_stack(const struct stacks *stacks, const struct event *event)
{
	const struct raw_stack *raw = &event->raw_stack;

	return raw->frames.size || raw->kernel_frames.size || raw->user_frames.size || raw->registers.size ||
	       stacks->sites.naming->trace->schemas.items[event->schema].has_callers;
}

/* Gives an index of the known stacks. */
static uint32_t find_by_content(struct stacks *stacks, const struct event *event)
{
	stacks->key.count = 0;
	vector_extend(&stacks->key, KEY_WORDS);
	struct stack_key key =
		event->raw_stack.frames.size ? list_frames(stacks, event) : list_addresses(stacks, event);

	memcpy(stacks->key.items, &key, sizeof(key));
	limit_known_stacks(stacks);
	uint32_t known = intern(&stacks->known.keys, stacks->key.items, stacks->key.count * sizeof(uint64_t));

	if (known < stacks->known.count)
		return known;
	struct known_stack stack = build_stack(stacks, &key);

	if (!key.has_frames) {
		stack.user_addresses =
			(const uint64_t *)intern_key(&stacks->known.keys, known) + KEY_WORDS + key.kernel_count;
		stacks->process->known_size += stacks->key.count * sizeof(uint64_t);
	}
	vector_push(&stacks->known, stack);
	return known;
}

static uint32_t find_by_fingerprint(struct stacks *stacks, const struct event *event)
{
	struct fingerprint fingerprint = event->raw_stack.fingerprint;
	struct stack_key now = {0};

	advance(stacks, event, event->raw_stack.kernel_frames.size, &now);
	size_t index = (fingerprint.low + now.process_generation * 31 + event->schema) % REPEATED_STACKS;
	const struct repeated_stack *before = stacks->repeated ? &stacks->repeated[index] : NULL;

	if (before && fingerprints_are_equal(before->fingerprint, fingerprint) && before->schema == event->schema &&
	    before->process_generation == now.process_generation && before->kernel_generation == now.kernel_generation)
		return before->known;
	uint32_t known = find_by_content(stacks, event);

	stacks->repeated = stacks->repeated ?: memory_allocate(REPEATED_STACKS, sizeof(*stacks->repeated));
	stacks->repeated[index] = (struct repeated_stack){.fingerprint = fingerprint,
							  .process_generation = now.process_generation,
							  .kernel_generation = now.kernel_generation,
							  .schema = event->schema,
							  .known = known};
	return known;
}

uint32_t stacks_resolve(struct stacks *stacks, struct event *event)
{
	if (!may_have_stack(stacks, event)) {
		event->mappings = &stacks->process->mappings;
		return 0;
	}
	/* Inside exec, a stack's meaning also depends on those before it. Another tool's walk is taken as it is. */
	bool may_repeat = fingerprint_is_set(event->raw_stack.fingerprint) &&
			  (!stacks->process->is_in_exec ||
			   stacks->sites.naming->trace->schemas.items[event->schema].has_walked_stacks);
	uint32_t known = may_repeat ? find_by_fingerprint(stacks, event) : find_by_content(stacks, event);
	const struct known_stack *stack = &stacks->known.items[known];

	if (stack->python)
		python_stacks_count(&stacks->python, &stacks->sites, stacks->process, stack->python, event->count);
	if (stack->has_doubtful_frames ||
	    (stack->has_unmapped_frames && processes_lack_reports(stacks->processes, event->time_ns)))
		stacks->doubtful_count += event->count;
	if (stack->user_addresses) {
		const uint64_t *user = stack->user_addresses;

		event->kernel_addresses = (struct bytes){(const uint8_t *)(user - stack->kernel_count),
							 stack->kernel_count * sizeof(*user)};
		event->user_addresses = (struct bytes){(const uint8_t *)user, stack->user_count * sizeof(*user)};
		event->mappings = &stacks->process->mappings;
	}
	return stack->id;
}

void stacks_free(struct stacks *stacks)
{
	kernel_free(&stacks->kernel);
	sites_free(&stacks->sites);
	recent_stacks_free(&stacks->recent);
	python_stacks_free(&stacks->python);
	named_frames_free(&stacks->named);
	hotspot_names_free(&stacks->hotspot);
	doubtful_mappings_free(&stacks->doubtful);
	map_free(&stacks->known);
	free(stacks->repeated);
	vector_free(&stacks->key);
}
