#include "convert/resolve/resolver.h"

#include "base/quantity.h"
#include "convert/resolve/advice.h"
#include "convert/resolve/mapped_code.h"
#include "convert/resolve/stacks.h"
#include "convert/resolve/variables.h"

enum { RECENT_TASKS = 1024 };

/* What the last event of a thread was found to belong to. That holds until any process changes. */
struct recent_task {
	uint64_t change_count;
	int32_t pid, tid;
	uint32_t process; /* an index */
	uint32_t task;
	struct bytes comm; /* the event's; its text is the pool's */
};

struct resolver {
	struct stage stage;
	struct naming naming;
	regex_t source_prefix;
	bool gives_advice;
	struct processes processes;
	struct stacks stacks;
	struct adviser adviser;
	struct variables variables;
	struct variable_namer namer;
	VECTOR(uint64_t) uses;			       /* for each stack */
	uint64_t change_count;			       /* from 1 */
	struct recent_task recent_tasks[RECENT_TASKS]; /* by tid */
};

static uint32_t name_pointer(void *context, uint64_t address)
{
	struct resolver *resolver = context;
	struct stacks *stacks = &resolver->stacks;

	return stacks->process ? variables_name(&resolver->variables, &stacks->sites, stacks->process, address) : 0;
}

static void apply_change(void *self, const struct process_change *change)
{
	struct resolver *resolver = self;

	resolver->change_count++;
	if (change->kind == PROCESS_RUN) {
		resolver->naming.run = change->run;
		kernel_forget(&resolver->stacks.kernel);
		processes_forget(&resolver->processes);
		resolver->stacks.process = NULL;
	} else if (change->kind == PROCESS_KERNEL_CODE || change->kind == PROCESS_KERNEL_MAP) {
		kernel_add_code(&resolver->stacks.kernel, change);
	} else if (change->kind == PROCESS_MAP) {
		mapped_code_apply(&resolver->processes, &resolver->stacks.sites, &resolver->stacks.doubtful, *change);
	} else {
		processes_apply(&resolver->processes, change);
	}
}

static struct process *identify(struct resolver *resolver, struct event *event)
{
	struct recent_task *recent = &resolver->recent_tasks[(uint32_t)event->tid % RECENT_TASKS];
	const struct pool *pool = resolver->naming.pool;

	if (recent->change_count == resolver->change_count && recent->tid == event->tid && recent->pid == event->pid &&
	    bytes_are_equal(recent->comm, event->comm)) {
		event->task = recent->task;
		return &resolver->processes.processes.items[recent->process];
	}
	struct process *process = processes_identify(&resolver->processes, event);

	*recent = (struct recent_task){
		.change_count = resolver->change_count,
		.pid = event->pid,
		.tid = event->tid,
		.process = process - resolver->processes.processes.items,
		.task = event->task,
		.comm = pool_bytes(pool, event->comm.size ? pool_task(pool, event->task)->thread_name : 0)};
	return process;
}

static struct error *set_task(void *self, struct event *event)
{
	struct resolver *resolver = self;
	struct process *process = event->is_resolved ? NULL : identify(resolver, event);

	event->variables = &resolver->namer;
	resolver->stacks.process = process;
	if (process && process->has_unconfirmed_mappings) {
		doubtful_mappings_replace(&resolver->stacks.doubtful, &resolver->stacks.sites, process);
		processes_renew_generation(&resolver->processes, process);
	}
	return stage_pass(self, event);
}

uint32_t resolver_stack_of(struct resolver *resolver, struct event *event)
{
	return event->is_resolved || event->stack ? event->stack : stacks_resolve(&resolver->stacks, event);
}

struct stack_stage {
	struct stage stage;
	struct resolver *resolver;
};

static struct error *set_stack(void *self, struct event *event)
{
	struct resolver *resolver = ((struct stack_stage *)self)->resolver;

	event->stack = resolver_stack_of(resolver, event);
	*vector_slot(&resolver->uses, event->stack) += event->count;
	if (resolver->gives_advice)
		adviser_add(&resolver->adviser, resolver->stacks.process, event);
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
	if (resolver->stacks.doubtful_count)
		diagnostics_gap(naming->diagnostics,
				"%s stack%s with frames shown as " UNKNOWN_CODE_NAME
				", since reports of mappings were lost and other code may have been there",
				count_text(resolver->stacks.doubtful_count).text,
				plural(resolver->stacks.doubtful_count));
	if (resolver->gives_advice) {
		python_stacks_warn(&resolver->stacks.python, naming);
		adviser_warn(&resolver->adviser);
	}
	return NULL;
}

static void free_resolver(void *self)
{
	struct resolver *resolver = self;

	if (resolver->stacks.sites.source_prefix)
		regfree(&resolver->source_prefix);
	processes_free(&resolver->processes);
	stacks_free(&resolver->stacks);
	adviser_free(&resolver->adviser);
	vector_free(&resolver->uses);
}

struct error *resolver_append(struct stage **chain, const struct trace *trace, const struct view *view,
			      const struct host *host, struct pool *pool, struct diagnostics *diagnostics,
			      struct resolver **out)
{
	static const struct stage_methods methods = {.add = set_task, .change = apply_change, .free = free_resolver};
	struct resolver *resolver = *out = stages_append(chain, &methods, sizeof(*resolver));
	bool is_from_this_host = !strcmp(pool_string(pool, trace->host_name), host->host_name);

	resolver->change_count = 1;
	resolver->naming = (struct naming){.trace = trace, .pool = pool, .diagnostics = diagnostics};
	resolver->naming.run.clock_origin_ns = trace->clock_origin_ns;
	resolver->naming.finder = (struct file_finder){
		.attachments = trace->attachments,
		.host = host,
		.is_from_this_host = is_from_this_host,
		.is_from_this_kernel =
			is_from_this_host && !strcmp(pool_string(pool, trace->kernel.release), host->kernel_release),
		.seeks_names = !view->no_symbols,
		.processor = trace->processor,
		.diagnostics = diagnostics,
		.found = &pool->found_files,
	};
	resolver->processes.naming = resolver->stacks.kernel.naming = resolver->stacks.sites.naming = &resolver->naming;
	resolver->stacks.processes = &resolver->processes;
	resolver->stacks.sites.pool = pool;
	resolver->adviser.sites = &resolver->stacks.sites;
	resolver->namer = (struct variable_namer){name_pointer, resolver};
	resolver->stacks.sites.without_inlines = view->no_inline;
	resolver->stacks.python.shows_interpreter = view->interpreter_frames;
	pool->kernel = trace->kernel;
	if (!view->strip_source_prefix)
		return NULL;
	if (regcomp(&resolver->source_prefix, view->strip_source_prefix, REG_EXTENDED))
		return error_usage("'%s' is not a regular expression", view->strip_source_prefix);
	resolver->stacks.sites.source_prefix = &resolver->source_prefix;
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
