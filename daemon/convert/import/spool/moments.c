#include "convert/import/spool/moments.h"

#include "spool/outages.h"

void moments_read_marks(struct source *source, const struct segment_summary *summary, const struct chunk *chunk)
{
	AUTO_JSON json_t *marks = NULL;

	error_free(chunk_decode_json(chunk, &marks));
	if (!marks)
		diagnostics_gap(&source->diagnostics, "a chunk of marks is damaged");
	json_for_each(mark, marks) {
		const char *kind = json_get_string(mark, "kind", "");
		int64_t time_ns = summary_time(summary, json_get_integer(mark, "time_ns"));
		enum mark_kind meaning = !strcmp(kind, "pause") ? MARK_PAUSE : MARK_NAMED;

		if (!strcmp(kind, "resume"))
			meaning = MARK_RESUME;
		vector_push(&source->trace.marks,
			    {time_ns, meaning, pool_add_string(&source->pool, json_get_string(mark, "name", ""))});
		json_set_integer(mark, "time_ns", time_ns);
		json_array_append(json_object_get(source->description, "marks"), mark);
		source->trace.duration_ns = MAX(source->trace.duration_ns, time_ns);
	}
}

void moments_add_outages(struct source *source)
{
	json_t *outages = json_object_get(source->description, "outages");
	AUTO_VECTOR windows kept = {0};

	vector_for_each(part, &source->range->windows)
		windows_add_overlap(&kept, *part, (struct window){source->trace.timeline->kept.start_ns, INT64_MAX});
	if (time_request_is_set(source->range->request))
		json_object_del(source->description, LOWER_BOUND_KEY);
	outages_select(source->description, &kept, 0);
	json_for_each(outage, outages)
		diagnostics_gap(
			&source->diagnostics, "records could not be written from %s to %s%s",
			local_time_text(trace_unix_ns(&source->trace, json_get_integer(outage, "start_ns"))).text,
			local_time_text(trace_unix_ns(&source->trace, json_get_integer(outage, "end_ns"))).text,
			json_get_boolean(outage, "unfinished")
				? ", when they were last counted, so the count of lost records is a lower bound"
				: "");
}

static void insert_mark(struct trace *trace, int64_t time_ns, enum mark_kind kind)
{
	size_t index = vector_count_up_to(&trace->marks, time_ns, time_ns);

	vector_extend(&trace->marks, 1);
	memmove(trace->marks.items + index + 1, trace->marks.items + index,
		(trace->marks.count - index - 1) * sizeof(struct mark));
	trace->marks.items[index] = (struct mark){time_ns, kind};
}

void moments_add_breaks(struct source *source, const struct inventory *inventory)
{
	const struct segment_summary *earlier = NULL;
	json_t *breaks = json_array();
	uint64_t total_ns = 0;

	vector_for_each(segment, &inventory->segments) {
		const struct segment_summary *summary = &segment->summary;

		if (!summary->run)
			continue;
		if (earlier && earlier->run != summary->run &&
		    windows_touch(&source->range->windows, earlier->end_ns, summary->start_ns)) {
			int64_t end_ns = MAX(earlier->end_ns, summary->start_ns);

			insert_mark(&source->trace, earlier->end_ns, MARK_PAUSE);
			insert_mark(&source->trace, end_ns, MARK_RESUME);
			json_array_append_new(
				breaks,
				json_pack("{s:I, s:I, s:I}", "start_unix_us",
					  (json_int_t)trace_unix_ns(&source->trace, earlier->end_ns) / 1000, "start_ns",
					  (json_int_t)earlier->end_ns, "end_ns", (json_int_t)end_ns));
			total_ns += (uint64_t)end_ns - earlier->end_ns;
		}
		earlier = summary;
	}
	size_t count = json_array_size(breaks);

	json_object_set_new(source->description, "breaks", breaks);
	if (count)
		diagnostics_gap(&source->diagnostics,
				"nothing was captured for %s, in %s break%s until the session was started again",
				duration_text(total_ns).text, count_text(count).text, plural(count));
}
