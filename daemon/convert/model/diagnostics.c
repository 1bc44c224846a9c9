#include "convert/model/diagnostics.h"

#include "base/quantity.h"

enum { NOTABLE_PERCENT = 25, NOTABLE_PERIODS = 100 };

const struct count_name count_kinds[COUNT_KINDS] = {
	[COUNT_LOST] = {"lost", "record", "lost, and not in this result"},
	[COUNT_SKIPPED] = {"skipped", "run",
			   "of the tracer skipped by the kernel, each of which may have been a record"},
	[COUNT_THROTTLED] = {"throttled", "pause", "in sampling, ordered by the kernel; lower --freq"},
	[COUNT_UNREAD_STRINGS] = {"unread_strings", "string argument", "unreadable, and shown as null"},
	[COUNT_WITHHELD_PROCESSES] = {"withheld_processes", "program",
				      "not followed, for having privileges that the session's owner lacks"},
	[COUNT_LATE_ATTACHMENTS] = {"late_attachments", "moment",
				    "not captured, after a CPU came online or the unit started"},
	[COUNT_SHED_STACKS] =
		{"shed_stacks", "stack",
		 "left out and marked [truncated], so that no record was lost; a larger --buffer-size keeps more"},
	[COUNT_LOST_CHANGES] = {"lost_process_changes", "change", "to processes lost, so some names may be missing"},
	[COUNT_FILTERED] = {"filtered"},
	[COUNT_UNSAMPLED_NS] = {"unsampled_ns"},
	[COUNT_CLIPPED_CALLS] = {"clipped_calls"},
	[COUNT_UNPAIRED_CALLS] = {"unpaired_calls"},
	[COUNT_TRUNCATED_STACKS] = {"truncated_stacks"},
	[COUNT_SELECTED] = {"selected"},
};

void diagnostics_count(struct diagnostics *diagnostics, enum count_kind kind, uint64_t count)
{
	diagnostics->counts[kind] += kind == COUNT_SELECTED ? count : MIN(count, INT64_MAX - diagnostics->counts[kind]);
	diagnostics->is_counted[kind] = true;
}

void diagnostics_warn(struct diagnostics *diagnostics, const char *format, ...)
{
	AUTO_FREE char *message = FORMAT_ARGUMENTS(format);

	vector_for_each(earlier, &diagnostics->warnings)
		if (!strcmp(*earlier, message))
			return;
	vector_push(&diagnostics->warnings, TAKE(message));
}

void diagnostics_gap(struct diagnostics *diagnostics, const char *format, ...)
{
	vector_push(&diagnostics->gaps, FORMAT_ARGUMENTS(format));
}

void diagnostics_count_gap(struct diagnostics *diagnostics, const char *verb, uint64_t count, const char *noun,
			   const char *rest, ...)
{
	AUTO_FREE char *ending = FORMAT_ARGUMENTS(rest);

	if (count)
		diagnostics_gap(diagnostics, "%s %s %s%s %s", verb, count_text(count).text, noun, plural(count),
				ending);
}

void diagnostics_note_loss(struct diagnostics *diagnostics, const char *event)
{
	intern(&diagnostics->lossy_events, event, strlen(event));
}

bool diagnostics_has_loss(const struct diagnostics *diagnostics, const char *event)
{
	return intern_find(&diagnostics->lossy_events, event, strlen(event)) != INTERN_MISSING;
}

/* Some is always left: the end of each thread, and what a hypervisor took. */
static void explain_unsampled_time(struct diagnostics *diagnostics, const struct trace *trace)
{
	uint64_t unsampled_ns = diagnostics->counts[COUNT_UNSAMPLED_NS], sampled_ns = 0, period_ns = 0;

	vector_for_each(schema, &trace->schemas) {
		sampled_ns += schema->period * schema->record_count;
		period_ns = schema->period ?: period_ns;
	}
	if (unsampled_ns > NOTABLE_PERIODS * period_ns && unsampled_ns > sampled_ns / 100 * NOTABLE_PERCENT)
		diagnostics_gap(diagnostics,
				"%s of CPU time has no samples, as happens with threads that end within one period; "
				"capture with --cgroup or a higher --freq",
				duration_text(unsampled_ns).text);
}

void diagnostics_explain_losses(struct diagnostics *diagnostics, const struct trace *trace)
{
	AUTO_VECTOR string_vector others = diagnostics->gaps;

	diagnostics->gaps = (string_vector){0};
	for (enum count_kind kind = 0; kind < COUNT_KINDS; kind++) {
		uint64_t count = diagnostics->counts[kind];

		if (count && count_kinds[kind].noun)
			diagnostics_gap(diagnostics, "%s %s%s %s", count_text(count).text, count_kinds[kind].noun,
					plural(count), count_kinds[kind].what);
	}
	explain_unsampled_time(diagnostics, trace);
	vector_for_each(gap, &others)
		vector_push(&diagnostics->gaps, *gap);
}

void diagnostics_free(struct diagnostics *diagnostics)
{
	intern_table_free(&diagnostics->lossy_events);
	string_vector_free(&diagnostics->gaps);
	string_vector_free(&diagnostics->warnings);
}
