/* Warnings about frames without names and stacks that are cut, each with what would help. */
#include "base/quantity.h"
#include "convert/resolve/resolver.h"

enum { LISTED_FILES_MAX = 3, NOTABLE_PERCENT = 25 };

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

static void advise_on_names(const struct pool *pool, struct diagnostics *diagnostics)
{
	const struct module *worst = NULL;
	uint64_t total = 0, unnamed = 0;

	for (size_t id = 1; id < pool->modules.count; id++) {
		const struct module *module = &pool->modules.items[id];

		total += module->frame_count;
		unnamed += unnamed_count(module);
		if (!worst || unnamed_count(module) > unnamed_count(worst))
			worst = module;
	}
	if (!total || unnamed * 100 < total * NOTABLE_PERCENT || worst->key.kind >= MODULE_KERNEL || worst->is_missing)
		return;
	diagnostics_warn(diagnostics, "%d%% of frames have no name, most of them in %s; %s",
			 (int)(unnamed * 100 / total), pool_string(pool, worst->key.path),
			 worst->methods ? "record the .NET runtime's rundown too, as PerfView does"
			 : worst->key.kind == MODULE_GENERATED
				 ? "have the runtime write a perf map or a jitdump, as node --perf-basic-prof does"
			 : worst->key.attachment || worst->key.is_on_host
				 ? "install its debug symbols (on Debian, the -dbgsym or -dbg package), or "
				   "give --symbol-dir or --debuginfod"
				 : "its file must outlast the program's start by a moment to be kept");
}

void resolver_advise(const struct trace *trace, const struct pool *pool, struct diagnostics *diagnostics)
{
	uint64_t truncated = diagnostics->counts[COUNT_TRUNCATED_STACKS],
		 selected = diagnostics->counts[COUNT_SELECTED];

	tell_of_missing_files(pool, diagnostics);
	advise_on_names(pool, diagnostics);
	if (truncated && truncated * 100 >= selected * NOTABLE_PERCENT)
		diagnostics_warn(diagnostics, "%s of %s stacks are cut short, and marked [truncated]%s",
				 count_text(truncated).text, count_text(selected).text,
				 trace->advice.on_cut_stacks ?: "");
}
