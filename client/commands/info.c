#include "base/quantity.h"
#include "client/conversion.h"
#include "client/printing.h"
#include "client/view_options.h"

/* Past this many events, those that never happened are only counted. */
enum { IDLE_EVENTS_MAX = 16 };

static void add_fact(struct table *table, const char *label, const char *value)
{
	if (!value)
		return;
	table_add(table, "%s:", label);
	table_add(table, "%s", value);
}

static void add_count(struct table *table, const char *label, const json_t *source, const char *key)
{
	bool is_lower_bound =
		STRING_IS_ONE_OF(key, "lost", "expired_lost") && json_get_boolean(source, "lost_is_lower_bound");

	table_add(table, "%s:", label);
	table_add(table, "%s%s", is_lower_bound ? "at least " : "", count_text(json_get_integer(source, key)).text);
}

static void add_rolled_off(struct table *table, const json_t *source)
{
	static const char *const counts[][2] = {{"Lost before that", "expired_lost"},
						{"Skipped before that", "expired_skipped"},
						{"Filtered before that", "expired_filtered"}};
	bool has_rolled = json_get_integer(source, "expired");

	for (size_t index = 0; index < ARRAY_LENGTH(counts); index++)
		has_rolled |= json_get_integer(source, counts[index][1]) != 0;
	if (!has_rolled)
		return;
	add_fact(table, "Kept from", local_time_text(json_get_integer(source, "oldest_unix_us") * 1000).text);
	add_count(table, "Rolled off", source, "expired");
	for (size_t index = 0; index < ARRAY_LENGTH(counts); index++)
		if (json_get_integer(source, counts[index][1]))
			add_count(table, counts[index][0], source, counts[index][1]);
}

static void print_facts(const json_t *source)
{
	static const char *const texts[][2] = {
		{"Name", "name"},     {"Format", "format"},	  {"State", "state"},
		{"Target", "scope"},  {"Kernel", "kernel"},	  {"Stacks", "stacks"},
		{"Filter", "filter"}, {"Trigger", "snapshot_on"}, {"Snapshot of", "snapshot_of"},
		{"Member", "member"}, {"Started", "start_time"}};
	static const char *const counts[][2] = {{"Records", "records"},
						{"Lost", "lost"},
						{"Skipped runs", "skipped"},
						{"Filtered out", "filtered"},
						{"Truncated stacks", "truncated_stacks"},
						{"Clipped calls", "clipped_calls"},
						{"Unpaired calls", "unpaired_calls"}};
	static const char *const rare_counts[][2] = {{"Damaged chunks", "damaged_chunks"},
						     {"Skipped records", "unknown_records"},
						     {"Undecoded records", "undecoded_records"},
						     {"Late attachments", "late_attachments"},
						     {"Withheld processes", "withheld_processes"},
						     {"Suppressed triggers", "suppressed_triggers"},
						     {"Shed stacks", "shed_stacks"}};
	struct table table = {"ll"};

	for (size_t index = 0; index < ARRAY_LENGTH(texts); index++)
		add_fact(&table, texts[index][0], json_get_string(source, texts[index][1], NULL));
	add_fact(&table, "Duration", duration_text(json_get_integer(source, "duration_ns")).text);
	add_rolled_off(&table, source);
	add_fact(&table, "Size", size_text(json_get_integer(source, "bytes")).text);
	for (size_t index = 0; index < ARRAY_LENGTH(counts); index++)
		if (json_object_get(source, counts[index][1]))
			add_count(&table, counts[index][0], source, counts[index][1]);
	for (size_t index = 0; index < ARRAY_LENGTH(rare_counts); index++)
		if (json_get_integer(source, rare_counts[index][1]))
			add_count(&table, rare_counts[index][0], source, rare_counts[index][1]);
	table_print(&table);
}

static void print_events(const json_t *source)
{
	json_t *events = json_object_get(source, "events");
	struct table table = {"rrl"};
	size_t idle_count = 0;

	text_split_list("RECORDS, LOST, EVENT", &table.cells);
	json_for_each_member(name, records, events) {
		int64_t lost = json_get_integer(json_object_get(source, "lost_by_event"), name);

		if (!json_integer_value(records) && !lost && json_object_size(events) > IDLE_EVENTS_MAX) {
			idle_count++;
			continue;
		}
		table_add(&table, "%s", count_text(json_integer_value(records)).text);
		table_add(&table, "%s", count_text(lost).text);
		table_add(&table, "%s", name);
	}
	putchar('\n');
	table_print(&table);
	if (idle_count)
		printf("and %zu event%s without records\n", idle_count, plural(idle_count));
}

static void print_files(const json_t *files)
{
	static const char *const counts[] = {"lines", "entries", "unknown_lines"};
	struct table table = {"rrrlrll"};

	if (!json_array_size(files))
		return;
	text_split_list("LINES, ENTRIES, SKIPPED, STARTED, DURATION, FORMAT, FILE", &table.cells);
	json_for_each(file, files) {
		bool has_times = json_is_integer(json_object_get(file, "duration_ns"));

		for (size_t index = 0; index < ARRAY_LENGTH(counts); index++)
			table_add(&table, "%s", count_text(json_get_integer(file, counts[index])).text);
		table_add(&table, "%s", json_get_string(file, "start_time", "-"));
		table_add(&table, "%s", has_times ? duration_text(json_get_integer(file, "duration_ns")).text : "-");
		table_add(&table, "%s", json_get_string(file, "format", ""));
		table_add(&table, "%s", json_get_string(file, "name", ""));
	}
	putchar('\n');
	table_print(&table);
}

static void print_marks(const json_t *marks)
{
	struct table table = {"rl"};

	if (!json_array_size(marks))
		return;
	text_split_list("TIME, MARK", &table.cells);
	json_for_each(mark, marks) {
		table_add(&table, "%s", duration_text(json_get_integer(mark, "time_ns")).text);
		table_add(&table, json_object_get(mark, "name") ? "%s" : "(%s)",
			  json_get_string(mark, "name", json_get_string(mark, "kind", "")));
	}
	putchar('\n');
	table_print(&table);
}

static void print_breaks(const json_t *breaks)
{
	struct table table = {"rr"};

	if (!json_array_size(breaks))
		return;
	text_split_list("BREAK AT, FOR", &table.cells);
	json_for_each(pause, breaks) {
		int64_t start_ns = json_get_integer(pause, "start_ns");

		table_add(&table, "%s", local_time_text(json_get_integer(pause, "start_unix_us") * 1000).text);
		table_add(&table, "%s", duration_text(json_get_integer(pause, "end_ns") - start_ns).text);
	}
	putchar('\n');
	table_print(&table);
}

static void print_modules(const json_t *modules)
{
	struct table table = {"rrll"};

	if (!json_array_size(modules))
		return;
	text_split_list("FRAMES, NAMED, BUILD ID, MODULE", &table.cells);
	json_for_each(module, modules) {
		uint64_t frames = json_get_integer(module, "frames");

		table_add(&table, "%s", count_text(frames).text);
		table_add(&table, "%d%%", (int)(100 * json_get_integer(module, "named_frames") / (frames ?: 1)));
		table_add(&table, "%s", json_get_string(module, "build_id", "-"));
		table_add(&table, "%s", json_get_string(module, "path", ""));
	}
	putchar('\n');
	table_print(&table);
}

static struct error *run(struct invocation *invocation)
{
	AUTO_CONVERSION struct conversion conversion = {0};

	TRY(conversion_prepare(&conversion, invocation));
	TRY(conversion_run_on_source(&conversion, invocation->socket_path, invocation->operands.items[0]));
	json_object_del(conversion.description, "selected");
	if (invocation->wants_json) {
		print_json(conversion.description);
		return NULL;
	}
	print_facts(conversion.description);
	print_events(conversion.description);
	print_files(json_object_get(conversion.description, "files"));
	print_marks(json_object_get(conversion.description, "marks"));
	print_breaks(json_object_get(conversion.description, "breaks"));
	print_modules(json_object_get(conversion.description, "modules"));
	return NULL;
}

const struct command info_command = {
	.name = "info",
	.usage = "SOURCE [OPTION]...",
	.summary = "Describe a session or a file: its events, losses and modules",
	.operands_min = 1,
	.operands_max = 1,
	.tables = {naming_option_specs, file_option_specs},
	.run = run,
};
