#include "spool/excerpt.h"

#include "spool/expiry.h"
#include "spool/open_waits.h"
#include "spool/repeats.h"

#include <sys/param.h>

struct copy {
	struct excerpt *excerpt;
	const struct segment_summary *source;
	struct window bounds; /* around all windows */
	json_t *opening;      /* as the copy has it */
};

static uint64_t within_bounds(const struct copy *copy, uint64_t monotonic_ns)
{
	int64_t time_ns = summary_time(copy->source, monotonic_ns);

	return (uint64_t)MIN(MAX(time_ns, copy->bounds.start_ns), copy->bounds.end_ns) + copy->source->origin_ns;
}

static void keep_records(const struct copy *copy, struct bytes records, struct chunk_header *header, byte_vector *out,
			 struct tally *tally)
{
	const struct excerpt *excerpt = copy->excerpt;
	struct cursor in = cursor_over(records);
	AUTO_FREE struct repeats *repeats = NEW(struct repeats);

	header->first_ns = header->last_ns = 0;
	for (struct bytes record, stack; chunk_next_record(&in, &record);) {
		uint64_t time_ns = chunk_record_time(record);
		int64_t own_ns = summary_time(copy->source, time_ns);

		if (!repeats_find_stack(records.data, record, &stack) ||
		    !windows_touch(excerpt->windows, own_ns, own_ns) ||
		    (excerpt->takes &&
		     !excerpt->takes(excerpt->context, excerpt->chunk_count, record.data - records.data)))
			continue;
		header->first_ns = out->count ? MIN(header->first_ns, time_ns) : time_ns;
		header->last_ns = MAX(header->last_ns, time_ns);
		const struct event_record *kept = (const struct event_record *)record.data;

		repeats_append(repeats, out, kept, stack);
		tally_add(tally, COUNTER_SHED_STACKS, 0, (kept->flags & RECORD_STACK_SHED) != 0);
		tally_add(tally, COUNTER_RECORDS, kept->event % SPOOL_EVENTS_MAX, !(kept->flags & RECORD_AUXILIARY));
	}
}

static bool is_taken_whole(const struct copy *copy, const struct chunk_header *header)
{
	return !copy->excerpt->takes && copy->excerpt->windows->count == 1 &&
	       within_bounds(copy, header->watermark_ns) == header->watermark_ns &&
	       (!header->raw_size || (summary_time(copy->source, header->first_ns) >= copy->bounds.start_ns &&
				      summary_time(copy->source, header->last_ns) < copy->bounds.end_ns));
}

static struct bytes copy_events(const struct copy *copy, const struct chunk *chunk)
{
	CLEANUP(tally_free) struct tally tally = {0};
	AUTO_VECTOR counter_vector counters = {0};
	AUTO_VECTOR byte_vector records = {0};
	AUTO_FREE uint8_t *raw = NULL;
	struct chunk_header header = chunk->header;
	struct counter counter;

	if (!is_taken_whole(copy, &header))
		error_free(chunk_decode(chunk, NULL, &raw));
	if (!raw)
		return chunk_bytes(chunk);
	keep_records(copy, (struct bytes){raw, header.raw_size}, &header, &records, &tally);
	for (struct cursor in = cursor_over(chunk->counters); chunk_next_counter(&in, &counter);)
		if (counter.kind != COUNTER_RECORDS && counter.kind != COUNTER_SHED_STACKS)
			tally_add(&tally, counter.kind, counter.event, counter.value);
	tally_drain(&tally, &counters);
	header.watermark_ns = within_bounds(copy, header.watermark_ns);
	return chunk_encode_records(&copy->excerpt->encoder, header, &counters, &records);
}

static struct bytes copy_marks(const struct copy *copy, const struct chunk *chunk)
{
	AUTO_JSON json_t *marks = NULL;

	error_free(chunk_decode_json(chunk, &marks));
	if (!json_is_array(marks))
		return chunk_bytes(chunk);
	for (size_t index = json_array_size(marks); index-- > 0;) {
		uint64_t time_ns = json_get_integer(json_array_get(marks, index), "time_ns");

		if (within_bounds(copy, time_ns) != time_ns)
			json_array_remove(marks, index);
	}
	return json_array_size(marks) ? chunk_encode_json(&copy->excerpt->encoder, chunk->header, marks)
				      : (struct bytes){0};
}

/* Empty for a chunk that is left out. Earlier changes stay, since the processes in the windows came of them. */
static struct bytes copy_chunk(const struct copy *copy, struct chunk chunk)
{
	struct excerpt *excerpt = copy->excerpt;
	bool touches = summary_chunk_touches(copy->source, &chunk.header, excerpt->windows);
	struct bytes result = {0};

	switch (chunk.header.kind) {
	case CHUNK_OPENING:
		chunk.header.watermark_ns = within_bounds(copy, chunk.header.watermark_ns);
		return copy->opening ? chunk_encode_json(&excerpt->encoder, chunk.header, copy->opening)
				     : chunk_bytes(&chunk);
	case CHUNK_EVENTS:
		result = touches ? copy_events(copy, &chunk) : result;
		excerpt->chunk_count += touches;
		return result;
	case CHUNK_CHANGES:
		return summary_time(copy->source, chunk.header.first_ns) < copy->bounds.end_ns ? chunk_bytes(&chunk)
											       : result;
	case CHUNK_LATE_STRINGS:
		return touches ? chunk_bytes(&chunk) : result;
	case CHUNK_MARKS:
		return copy_marks(copy, &chunk);
	case CHUNK_CLOSING:
		return result;
	default:
		return chunk_bytes(&chunk);
	}
}

static void begin_draft(struct copy *copy, struct chunk_header header)
{
	struct excerpt *excerpt = copy->excerpt;

	json_set_integer(copy->opening, "origin_ns", saturated_sum(copy->source->origin_ns, excerpt->shift_ns));
	if (!excerpt_is_from_start(excerpt)) {
		json_set_integer(copy->opening, "earlier_records", 0);
		json_object_set_new(copy->opening, "earlier_counts", expiry_read_kept(excerpt->copied_counts));
	}
	header.watermark_ns = within_bounds(copy, header.watermark_ns);
	summary_draft_begin(&excerpt->draft, copy->opening, &header);
}

static void add_copied_counts(struct excerpt *excerpt)
{
	AUTO_JSON json_t *counts = json_object();

	tally_describe(&excerpt->draft.tally, &excerpt->draft.event_names, counts);
	excerpt->copied_counts = excerpt->copied_counts ?: json_object();
	counts_add(excerpt->copied_counts, counts, 1);
}

static bool is_last_segment(const struct excerpt *excerpt, const struct listed_segment *segment)
{
	vector_for_each(other, &excerpt->inventory->segments)
		if (other->number > segment->number && segment_touches(other, excerpt->windows))
			return false;
	return true;
}

/* The header is that of the last chunk of events. */
static void add_open_waits(const struct copy *copy, const struct listed_segment *segment, struct chunk_header header,
			   byte_vector *out)
{
	struct excerpt *excerpt = copy->excerpt;
	AUTO_VECTOR byte_vector notes = {0};
	struct chunk chunk;

	if (excerpt->inventory && is_last_segment(excerpt, segment))
		open_waits_collect(excerpt->inventory, segment, copy->bounds.end_ns, &notes);
	if (!notes.count)
		return;
	header.kind = CHUNK_EVENTS;
	header.first_ns = header.last_ns = header.watermark_ns =
		(uint64_t)copy->bounds.end_ns - 1 + copy->source->origin_ns;
	struct bytes encoded = chunk_encode_records(&excerpt->encoder, header, &(counter_vector){0}, &notes);

	byte_vector_append(out, encoded.data, encoded.size);
	if (chunk_parse(encoded, &chunk))
		summary_draft_add(&excerpt->draft, &chunk);
}

void excerpt_copy_segment(struct excerpt *excerpt, const struct listed_segment *segment, byte_vector *out)
{
	const windows *list = excerpt->windows;
	const uint8_t *copied = segment->content.data;
	struct segment_reader reader = segment_reader_over(segment->content);
	struct chunk chunk = {0};
	AUTO_JSON json_t *opening = segment_read_opening(segment->content, &chunk.header);
	struct copy copy = {.excerpt = excerpt,
			    .source = &segment->summary,
			    .bounds = {list->items[0].start_ns, list->items[list->count - 1].end_ns},
			    .opening = opening};
	struct chunk_header last = chunk.header;

	begin_draft(&copy, chunk.header);
	while (segment_next_chunk(&reader, &chunk)) {
		struct bytes original = chunk_bytes(&chunk), result = copy_chunk(&copy, chunk);

		byte_vector_append(out, copied, original.data - copied);
		byte_vector_append(out, result.data, result.size);
		copied = original.data + original.size;
		if (result.size && chunk_parse(result, &chunk))
			summary_draft_add(&excerpt->draft, &chunk);
		last = result.size && chunk.header.kind == CHUNK_EVENTS ? chunk.header : last;
	}
	add_open_waits(&copy, segment, last, out);
	add_copied_counts(excerpt);
	if (!excerpt->is_running && segment->content.size)
		byte_vector_append(out, copied, segment->content.data + segment->content.size - copied);
	if (!opening || !(segment->summary.is_closed || excerpt->is_running))
		return;
	/* Chunks that were left out may have been all that told how long it lasted. */
	struct segment_summary *summary = &excerpt->draft.summary;

	summary->end_ns = MAX(summary->end_ns, saturated_difference(MIN(segment->summary.end_ns, copy.bounds.end_ns),
								    excerpt->shift_ns));
	struct bytes closing = summary_draft_close(&excerpt->draft, &excerpt->encoder);

	byte_vector_append(out, closing.data, closing.size);
}

void excerpt_free(struct excerpt *excerpt)
{
	chunk_encoder_free(&excerpt->encoder);
	summary_draft_free(&excerpt->draft);
	json_decref(TAKE(excerpt->copied_counts));
}
