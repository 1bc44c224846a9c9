#include "convert/resolve/resolver.h"

#include "base/quantity.h"
#include "convert/resolve/doubtful_mappings.h"
#include "convert/resolve/given_frames.h"
#include "convert/resolve/kernel.h"
#include "convert/resolve/recent_stacks.h"
#include "convert/resolve/variables.h"

enum {
	KNOWN_STACKS_SIZE_MAX = 32 << 20,
	/* Known stacks are also dropped once this much, and one part in so many, will never be found again. */
	STALE_SIZE_MIN = 256 << 10,
	STALE_RATIO = 3,
	/* Beneath the last frame of a chain lie at most these: __libc_start_main and _start. */
	START_FRAMES_MAX = 2,
};

/* Followed by the kernel's addresses, then the process's; or by given frames. It has no padding. */
struct stack_key {
	uint64_t process_generation, kernel_generation;
	uint64_t chain_end; /* where an unwound stack is cut off to be like its kin that the copy did not cover; or 0 */
	uint32_t kernel_count;
	uint8_t ending, is_tracepoint;
	uint16_t has_given_frames; /* then the process's generation is its pid */
};

enum { KEY_WORDS = sizeof(struct stack_key) / sizeof(uint64_t) };

/* The tracer's frames in the kernel, and those beneath a chain's end, are not among its own. */
struct known_stack {
	uint32_t id, kernel_count, user_count;
	bool has_doubtful_frames, has_unmapped_frames;
};

struct resolver {
	struct trace *trace;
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
	struct given_frames given;
	struct doubtful_mappings doubtful;
	uint64_t doubtful_count; /* of records with frames that lost reports have left without a name */
};

static uint32_t name_pointer(void *context, uint64_t address)
{
	struct resolver *resolver = context;

	return resolver->process ? variables_name(&resolver->variables, &resolver->sites, resolver->process, address)
				 : 0;
}

struct resolver *resolver_new(struct trace *trace, struct naming_options options)
{
	struct resolver *resolver = NEW(struct resolver);

	resolver->trace = resolver->processes.trace = resolver->kernel.trace = resolver->sites.trace = trace;
	resolver->sites.options = options;
	trace->name_pointer = name_pointer;
	trace->pointer_context = resolver;
	return resolver;
}

void resolver_apply(struct resolver *resolver, const struct process_change *change)
{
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

void resolver_set_task(struct resolver *resolver, struct event *event)
{
	resolver->process = event->is_resolved ? NULL : processes_identify(&resolver->processes, event);
	if (!resolver->process || !resolver->process->has_unconfirmed_mappings)
		return;
	doubtful_mappings_replace(&resolver->doubtful, &resolver->sites, resolver->process);
	processes_renew_generation(&resolver->processes, resolver->process);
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

static void locate_kernel_frames(struct resolver *resolver, const struct stack_key *key, const uint64_t *addresses,
				 id_vector *out)
{
	for (size_t index = 0; index < key->kernel_count; index++) {
		struct kernel_place place = kernel_find(&resolver->kernel, addresses[index] - (index > 0));

		if (resolver->trace->modules.items[place.module].key.kind == MODULE_WINDOWS_IMAGE)
			vector_push(out, sites_image_location(&resolver->sites, place.module, place.offset));
		else if (out->count || !key->is_tracepoint || !is_tracer_function(place.name))
			vector_push(out,
				    sites_plain_location(&resolver->sites, place.module, place.offset, place.name));
	}
}

static uint32_t locate_user_frame(struct resolver *resolver, uint64_t address)
{
	uint32_t site = sites_find(&resolver->sites, resolver->process, address);

	if (site == SITE_UNMAPPED || doubtful_mappings_cover(&resolver->doubtful, resolver->process, address))
		return trace_add_label(resolver->trace, UNKNOWN_CODE_NAME);
	uint32_t location = sites_location(&resolver->sites, resolver->process, site, address);

	return sites_method_location(&resolver->sites, resolver->process, location, address, resolver->time_ns);
}

/* Whether the last of these frames is one that starts a program or a thread. A chain of frame pointers ends there,
 * since the C library keeps none. */
static bool starts_thread(const struct trace *trace, const uint32_t *locations, size_t count)
{
	const struct location *last = frames_location(&trace->frames, locations[count - 1]);
	const char *name = (const char *)trace_function_name(trace, last->lines[last->line_count - 1].function).data;

	if (last->is_named)
		return STRING_IS_ONE_OF(name, "_start", "_dl_start_user", "__libc_start_main", "__libc_start_call_main",
					"libc_start_main_stage2", "start_thread", "thread_start", "clone", "clone3",
					"__clone", "__clone3", "__start_context", "runtime.goexit",
					"runtime.goexit.abi0", "runtime.mstart.abi0", "runtime.rt0_go.abi0");
	return count > 1 && trace_is_in_c_library(trace, locations[count - 1]) &&
	       !trace_is_in_c_library(trace, locations[count - 2]);
}

/* Says whether the stack is whole. */
static bool locate_user_frames(struct resolver *resolver, const struct stack_key *key, const uint64_t *addresses,
			       size_t count, id_vector *out)
{
	size_t first = out->count;

	for (size_t index = 0; index < count; index++) {
		vector_push(out, locate_user_frame(resolver, addresses[index]));
		if (addresses[index] == key->chain_end && count - index <= START_FRAMES_MAX + 1 &&
		    starts_thread(resolver->trace, out->items + first, index + 1))
			return true;
	}
	if (key->ending != ENDING_OPEN || !count)
		return key->ending == ENDING_WHOLE;
	const struct frame_rule *rule =
		sites_rule(&resolver->sites, sites_find(&resolver->sites, resolver->process, addresses[count - 1]));

	return (rule && rule->is_outermost) || starts_thread(resolver->trace, out->items + first, count);
}

static struct known_stack build_stack(struct resolver *resolver, const struct stack_key *key)
{
	const uint64_t *addresses = resolver->key.items + KEY_WORDS;
	AUTO_VECTOR id_vector locations = {0};
	size_t count = resolver->key.count - KEY_WORDS - key->kernel_count;
	struct known_stack stack = {0};
	bool is_whole = true;

	locate_kernel_frames(resolver, key, addresses, &locations);
	stack.kernel_count = locations.count;
	if (key->has_given_frames)
		given_frames_locate(&resolver->given, &resolver->sites, (int32_t)key->process_generation,
				    (struct bytes){(const uint8_t *)addresses, count * sizeof(uint64_t)}, &locations);
	else
		is_whole = locate_user_frames(resolver, key, addresses + key->kernel_count, count, &locations);
	stack.user_count = locations.count - stack.kernel_count;
	for (size_t index = 0; !key->has_given_frames && index < stack.user_count; index++) {
		uint64_t address = addresses[key->kernel_count + index];

		stack.has_doubtful_frames |= doubtful_mappings_cover(&resolver->doubtful, resolver->process, address);
		stack.has_unmapped_frames |= sites_find(&resolver->sites, resolver->process, address) == SITE_UNMAPPED;
	}
	if (!is_whole)
		vector_push(&locations, trace_add_label(resolver->trace, "[truncated]"));
	while (locations.count)
		stack.id = frames_push(&resolver->trace->frames, stack.id, locations.items[--locations.count]);
	return stack;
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

static struct stack_key list_given_frames(struct resolver *resolver, const struct event *event)
{
	struct bytes frames = event->raw_stack.given_frames;

	memcpy(vector_extend(&resolver->key, frames.size / sizeof(uint64_t)), frames.data, frames.size);
	return (struct stack_key){event->pid == ID_UNKNOWN ? event->tid : event->pid, .has_given_frames = true};
}

static struct stack_key list_addresses(struct resolver *resolver, const struct event *event)
{
	const struct schema *schema = &resolver->trace->schemas.items[event->schema];
	const struct raw_stack *raw = &event->raw_stack;
	struct process *process = resolver->process;
	struct stack_key key = {.kernel_count = raw->kernel_frames.size / sizeof(uint64_t),
				.ending = ENDING_WHOLE,
				.is_tracepoint = schema->is_tracepoint};
	struct cursor chain_end = cursor_at(raw->user_frames, raw->user_frames.size - sizeof(uint64_t));

	resolver->time_ns = event->time_ns;
	if (jit_advance(&process->jit, resolver->trace, process->pid, process->image_ns, event->time_ns) ||
	    event->time_ns >= process->methods_until_ns)
		processes_renew_generation(&resolver->processes, process);
	vector_extend(&resolver->key, key.kernel_count);
	if (key.kernel_count) {
		kernel_advance(&resolver->kernel, event->time_ns);
		key.kernel_generation = resolver->kernel.generation;
		memcpy(resolver->key.items + KEY_WORDS, raw->kernel_frames.data, key.kernel_count * sizeof(uint64_t));
	}
	key.process_generation = process->generation;
	if (schema->has_given_stacks)
		key.ending = unwind(&resolver->sites, process, raw, true, &resolver->key).ending;
	else if (!has_stale_registers(resolver, raw))
		key.ending = recent_stacks_unwind(&resolver->recent, &resolver->sites, process, raw, &resolver->key);
	if (!schema->has_callers)
		key.ending = ENDING_WHOLE;
	if (schema->has_stack_top && raw->user_frames.size > sizeof(uint64_t))
		key.chain_end = (cursor_u64(&chain_end) & resolver->trace->processor->address_mask) - 1;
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

	return raw->given_frames.size || raw->kernel_frames.size || raw->user_frames.size || raw->registers.size ||
	       resolver->trace->schemas.items[event->schema].has_callers;
}

static uint32_t resolve_stack(struct resolver *resolver, struct event *event)
{
	if (!may_have_stack(resolver, event)) {
		event->mappings = &resolver->process->mappings;
		return 0;
	}
	resolver->key.count = 0;
	vector_extend(&resolver->key, KEY_WORDS);
	struct stack_key key = event->raw_stack.given_frames.size ? list_given_frames(resolver, event)
								  : list_addresses(resolver, event);

	memcpy(resolver->key.items, &key, sizeof(key));
	limit_known_stacks(resolver);
	uint32_t known = intern(&resolver->known_keys, resolver->key.items, resolver->key.count * sizeof(uint64_t));

	if (known == resolver->known_stacks.count) {
		vector_push(&resolver->known_stacks, build_stack(resolver, &key));
		resolver->process->known_size += key.has_given_frames ? 0 : resolver->key.count * sizeof(uint64_t);
	}
	struct known_stack stack = resolver->known_stacks.items[known];
	const uint64_t *user = resolver->key.items + KEY_WORDS + key.kernel_count;

	if (stack.has_doubtful_frames ||
	    (stack.has_unmapped_frames && processes_lack_reports(&resolver->processes, event->time_ns)))
		resolver->doubtful_count += event->count;
	if (!key.has_given_frames) {
		event->kernel_addresses = (struct bytes){(const uint8_t *)(user - stack.kernel_count),
							 stack.kernel_count * sizeof(*user)};
		event->user_addresses = (struct bytes){(const uint8_t *)user, stack.user_count * sizeof(*user)};
		event->mappings = &resolver->process->mappings;
	}
	return stack.id;
}

void resolver_set_stack(struct resolver *resolver, struct event *event)
{
	if (!event->is_resolved && !event->stack)
		event->stack = resolve_stack(resolver, event);
	*vector_slot(&resolver->uses, event->stack) += event->count;
}

void resolver_finish(struct resolver *resolver)
{
	struct trace *trace = resolver->trace;
	uint32_t marker = trace_add_label(trace, "[truncated]");
	uint64_t *uses = resolver->uses.items, truncated = 0;

	for (size_t id = resolver->uses.count; id-- > 1;) {
		const struct stack *stack = frames_stack(&trace->frames, id);
		const struct location *location = frames_location(&trace->frames, stack->location);
		struct module *module = &trace->modules.items[location->module];

		uses[stack->parent] += uses[id];
		module->frame_count += uses[id];
		module->named_frame_count += location->is_named ? uses[id] : 0;
		truncated += stack->location == marker ? uses[id] : 0;
	}
	json_set_integer(trace->description, "truncated_stacks", (int64_t)truncated);
	if (resolver->doubtful_count)
		vector_push(&trace->gaps,
			    string_format("%s stack%s with frames shown as " UNKNOWN_CODE_NAME
					  ", since reports of mappings were lost and other code may have been there",
					  count_text(resolver->doubtful_count).text, plural(resolver->doubtful_count)));
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	processes_free(&resolver->processes);
	kernel_free(&resolver->kernel);
	sites_free(&resolver->sites);
	recent_stacks_free(&resolver->recent);
	given_frames_free(&resolver->given);
	doubtful_mappings_free(&resolver->doubtful);
	intern_table_free(&resolver->known_keys);
	vector_free(&resolver->known_stacks);
	vector_free(&resolver->key);
	vector_free(&resolver->uses);
	free(resolver);
}
