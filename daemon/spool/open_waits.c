#include "spool/open_waits.h"

#include "base/intern.h"
#include "spool/repeats.h"

#include <sys/param.h>

struct search {
	const struct segment_summary *summary;
	uint32_t event; /* the index of off-cpu */
	int64_t end_ns;
	MAP(byte_vector) notes; /* by tid. A later record knows more of the same wait */
};

static bool find_event(const struct listed_segment *segment, uint32_t *out)
{
	AUTO_JSON json_t *opening = segment_read_opening(segment->content, &(struct chunk_header){0});
	const json_t *events = json_object_get(opening, "events");

	for (*out = 0; *out < json_array_size(events); ++*out)
		if (!strcmp(json_get_string(json_array_get(events, *out), "kind", ""), "off-cpu"))
			return true;
	return false;
}

/* Takes so much off the end of what the payload accounts for. Says whether anything is left. */
static bool cut_payload(struct wait_payload *wait, uint64_t cut_ns)
{
	wait->weight_ns = wait->tick_ns = 0;
	if (cut_ns < wait->duration_ns) {
		wait->duration_ns -= cut_ns;
		wait->runnable_ns -= MIN(wait->runnable_ns, cut_ns);
		wait->is_clipped = true;
		return true;
	}
	cut_ns -= wait->duration_ns;
	if (cut_ns >= wait->preceding_ns)
		return false;
	double kept = 1 - (double)cut_ns / (double)wait->preceding_ns;

	*wait = (struct wait_payload){.preceding_ns = wait->preceding_ns - cut_ns,
				      .omitted_ns = (uint64_t)((double)MIN(wait->omitted_ns, INT64_MAX / 2) * kept),
				      .wake = {WAKE_NONE, RECORD_ID_UNKNOWN, RECORD_ID_UNKNOWN}};
	return true;
}

static void consider(struct search *search, const uint8_t *chunk, struct bytes record)
{
	const struct event_record *header = (const struct event_record *)record.data;
	struct wait_payload wait;
	struct bytes stack;

	if (!repeats_find_stack(chunk, record, &stack) || header->event != search->event ||
	    header->payload_size != sizeof(wait))
		return;
	int64_t time_ns = summary_time(search->summary, header->time_ns);
	/* The window's end is not in it. */
	uint64_t cut_ns = (uint64_t)time_ns - search->end_ns + 1;

	memcpy(&wait, header + 1, sizeof(wait));
	if (time_ns < search->end_ns || !cut_payload(&wait, cut_ns))
		return;
	byte_vector *bytes = map_slot(&search->notes, header->tid);

	bytes->count = 0;
	byte_vector_append(bytes, record.data, event_record_head_size(header));
	byte_vector_append(bytes, stack.data, stack.size);
	struct event_record *note = (struct event_record *)bytes->items;

	note->size = bytes->count;
	note->time_ns -= cut_ns;
	note->flags = (note->flags & ~RECORD_STACK_REPEATED) | RECORD_WAIT_NOTE;
	memcpy(note + 1, &wait, sizeof(wait));
}

static void search_segment(struct search *search, const struct listed_segment *segment, const windows *ahead)
{
	struct chunk chunk;

	for (struct segment_reader reader = segment_reader_over(segment->content);
	     segment_next_chunk(&reader, &chunk);) {
		AUTO_FREE uint8_t *raw = NULL;

		if (chunk.header.kind == CHUNK_EVENTS && summary_chunk_touches(&segment->summary, &chunk.header, ahead))
			error_free(chunk_decode(&chunk, NULL, &raw));
		struct cursor in = cursor_over((struct bytes){raw, raw ? chunk.header.raw_size : 0});

		for (struct bytes record; chunk_next_record(&in, &record);)
			consider(search, raw, record);
	}
}

void open_waits_collect(const struct inventory *inventory, const struct listed_segment *segment, int64_t end_ns,
			byte_vector *out)
{
	struct window window = {end_ns, saturated_sum(end_ns, WAIT_LOOK_AHEAD_NS)};
	struct search search = {.summary = &segment->summary, .end_ns = end_ns};
	const windows ahead = {&window, 1};

	if (end_ns == INT64_MAX || !find_event(segment, &search.event))
		return;
	vector_for_each(later, &inventory->segments)
		if (later->number >= segment->number && later->summary.run == segment->summary.run &&
		    segment_touches(later, &ahead))
			search_segment(&search, later, &ahead);
	vector_for_each(note, &search.notes) {
		byte_vector_append(out, note->items, note->count);
		vector_free(note);
	}
	map_free(&search.notes);
}
