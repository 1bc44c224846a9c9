#include "convert/resolve/advice.h"

#include "base/quantity.h"
#include "convert/resolve/runtime/runtimes.h"

#include <fnmatch.h>

enum { LISTED_FILES_MAX = 3, NOTABLE_PERCENT = 25 };

/* It has no padding. */
struct cut_cause {
	enum cut_reason reason;
	uint32_t module;
	const char *remedy; /* a constant, or NULL */
};

struct stack_finding {
	bool is_known, had_copy, is_cut;
	bool lacks_program_names;
	uint32_t cause, runtime, program_runtime; /* indexes of the adviser's counts */
	uint32_t unnamed_generated_count;
};

static const struct runtime *find_runtime(struct adviser *adviser, const struct process *process)
{
	if (adviser->generation != process->generation) {
		adviser->generation = process->generation;
		adviser->runtime = runtime_of(adviser->sites->pool, process);
	}
	return adviser->runtime;
}

static const char *path_of(const struct pool *pool, uint32_t module)
{
	return pool_string(pool, pool->modules.items[module].key.path);
}

static bool is_generated(const struct pool *pool, uint32_t module)
{
	return pool->modules.items[module].key.kind == MODULE_GENERATED;
}

/* Whether the file lies where only the distribution's packages put theirs. */
static bool is_packaged(const char *path)
{
	return !fnmatch("?(/usr)/@(bin|sbin|lib|lib32|lib64|libexec|games)/*", path, FNM_EXTMATCH) &&
	       !strstr(path, "/node_modules/") && !strstr(path, "/site-packages/");
}

static const char *advice_on_frame_pointers(struct adviser *adviser, const struct process *process)
{
	const struct runtime *runtime = find_runtime(adviser, process);
	struct bytes command = pool_bytes(adviser->sites->pool, process->command_line);

	if (!runtime || !runtime->frame_pointer_option)
		return NULL;
	if (memmem(command.data, command.size, runtime->frame_pointer_option, strlen(runtime->frame_pointer_option)))
		return NULL;
	return runtime->for_frame_pointers;
}

static const char *find_remedy(struct adviser *adviser, const struct process *process, const struct event *event,
			       struct cut cut)
{
	const struct trace *trace = adviser->sites->naming->trace;
	const struct pool *pool = adviser->sites->pool;
	const char *path = path_of(pool, cut.module);

	switch (cut.reason) {
	case CUT_SHED:
		return "capture with a larger --buffer-size, or a --filter";
	case CUT_WITHOUT_COPY:
	case CUT_AT_COPY_END:
		if (!trace->advice.on_cut_stack)
			return NULL;
		return trace->advice.on_cut_stack(trace, &trace->schemas.items[event->schema], cut.copied, cut.needed);
	case CUT_IN_GENERATED:
		return advice_on_frame_pointers(adviser, process);
	case CUT_WITHOUT_FILE:
		return pool->modules.items[cut.module].is_missing && *path == '/'
			       ? "give --symbol-dir with the build that was recorded"
			       : NULL;
	case CUT_WITHOUT_RULES:
		/* The C runtime gives every program an .eh_frame. Where none is found, one that the compiler adds would
		 * not be found either. */
		if (is_packaged(path) || *path != '/' ||
		    !elf_file_section(binary_elf(sites_binary(adviser->sites, cut.module)), ".eh_frame"))
			return NULL;
		/* Call-frame information is of no use without a copy of the stack. */
		if (!event->raw_stack.memory.size)
			return "compile that code with -fno-omit-frame-pointer";
		return "compile that code with -fasynchronous-unwind-tables or, if it is assembly, add .cfi directives";
	default:
		return NULL;
	}
}

static uint32_t find_cause(struct adviser *adviser, const struct process *process, const struct event *event)
{
	struct cut cut = cut_stack_explain(adviser->sites, process, &event->raw_stack);
	struct cut_cause cause = {
		.reason = cut.reason, .module = cut.module, .remedy = find_remedy(adviser, process, event, cut)};

	return intern(&adviser->cuts.keys, &cause, sizeof(cause));
}

static struct stack_finding examine(struct adviser *adviser, const struct process *process, const struct event *event)
{
	const struct pool *pool = adviser->sites->pool;
	struct stack_finding finding = {.is_known = true, .had_copy = event->raw_stack.memory.size > 0};
	const struct location *location = NULL;

	for (uint32_t id = event->stack; id; id = frames_stack(&pool->frames, id)->parent) {
		location = frames_location(&pool->frames, frames_stack(&pool->frames, id)->location);
		finding.unnamed_generated_count += !location->is_named && is_generated(pool, location->module);
	}
	finding.is_cut = location && !location->module &&
			 bytes_equal(pool_function_name(pool, location->lines[0].function), "[truncated]");
	if (finding.is_cut)
		finding.cause = find_cause(adviser, process, event);
	/* A runtime that writes names already needs no option for that. */
	bool has_names = process->jit.mapped.count || process->jit.dumped.count;
	const struct runtime *key[] = {has_names ? NULL : find_runtime(adviser, process)};

	if (finding.unnamed_generated_count)
		finding.runtime = intern(&adviser->unnamed_generated.keys, key, sizeof(key));
	finding.lacks_program_names = key[0] && (finding.unnamed_generated_count || key[0]->is_interpreter);
	if (finding.lacks_program_names)
		finding.program_runtime = intern(&adviser->unnamed_programs.keys, key, sizeof(key));
	return finding;
}

void adviser_add(struct adviser *adviser, const struct process *process, const struct event *event)
{
	if (!process || !event->stack)
		return;
	struct stack_finding *finding = vector_slot(&adviser->stacks, event->stack);

	if (!finding->is_known || (finding->is_cut && finding->had_copy != (event->raw_stack.memory.size > 0)))
		*finding = examine(adviser, process, event);
	if (finding->is_cut)
		*vector_slot(&adviser->cuts, finding->cause) += event->count;
	if (finding->lacks_program_names)
		*vector_slot(&adviser->unnamed_programs, finding->program_runtime) += event->count;
	if (finding->unnamed_generated_count)
		*vector_slot(&adviser->unnamed_generated, finding->runtime) +=
			event->count * finding->unnamed_generated_count;
}

/* There must be at least one count. */
static size_t index_of_largest(const uint64_t *counts, size_t count)
{
	size_t largest = 0;

	for (size_t index = 1; index < count; index++)
		if (counts[index] > counts[largest])
			largest = index;
	return largest;
}

static uint64_t unnamed_count(const struct module *module)
{
	return module->frame_count - module->named_frame_count;
}

static const char *advice_on_missing_file(const struct module *module)
{
	if (module->key.kind != MODULE_WINDOWS_IMAGE)
		return "give --symbol-dir, or unpack what 'perf archive' makes into ~/.debug";
	return module->build_id ? "give --symbol-dir with their PDB files as NAME.pdb/BUILD-ID/NAME.pdb; 'info --json' "
				  "has the ids"
				: "the trace does not say which PDB files are theirs; merge it with 'xperf -merge' "
				  "where it was made, or give --symbol-dir with NAME.pdb";
}

/* A recording of a whole machine may name hundreds. */
static void tell_of_missing_files(const struct pool *pool, struct diagnostics *diagnostics)
{
	AUTO_VECTOR module_vector modules = {0};
	AUTO_VECTOR byte_vector list = {0};
	const char *advice = NULL;
	size_t count = 0;

	pool_list_used_modules(pool, &modules);
	vector_for_each(module, &modules) {
		if (!module->is_missing || !unnamed_count(module))
			continue;
		advice = advice ?: advice_on_missing_file(module);
		text_append_listed(&list, pool_string(pool, module->key.path), count++, LISTED_FILES_MAX);
	}
	if (count)
		diagnostics_warn(
			diagnostics,
			"the functions of %zu file%s have no names, for want of the build that was recorded (%s); %s",
			count, plural(count), text_terminate(&list), advice);
}

static const char *advice_on_binary(struct sites *sites, uint32_t id)
{
	struct binary *binary = sites_binary(sites, id);
	const char *path = path_of(sites->pool, id);

	/* Another warning says why the file is not there. */
	if (!binary || *path != '/')
		return NULL;
	if (elf_file_section(binary_elf(binary), ".symtab"))
		return NULL;
	if (is_packaged(path) && binary_build_id(binary))
		return "install its debug symbols (on Debian, the -dbgsym or -dbg package), or give --symbol-dir or "
		       "--debuginfod";
	if (binary_build_id(binary) || elf_file_section(binary_elf(binary), ".gnu_debuglink"))
		return "it is stripped: give --symbol-dir with its debug file, or with the same build before stripping";
	return "it is stripped, and has no build id to find a debug file by: run a build that keeps its symbols";
}

static const char *advice_on_generated_code(const struct adviser *adviser)
{
	if (!adviser->unnamed_generated.count)
		return NULL;
	const struct runtime *const *runtime =
		intern_key(&adviser->unnamed_generated.keys,
			   index_of_largest(adviser->unnamed_generated.items, adviser->unnamed_generated.count));

	return *runtime ? (*runtime)->for_names : "it is generated code, which no perf map or jitdump names";
}

static const char *advice_on_names(const struct adviser *adviser, uint32_t id)
{
	const struct module *module = &adviser->sites->pool->modules.items[id];

	if (module->methods)
		return "record the .NET runtime's rundown too, as PerfView does";
	if (module->key.kind == MODULE_GENERATED)
		return advice_on_generated_code(adviser);
	return advice_on_binary(adviser->sites, id);
}

/* Gives the advice that it has given, or NULL. */
static const char *warn_of_names(const struct adviser *adviser, struct diagnostics *diagnostics)
{
	const struct pool *pool = adviser->sites->pool;
	const struct module *modules = pool->modules.items;
	uint64_t total = 0, unnamed = 0;
	uint32_t worst = 0;

	for (size_t id = 1; id < pool->modules.count; id++) {
		total += modules[id].frame_count;
		unnamed += unnamed_count(&modules[id]);
		if (!worst || unnamed_count(&modules[id]) > unnamed_count(&modules[worst]))
			worst = id;
	}
	if (!total || unnamed * 100 < total * NOTABLE_PERCENT || modules[worst].key.kind >= MODULE_KERNEL ||
	    modules[worst].is_missing)
		return NULL;
	const char *advice = advice_on_names(adviser, worst);

	diagnostics_warn(diagnostics, "%d%% of frames have no name, most of them in %s%s%s",
			 (int)(unnamed * 100 / total), path_of(pool, worst), advice ? "; " : "", advice ?: "");
	return advice;
}

/* A runtime's own frames may be most of a stack, and have names, while the few that matter have none. */
static void warn_of_programs(const struct adviser *adviser, struct diagnostics *diagnostics, const char *given_advice)
{
	uint64_t selected = diagnostics->counts[COUNT_SELECTED];

	for (uint32_t id = 0; id < adviser->unnamed_programs.count; id++) {
		const struct runtime *runtime =
			*(const struct runtime *const *)intern_key(&adviser->unnamed_programs.keys, id);
		uint64_t count = adviser->unnamed_programs.items[id];

		if (runtime->for_names != given_advice && count * 100 >= selected * NOTABLE_PERCENT)
			diagnostics_warn(diagnostics, "%s of %s stacks lack the names of functions that run in %s; %s",
					 count_text(count).text, count_text(selected).text, runtime->name,
					 runtime->for_names);
	}
}

static void describe_cause(const struct pool *pool, const struct cut_cause *cause, byte_vector *out)
{
	static const char *const reasons[] = {
		[CUT_SHED] = "a buffer was too full for them",
		[CUT_WITHOUT_COPY] = "they have only a chain of frame pointers, and no copy of the stack",
		[CUT_AT_COPY_END] = "they are deeper than the copy of the stack",
		[CUT_IN_32_BITS] = "32-bit programs are not unwound",
		[CUT_IN_DOUBT] = "they end in code whose mapping is in doubt",
		[CUT_IN_JAVA] = "they end in Java code that was gone before it could be read, or in a virtual thread",
		[CUT_IN_GENERATED] = "no frame pointer leads out of generated code",
		[CUT_WITHOUT_FILE] = "unwinding needs the file ",
		[CUT_WITHOUT_RULES] = "they end in code without call-frame information, in ",
	};
	bool names_file = cause->reason == CUT_WITHOUT_FILE || cause->reason == CUT_WITHOUT_RULES;

	text_append_format(out, " because %s%s", reasons[cause->reason],
			   names_file ? path_of(pool, cause->module) : "");
	if (cause->remedy)
		text_append_format(out, "; %s", cause->remedy);
}

/* Only the most frequent cause is told. */
static void explain_cuts(const struct adviser *adviser, uint64_t truncated, byte_vector *out)
{
	if (!adviser->cuts.count)
		return;
	size_t index = index_of_largest(adviser->cuts.items, adviser->cuts.count);
	const struct cut_cause *cause = intern_key(&adviser->cuts.keys, index);

	if (cause->reason == CUT_UNEXPLAINED)
		return;
	if (adviser->cuts.items[index] < truncated)
		text_append_format(out, ", %s of them", count_text(adviser->cuts.items[index]).text);
	describe_cause(adviser->sites->pool, cause, out);
}

static void warn_of_cuts(const struct adviser *adviser, struct diagnostics *diagnostics)
{
	uint64_t truncated = diagnostics->counts[COUNT_TRUNCATED_STACKS],
		 selected = diagnostics->counts[COUNT_SELECTED];
	AUTO_VECTOR byte_vector explanation = {0};

	if (!truncated || truncated * 100 < selected * NOTABLE_PERCENT)
		return;
	explain_cuts(adviser, truncated, &explanation);
	diagnostics_warn(diagnostics, "%s of %s stacks are cut short, and marked [truncated]%s",
			 count_text(truncated).text, count_text(selected).text, text_terminate(&explanation));
}

void adviser_warn(struct adviser *adviser)
{
	struct diagnostics *diagnostics = adviser->sites->naming->diagnostics;

	tell_of_missing_files(adviser->sites->pool, diagnostics);
	warn_of_programs(adviser, diagnostics, warn_of_names(adviser, diagnostics));
	warn_of_cuts(adviser, diagnostics);
}

void adviser_free(struct adviser *adviser)
{
	vector_free(&adviser->stacks);
	map_free(&adviser->cuts);
	map_free(&adviser->unnamed_generated);
	map_free(&adviser->unnamed_programs);
}
