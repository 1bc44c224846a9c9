#include "convert/resolve/resolver.h"

#include "base/quantity.h"
#include "convert/resolve/doubtful_mappings.h"
#include "convert/resolve/kernel.h"
#include "convert/resolve/runtime/named_frames.h"
#include "convert/resolve/unwind/recent_stacks.h"
#include "convert/resolve/variables.h"

enum {
	KNOWN_STACKS_SIZE_MAX = 32 << 20,
	/* Known stacks are also dropped once this much, and one part in so many, will never be found again. */
	STALE_SIZE_MIN = 256 << 10,
	STALE_RATIO = 3,
	/* Beneath the last frame of a chain lie at most these: __libc_start_main and _start. */
	START_FRAMES_MAX = 2,
};

/* Followed by the kernel's addresses, then the process's; or by a list of frames. It has no padding. */
struct stack_key {
	uint64_t process_generation, kernel_generation;
	uint64_t chain_end; /* where an unwound stack is cut off to be like its kin that the copy did not cover; or 0 */
	union {
		uint32_t kernel_count;
		int32_t pid; /* with frames */
	};
	uint8_t ending, is_tracepoint;
	uint16_t has_frames;
};

enum { KEY_WORDS = sizeof(struct stack_key) / sizeof(uint64_t) };

/* The tracer's frames in the kernel, and those beneath a chain's end, are not among its own. */
struct known_stack {
	uint32_t id, kernel_count, user_count;
	bool has_doubtful_frames, has_unmapped_frames;
};

struct resolver {
	struct stage stage;
	struct naming naming;
	struct pool *pool;
	regex_t source_prefix;
	struct variable_namer namer;
	bool gives_advice;
	struct processes processes;
	struct kernel kernel;
	struct process *process;
	int64_t time_ns;
	address_vector key;
	struct intern_table known_keys;
	VECTOR(struct known_stack) known_stacks;
	VECTOR(uint64_t) uses; /* for each stack */
	struct sites sites;
	struct recent_stacks recent;
	struct variables variables;
	struct named_frames named;
	struct doubtful_mappings doubtful;
	uint64_t doubtful_count; /* of records with frames that lost reports have left without a name */
};

static uint32_t name_pointer(void *context, uint64_t address)
{
	struct resolver *resolver = context;

	return resolver->process ? variables_name(&resolver->variables, &resolver->sites, resolver->process, address)
				 : 0;
}

static void apply_change(void *self, const struct process_change *change)
{
	struct resolver *resolver = self;

	if (change->kind == PROCESS_RESTART) {
		kernel_forget(&resolver->kernel);
		processes_forget(&resolver->processes);
		resolver->process = NULL;
	} else if (change->kind == PROCESS_KERNEL_CODE || change->kind == PROCESS_KERNEL_MAP) {
		kernel_add_code(&resolver->kernel, change);
	} else {
		processes_apply(&resolver->processes, change);
	}
}

static struct error *set_task(void *self, struct event *event)
{
	struct resolver *resolver = self;

	event->variables = &resolver->namer;
	resolver->process = event->is_resolved ? NULL : processes_identify(&resolver->processes, event);
	if (resolver->process && resolver->process->has_unconfirmed_mappings) {
		doubtful_mappings_replace(&resolver->doubtful, &resolver->sites, resolver->process);
		processes_renew_generation(&resolver->processes, resolver->process);
	}
	return stage_pass(self, event);
}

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

static void locate_kernel_frames(struct resolver *resolver, const struct frame *frames, size_t count,
				 struct locating *out)
{
	for (size_t index = 0; index < count; index++) {
		struct kernel_place place = kernel_find(&resolver->kernel, frames[index].address - (index > 0));

		if (resolver->pool->modules.items[place.module].key.kind == MODULE_WINDOWS_IMAGE)
			vector_push(&out->locations, sites_file_location(&resolver->sites, place.module, place.offset));
		else if (out->locations.count || !out->key->is_tracepoint || !is_tracer_function(place.name))
			vector_push(&out->locations,
				    sites_plain_location(&resolver->sites, place.module, place.offset, place.name));
	}
	out->stack.kernel_count = out->locations.count;
}

static uint32_t locate_user_frame(struct resolver *resolver, uint64_t address, struct known_stack *stack)
{
	uint32_t site = sites_find(&resolver->sites, resolver->process, address);
	bool is_doubtful = doubtful_mappings_cover(&resolver->doubtful, resolver->process, address);

	stack->has_doubtful_frames |= is_doubtful;
	stack->has_unmapped_frames |= site == SITE_UNMAPPED;
	if (site == SITE_UNMAPPED || is_doubtful)
		return pool_add_label(resolver->pool, UNKNOWN_CODE_NAME);
	return sites_location(&resolver->sites, resolver->process, site, address, resolver->time_ns);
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

static void locate_user_frames(struct resolver *resolver, const struct frame *frames, size_t count,
			       struct locating *out)
{
	size_t first = out->locations.count;

	for (size_t index = 0; index < count; index++) {
		vector_push(&out->locations, locate_user_frame(resolver, frames[index].address, &out->stack));
		if (frames[index].address == out->key->chain_end && count - index <= START_FRAMES_MAX + 1 &&
		    starts_thread(resolver->pool, out->locations.items + first, index + 1)) {
			out->is_whole = true;
			return;
		}
	}
	if (out->key->ending != ENDING_OPEN)
		return;
	const struct frame_rule *rule = sites_rule(
		&resolver->sites, sites_find(&resolver->sites, resolver->process, frames[count - 1].address));

	out->is_whole =
		(rule && rule->is_outermost) || starts_thread(resolver->pool, out->locations.items + first, count);
}

static void locate_named_frames(struct resolver *resolver, const struct frame *frames, size_t count,
				struct locating *out)
{
	named_frames_locate(&resolver->named, &resolver->sites, out->key->pid, frames, count, &out->locations);
}

/* Each takes a run of frames of its kind. */
static void (*const locators[])(struct resolver *resolver, const struct frame *frames, size_t count,
				struct locating *out) = {
	[FRAME_NAMED] = locate_named_frames, [FRAME_KERNEL] = locate_kernel_frames, [FRAME_USER] = locate_user_frames};

static struct known_stack build_stack(struct resolver *resolver, const struct stack_key *key)
{
	const uint64_t *words = resolver->key.items + KEY_WORDS;
	size_t word_count = resolver->key.count - KEY_WORDS;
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
		locators[frames.items[first].kind](resolver, frames.items + first, end - first, &out);
	}
	out.stack.user_count = out.locations.count - out.stack.kernel_count;
	if (!out.is_whole)
		vector_push(&out.locations, pool_add_label(resolver->pool, "[truncated]"));
	while (out.locations.count)
		out.stack.id =
			frames_push(&resolver->pool->frames, out.stack.id, out.locations.items[--out.locations.count]);
	vector_free(&out.locations);
	return out.stack;
}

/* Inside exec, the stack of the program before is gone with its mappings. */
static bool has_stale_registers(struct resolver *resolver, const struct raw_stack *raw)
{
	struct process *process = resolver->process;
	struct cursor frames = cursor_over(raw->user_frames);

	process->is_in_exec = process->is_in_exec && raw->kernel_frames.size &&
			      sites_find(&resolver->sites, process, cursor_u64(&frames)) == SITE_UNMAPPED;
	return process->is_in_exec;
}

/* Brings what addresses mean up to the event's time, and notes that in the key. */
static void advance(struct resolver *resolver, const struct event *event, bool has_kernel_frames, struct stack_key *key)
{
	struct process *process = resolver->process;

	resolver->time_ns = event->time_ns;
	if (jit_advance(&process->jit, &resolver->naming, process->pid, process->image_ns, event->time_ns) ||
	    event->time_ns >= process->methods_until_ns)
		processes_renew_generation(&resolver->processes, process);
	key->process_generation = process->generation;
	if (has_kernel_frames) {
		kernel_advance(&resolver->kernel, event->time_ns);
		key->kernel_generation = resolver->kernel.generation;
	}
}

static struct stack_key list_frames(struct resolver *resolver, const struct event *event)
{
	struct bytes frames = event->raw_stack.frames;
	struct stack_key key = {.pid = event->pid == ID_UNKNOWN ? event->tid : event->pid, .has_frames = true};
	struct frame frame;
	unsigned kinds = 0;

	for (struct cursor in = cursor_over(frames); cursor_read(&in, &frame, sizeof(frame));)
		kinds |= 1U << frame.kind;
	if (kinds != 1U << FRAME_NAMED)
		advance(resolver, event, kinds >> FRAME_KERNEL & 1, &key);
	memcpy(vector_extend(&resolver->key, frames.size / sizeof(uint64_t)), frames.data, frames.size);
	return key;
}

static struct stack_key list_addresses(struct resolver *resolver, const struct event *event)
{
	const struct schema *schema = &resolver->naming.trace->schemas.items[event->schema];
	const struct raw_stack *raw = &event->raw_stack;
	struct process *process = resolver->process;
	struct stack_key key = {.kernel_count = raw->kernel_frames.size / sizeof(uint64_t),
				.ending = ENDING_WHOLE,
				.is_tracepoint = schema->is_tracepoint};
	struct cursor chain_end = cursor_at(raw->user_frames, raw->user_frames.size - sizeof(uint64_t));

	advance(resolver, event, key.kernel_count, &key);
	vector_extend(&resolver->key, key.kernel_count);
	if (key.kernel_count)
		memcpy(resolver->key.items + KEY_WORDS, raw->kernel_frames.data, key.kernel_count * sizeof(uint64_t));
	if (schema->has_walked_stacks)
		key.ending = unwind(&resolver->sites, process, raw, true, &resolver->key).ending;
	else if (!has_stale_registers(resolver, raw))
		key.ending = recent_stacks_unwind(&resolver->recent, &resolver->sites, process, raw, &resolver->key);
	if (!schema->has_callers)
		key.ending = ENDING_WHOLE;
	if (schema->has_stack_top && raw->user_frames.size > sizeof(uint64_t))
		key.chain_end = (cursor_u64(&chain_end) & resolver->naming.trace->processor->address_mask) - 1;
	return key;
}

static void limit_known_stacks(struct resolver *resolver)
{
	size_t size = resolver->known_keys.stored_size, stale_size = resolver->processes.stale_size;

	if (size <= KNOWN_STACKS_SIZE_MAX && (stale_size < STALE_SIZE_MIN || stale_size < size / STALE_RATIO))
		return;
	intern_table_free(&resolver->known_keys);
	resolver->known_stacks.count = resolver->processes.stale_size = 0;
	vector_for_each(process, &resolver->processes.processes)
		process->known_size = 0;
}

static bool may_have_stack(const struct resolver *resolver, const struct event *event)
{
	const struct raw_stack *raw = &event->raw_stack;

	return raw->frames.size || raw->kernel_frames.size || raw->user_frames.size || raw->registers.size ||
	       resolver->naming.trace->schemas.items[event->schema].has_callers;
}

static uint32_t resolve_stack(struct resolver *resolver, struct event *event)
{
	if (!may_have_stack(resolver, event)) {
		event->mappings = &resolver->process->mappings;
		return 0;
	}
	resolver->key.count = 0;
	vector_extend(&resolver->key, KEY_WORDS);
	struct stack_key key =
		event->raw_stack.frames.size ? list_frames(resolver, event) : list_addresses(resolver, event);

	memcpy(resolver->key.items, &key, sizeof(key));
	limit_known_stacks(resolver);
	uint32_t known = intern(&resolver->known_keys, resolver->key.items, resolver->key.count * sizeof(uint64_t));

	if (known == resolver->known_stacks.count) {
		vector_push(&resolver->known_stacks, build_stack(resolver, &key));
		resolver->process->known_size += key.has_frames ? 0 : resolver->key.count * sizeof(uint64_t);
	}
	struct known_stack stack = resolver->known_stacks.items[known];

	if (stack.has_doubtful_frames ||
	    (stack.has_unmapped_frames && processes_lack_reports(&resolver->processes, event->time_ns)))
		resolver->doubtful_count += event->count;
	if (!key.has_frames) {
		const uint64_t *user = resolver->key.items + KEY_WORDS + key.kernel_count;

		event->kernel_addresses = (struct bytes){(const uint8_t *)(user - stack.kernel_count),
							 stack.kernel_count * sizeof(*user)};
		event->user_addresses = (struct bytes){(const uint8_t *)user, stack.user_count * sizeof(*user)};
		event->mappings = &resolver->process->mappings;
	}
	return stack.id;
}

struct stack_stage {
	struct stage stage;
	struct resolver *resolver;
};

static struct error *set_stack(void *self, struct event *event)
{
	struct resolver *resolver = ((struct stack_stage *)self)->resolver;

	if (!event->is_resolved && !event->stack)
		event->stack = resolve_stack(resolver, event);
	*vector_slot(&resolver->uses, event->stack) += event->count;
	return stage_pass(self, event);
}

static struct error *count_frames(void *self)
{
	struct resolver *resolver = ((struct stack_stage *)self)->resolver;
	const struct naming *naming = &resolver->naming;
	uint32_t marker = pool_add_label(naming->pool, "[truncated]");
	uint64_t *uses = resolver->uses.items, truncated = 0;

	for (size_t id = resolver->uses.count; id-- > 1;) {
		const struct stack *stack = frames_stack(&naming->pool->frames, id);
		const struct location *location = frames_location(&naming->pool->frames, stack->location);
		struct module *module = &naming->pool->modules.items[location->module];

		uses[stack->parent] += uses[id];
		module->frame_count += uses[id];
		module->named_frame_count += location->is_named ? uses[id] : 0;
		truncated += stack->location == marker ? uses[id] : 0;
	}
	diagnostics_count(naming->diagnostics, COUNT_TRUNCATED_STACKS, truncated);
	if (resolver->doubtful_count)
		diagnostics_gap(naming->diagnostics,
				"%s stack%s with frames shown as " UNKNOWN_CODE_NAME
				", since reports of mappings were lost and other code may have been there",
				count_text(resolver->doubtful_count).text, plural(resolver->doubtful_count));
	if (resolver->gives_advice)
		resolver_advise(naming->trace, naming->pool, naming->diagnostics);
	return NULL;
}

static void free_resolver(void *self)
{
	struct resolver *resolver = self;

	if (resolver->sites.source_prefix)
		regfree(&resolver->source_prefix);
	processes_free(&resolver->processes);
	kernel_free(&resolver->kernel);
	sites_free(&resolver->sites);
	recent_stacks_free(&resolver->recent);
	named_frames_free(&resolver->named);
	doubtful_mappings_free(&resolver->doubtful);
	intern_table_free(&resolver->known_keys);
	vector_free(&resolver->known_stacks);
	vector_free(&resolver->key);
	vector_free(&resolver->uses);
}

struct error *resolver_append(struct stage **chain, const struct trace *trace, const struct view *view,
			      const struct host *host, struct pool *pool, struct diagnostics *diagnostics,
			      struct resolver **out)
{
	static const struct stage_methods methods = {.add = set_task, .change = apply_change, .free = free_resolver};
	struct resolver *resolver = *out = stages_append(chain, &methods, sizeof(*resolver));
	bool is_from_this_host = !strcmp(pool_string(pool, trace->host_name), host->host_name);

	resolver->naming = (struct naming){
		trace,
		pool,
		diagnostics,
		{
			.attachments = trace->attachments,
			.host = host,
			.is_from_this_host = is_from_this_host,
			.is_from_this_kernel = is_from_this_host &&
					       !strcmp(pool_string(pool, trace->kernel.release), host->kernel_release),
			.seeks_names = !view->no_symbols,
			.processor = trace->processor,
			.diagnostics = diagnostics,
			.found = &pool->found_files,
		}};
	resolver->processes.naming = resolver->kernel.naming = resolver->sites.naming = &resolver->naming;
	resolver->pool = resolver->sites.pool = pool;
	resolver->namer = (struct variable_namer){name_pointer, resolver};
	resolver->sites.without_inlines = view->no_inline;
	pool->kernel = trace->kernel;
	if (!view->strip_source_prefix)
		return NULL;
	if (regcomp(&resolver->source_prefix, view->strip_source_prefix, REG_EXTENDED))
		return error_usage("'%s' is not a regular expression", view->strip_source_prefix);
	resolver->sites.source_prefix = &resolver->source_prefix;
	return NULL;
}

void resolver_append_stacks(struct stage **chain, struct resolver *resolver, bool gives_advice)
{
	static const struct stage_methods methods = {.add = set_stack, .finish = count_frames};
	struct stack_stage *stage = stages_append(chain, &methods, sizeof(*stage));

	stage->resolver = resolver;
	resolver->gives_advice =
		gives_advice && resolver->naming.finder.seeks_names && !resolver->naming.trace->has_no_times;
}
