#include "convert/import/perf/losses.h"

#include "convert/decode/eventheader/eventheader.h"
#include "convert/import/perf/other_records.h"
#include "convert/source/recording.h"

/* Since 6.1, perf ends with each event's total of what the rings had no room for, which the kernel has mostly told
 * already, though for whichever event came next. */
struct event_losses {
	uint64_t told, total, in_hardware;
};

static struct event_losses *losses_of(struct perf_losses *losses, const struct perf_header *header, uint32_t event)
{
	return vector_slot(&losses->events, header->events.count == 1 ? 0 : MIN(event, header->events.count));
}

void perf_losses_note(struct perf_losses *losses, const struct perf_header *header, struct perf_record record,
		      const struct perf_sample *ending)
{
	uint64_t first = cursor_u64(&record.body);

	losses->has_counts |= record.type == PERF_TOOL_STAT;
	losses->throttled += record.type == PERF_RECORD_THROTTLE;
	losses->unknown_records += !perf_record_is_known(record.type);
	if (record.type == PERF_TOOL_AUXTRACE)
		losses->hardware_trace_size += first;
	if (record.type == PERF_RECORD_LOST)
		losses_of(losses, header, perf_header_find_event(header, first))->told += cursor_u64(&record.body);
	if (record.type != PERF_RECORD_LOST_SAMPLES)
		return;
	struct event_losses *event = losses_of(losses, header, ending->event);

	if (record.misc & PERF_MISC_LOST_BY_FILTER)
		losses->filtered += first;
	else if (ending->has_time)
		event->in_hardware += first;
	else
		event->total += first;
}

bool perf_losses_have_totals(const struct perf_losses *losses)
{
	uint64_t told = 0, total = 0;

	vector_for_each(event, &losses->events) {
		told += event->told;
		total += event->total;
	}
	return total >= told;
}

uint64_t perf_losses_total(const struct perf_losses *losses, uint32_t event)
{
	return event < losses->events.count ? losses->events.items[event].total : 0;
}

void perf_losses_describe(const struct perf_losses *losses, const struct perf_header *header, uint32_t first_schema)
{
	struct source *source = header->source;
	struct diagnostics *diagnostics = &source->diagnostics;
	bool has_totals = perf_losses_have_totals(losses);

	for (size_t index = 0; index < losses->events.count; index++) {
		const struct event_losses *event = &losses->events.items[index];

		recording_count_lost(
			source,
			index < header->events.count ? source_schema(&source->trace, first_schema + index)->name : NULL,
			event->in_hardware + (has_totals ? event->total : event->told));
	}
	diagnostics_count(diagnostics, COUNT_THROTTLED, losses->throttled);
	/* This only keeps the place of the typed count among the keys. */
	json_object_set_new(source->description, count_kinds[COUNT_THROTTLED].key, json_null());
	recording_count(source, "unknown_records", losses->unknown_records);
	recording_count(source, "undecoded_records", losses->undecoded_samples + losses->malformed_eventheaders);
	if (losses->filtered)
		diagnostics_count(diagnostics, COUNT_FILTERED, losses->filtered);
	diagnostics_count_gap(diagnostics, "skipped", losses->unknown_records, "record", "of an unknown type");
	eventheader_add_gap(diagnostics, losses->malformed_eventheaders);
	if (losses->has_counts)
		diagnostics_warn(diagnostics,
				 "it has the counts of 'perf stat record', which are not read; use 'perf stat report'");
	if (losses->hardware_trace_size)
		diagnostics_gap(diagnostics, "skipped %s of hardware trace; 'perf inject --itrace' makes samples of it",
				size_text(losses->hardware_trace_size).text);
}

void perf_losses_describe_undecoded(const struct perf_losses *losses, struct source *source)
{
	recording_count(source, "undecoded_records", losses->undecoded_samples + losses->malformed_eventheaders);
	diagnostics_count_gap(&source->diagnostics, "kept", losses->undecoded_samples, "sample",
			      "that could not be decoded in full");
}
