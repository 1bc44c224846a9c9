#include "convert/import/log/description.h"

#include "convert/source/recording.h"

enum { QUOTED_SIZE_MAX = 60 };

struct file_times {
	struct window window;
	bool has_times, has_undated;
};

static void warn(const struct log_file *file, struct diagnostics *diagnostics)
{
	AUTO_FREE char *name = text_clean(bytes_of_string(file->name ?: "the log"), TEXT_TERMINAL);
	AUTO_FREE char *line = text_clean(
		(struct bytes){file->first_unknown.data, MIN(file->first_unknown.size, QUOTED_SIZE_MAX)}, TEXT_QUOTED);

	diagnostics_count_gap(diagnostics, "skipped", file->counts[LOG_LINE_UNKNOWN], "line",
			      "of %s that tracectl does not understand; the first is line %s: %s%s", name,
			      count_text(file->first_unknown_number).text, line,
			      file->first_unknown.size > QUOTED_SIZE_MAX ? "..." : "");
	if (file->step_back_count)
		diagnostics_warn(diagnostics,
				 "the time in %s steps back in %s place%s, so its entries are shown in another order "
				 "than they were written in",
				 name, count_text(file->step_back_count).text, plural(file->step_back_count));
	if (file->reboot_count)
		diagnostics_warn(diagnostics,
				 "%s has %s boots and no dates, so each is shown straight after the one before", name,
				 count_text(file->reboot_count + 1).text);
}

static json_t *describe_file(const struct log_file *file, const struct file_times *times, int64_t origin_ns)
{
	static const char *const keys[LOG_LINE_KIND_COUNT] = {[LOG_LINE_ENTRY] = "entries",
							      [LOG_LINE_CONTINUATION] = "continuation_lines",
							      [LOG_LINE_DIVIDER] = "divider_lines",
							      [LOG_LINE_BLANK] = "blank_lines",
							      [LOG_LINE_UNKNOWN] = "unknown_lines"};
	json_t *object = json_pack("{s:o?, s:s, s:I}", "name", file->name ? json_text(file->name) : NULL, "format",
				   log_program_names[file->program], "lines", (json_int_t)file->line_count);

	for (enum log_line_kind kind = 0; kind < LOG_LINE_KIND_COUNT; kind++)
		json_set_integer(object, keys[kind], (int64_t)file->counts[kind]);
	json_object_update_new(object,
			       json_pack("{s:n, s:n, s:n, s:n}", "start_ns", "duration_ns", "start_time", "end_time"));
	if (!times->has_times)
		return object;
	json_set_integer(object, "start_ns", times->window.start_ns - origin_ns);
	json_set_integer(object, "duration_ns", times->window.end_ns - times->window.start_ns);
	if (!times->has_undated) {
		json_set_string(object, "start_time", date_text(times->window.start_ns).text);
		json_set_string(object, "end_time", date_text(times->window.end_ns).text);
	}
	return object;
}

void log_describe(const log_files *files, const log_entries *entries, struct source *source)
{
	AUTO_FREE struct file_times *all_times = memory_allocate(files->count, sizeof(*all_times));
	json_t *list = json_array();
	uint64_t unknown_count = 0;

	vector_for_each(entry, entries) {
		struct file_times *times = &all_times[entry->file];

		if (entry->clock == LOG_CLOCK_NONE)
			continue;
		if (!times->has_times || entry->time_ns < times->window.start_ns)
			times->window.start_ns = entry->time_ns;
		if (!times->has_times || entry->time_ns > times->window.end_ns)
			times->window.end_ns = entry->time_ns;
		times->has_times = true;
		times->has_undated |= entry->clock != LOG_CLOCK_DATED;
	}
	vector_for_each(file, files) {
		warn(file, &source->diagnostics);
		unknown_count += file->counts[LOG_LINE_UNKNOWN];
		json_array_append_new(
			list, describe_file(file, &all_times[file - files->items], source->recording.times.start_ns));
	}
	json_object_set_new(source->description, "files", list);
	if (unknown_count)
		recording_count(source, "unknown_records", unknown_count);
}
