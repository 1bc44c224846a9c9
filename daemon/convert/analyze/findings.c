#include "convert/analyze/findings.h"

#include "base/quantity.h"

enum { LISTED_FILES_MAX = 3, NOTABLE_PERCENT = 25, NOTABLE_PERIODS = 100 };

static const struct {
	const char *key, *noun, *what;
} losses[] = {
	{"lost", "record", "lost, and not in this result"},
	{"skipped", "run", "of the tracer skipped by the kernel, each of which may have been a record"},
	{"throttled", "pause", "in sampling, ordered by the kernel; lower --freq"},
	{"unread_strings", "string argument", "unreadable, and shown as null"},
	{"withheld_processes", "program", "not followed, for having privileges that the session's owner lacks"},
	{"late_attachments", "moment", "not captured, after a CPU came online or the unit started"},
	{"lost_process_changes", "change", "to processes lost, so some names may be missing"},
};

/* Some is always left: the end of each thread, and what a hypervisor took. */
static void add_unsampled_time(struct trace *trace)
{
	uint64_t unsampled_ns = json_get_integer(trace->description, "unsampled_ns"), sampled_ns = 0, period_ns = 0;

	vector_for_each(schema, &trace->schemas) {
		sampled_ns += schema->period * schema->record_count;
		period_ns = schema->period ?: period_ns;
	}
	if (unsampled_ns > NOTABLE_PERIODS * period_ns && unsampled_ns > sampled_ns / 100 * NOTABLE_PERCENT)
		vector_push(
			&trace->gaps,
			string_format(
				"%s of CPU time has no samples, as happens with threads that end within one period; "
				"capture with --cgroup or a higher --freq",
				duration_text(unsampled_ns).text));
}

void findings_add_losses(struct trace *trace)
{
	AUTO_VECTOR string_vector others = trace->gaps;

	trace->gaps = (string_vector){0};
	for (size_t index = 0; index < ARRAY_LENGTH(losses); index++) {
		uint64_t count = json_get_integer(trace->description, losses[index].key);

		if (count)
			vector_push(&trace->gaps, string_format("%s %s%s %s", count_text(count).text,
								losses[index].noun, plural(count), losses[index].what));
	}
	add_unsampled_time(trace);
	vector_for_each(gap, &others)
		vector_push(&trace->gaps, *gap);
}

static int compare_modules(const void *left, const void *right)
{
	const struct module *a = left, *b = right;

	return COMPARE(b->frame_count, a->frame_count) ?: COMPARE(a->key.path, b->key.path);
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

/* A recording of a whole machine may name hundreds. The modules come with the busiest first. */
static void tell_of_missing_files(struct trace *trace, const struct module *modules, size_t module_count)
{
	AUTO_VECTOR byte_vector list = {0};
	const char *advice = NULL;
	size_t count = 0;

	for (const struct module *module = modules; module && module < modules + module_count; module++) {
		if (!module->is_missing || !unnamed_count(module))
			continue;
		advice = advice ?: advice_on_missing_file(module);
		text_append_listed(&list, trace_string(trace, module->key.path), count++, LISTED_FILES_MAX);
	}
	if (count)
		trace_warn(
			trace,
			"the functions of %zu file%s have no names, for want of the build that was recorded (%s); %s",
			count, plural(count), text_terminate(&list), advice);
}

static void advise_on_names(struct trace *trace)
{
	const struct module *worst = NULL;
	uint64_t total = 0, unnamed = 0;

	for (size_t id = 1; id < trace->modules.count; id++) {
		const struct module *module = &trace->modules.items[id];

		total += module->frame_count;
		unnamed += unnamed_count(module);
		if (!worst || unnamed_count(module) > unnamed_count(worst))
			worst = module;
	}
	if (!total || unnamed * 100 < total * NOTABLE_PERCENT || worst->key.kind >= MODULE_KERNEL || worst->is_missing)
		return;
	trace_warn(trace, "%d%% of frames have no name, most of them in %s; %s", (int)(unnamed * 100 / total),
		   trace_string(trace, worst->key.path),
		   worst->methods ? "record the .NET runtime's rundown too, as PerfView does"
		   : worst->key.kind == MODULE_GENERATED
			   ? "have the runtime write a perf map or a jitdump, as node --perf-basic-prof does"
		   : worst->key.attachment || worst->key.is_outside
			   ? "install its debug symbols (on Debian, the -dbgsym or -dbg package), or "
			     "give --symbol-dir or --debuginfod"
			   : "its file must outlast the program's start by a moment to be kept");
}

static void advise_on_stacks(struct trace *trace, uint64_t record_count)
{
	uint64_t truncated = json_get_integer(trace->description, "truncated_stacks");
	bool has_whole_copies = !strcmp(json_get_string(trace->description, "stacks", ""), "dwarf");

	if (truncated && truncated * 100 >= record_count * NOTABLE_PERCENT)
		trace_warn(trace, "%s of %s stacks are cut short, and marked [truncated]; %s",
			   count_text(truncated).text, count_text(record_count).text,
			   trace->recording.is_one ? "unwinding needs each binary, and a copy of the whole stack"
			   : has_whole_copies	   ? "capture with a larger --stack-size if they are deep"
						   : "capture with --stacks dwarf");
}

void findings_add_modules(struct trace *trace, uint64_t record_count, bool with_advice)
{
	AUTO_VECTOR VECTOR(struct module) used = {0};
	json_t *list = json_array();

	for (size_t id = 1; id < trace->modules.count; id++)
		if (trace->modules.items[id].frame_count)
			vector_push(&used, trace->modules.items[id]);
	vector_sort(&used, compare_modules);
	vector_for_each(module, &used)
		json_array_append_new(list, json_pack("{s:o, s:s?, s:I, s:I}", "path",
						      json_text(trace_string(trace, module->key.path)), "build_id",
						      module->build_id ? trace_string(trace, module->build_id) : NULL,
						      "frames", (json_int_t)module->frame_count, "named_frames",
						      (json_int_t)module->named_frame_count));
	json_object_set_new(trace->description, "modules", list);
	if (with_advice && !trace->has_no_times) {
		tell_of_missing_files(trace, used.items, used.count);
		advise_on_names(trace);
		advise_on_stacks(trace, record_count);
	}
}
