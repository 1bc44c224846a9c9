#include "spool/summary.h"

#include <sys/param.h>

/* With every event that a session can have. */
enum { CLOSING_SIZE_MAX = 256 * 1024 };

static void read_identity(struct segment_summary *summary, const json_t *source)
{
	summary->run = json_get_integer(source, "run");
	snprintf(summary->boot_id, sizeof(summary->boot_id), "%s", json_get_string(source, "boot_id", ""));
	summary->origin_ns = json_get_integer(source, "origin_ns");
	summary->earlier_records = json_get_integer(source, "earlier_records");
	if (json_is_object(json_object_get(source, "earlier_counts")))
		summary->earlier_counts = json_incref(json_object_get(source, "earlier_counts"));
}

static void note_clock(struct segment_summary *summary, const struct chunk_header *header)
{
	clock_pieces_add(&summary->clocks, (struct clock_piece){summary->end_ns, saturated_sum(header->wall_offset_ns,
											       summary->origin_ns)});
}

void summary_draft_begin(struct summary_draft *draft, const json_t *opening, const struct chunk_header *header)
{
	struct segment_summary *summary = &draft->summary;
	const json_t *events = json_object_get(opening, "events");

	summary_draft_free(draft);
	read_identity(summary, opening);
	summary->start_ns = summary->end_ns = summary->oldest_ns = summary_time(summary, header->watermark_ns);
	note_clock(summary, header);
	for (size_t index = 0; index < json_array_size(events); index++)
		vector_push(&draft->event_names,
			    string_copy(json_get_string(json_array_get(events, index), "name", "")));
}

void summary_draft_add(struct summary_draft *draft, const struct chunk *chunk)
{
	struct segment_summary *summary = &draft->summary;
	const struct chunk_header *header = &chunk->header;
	struct counter counter;

	if (header->kind != CHUNK_EVENTS)
		return;
	for (struct cursor in = cursor_over(chunk->counters); chunk_next_counter(&in, &counter);)
		tally_add(&draft->tally, counter.kind, counter.event, counter.value);
	note_clock(summary, header);
	summary->end_ns = MAX(summary->end_ns, summary_time(summary, header->watermark_ns));
	if (header->raw_size) {
		summary->oldest_ns = MIN(summary->oldest_ns, summary_time(summary, header->first_ns));
		summary->end_ns = MAX(summary->end_ns, summary_time(summary, header->last_ns));
	}
}

static void finish_counts(struct summary_draft *draft)
{
	json_decref(draft->summary.counts);
	draft->summary.counts = json_object();
	tally_describe(&draft->tally, &draft->event_names, draft->summary.counts);
}

struct bytes summary_draft_close(struct summary_draft *draft, struct chunk_encoder *encoder)
{
	const struct segment_summary *summary = &draft->summary;
	json_t *clocks = json_array();

	finish_counts(draft);
	vector_for_each(piece, &summary->clocks)
		json_array_append_new(clocks,
				      json_pack("[I, I]", (json_int_t)piece->start_ns, (json_int_t)piece->offset_ns));
	AUTO_JSON json_t *closing = json_pack(
		"{s:I, s:o, s:I, s:I, s:I, s:I, s:I, s:o, s:O, s:O*}", "run", (json_int_t)summary->run, "boot_id",
		json_text(summary->boot_id), "origin_ns", (json_int_t)summary->origin_ns, "earlier_records",
		(json_int_t)summary->earlier_records, "start_ns", (json_int_t)summary->start_ns, "end_ns",
		(json_int_t)summary->end_ns, "oldest_ns", (json_int_t)summary->oldest_ns, "clocks", clocks, "counts",
		summary->counts, "earlier_counts", summary->earlier_counts);

	return chunk_encode_json(encoder, (struct chunk_header){.kind = CHUNK_CLOSING}, closing);
}

void summary_draft_free(struct summary_draft *draft)
{
	segment_summary_free(&draft->summary);
	tally_free(&draft->tally);
	string_vector_free(&draft->event_names);
	*draft = (struct summary_draft){0};
}

static bool read_closing(struct bytes segment, struct segment_summary *out)
{
	AUTO_JSON json_t *closing = NULL;
	struct chunk chunk;
	json_t *piece;
	size_t index;

	if (segment_last_chunk(segment, CLOSING_SIZE_MAX, &chunk) && chunk.header.kind == CHUNK_CLOSING)
		error_free(chunk_decode_json(&chunk, &closing));
	if (!closing)
		return false;
	read_identity(out, closing);
	out->start_ns = json_get_integer(closing, "start_ns");
	out->end_ns = json_get_integer(closing, "end_ns");
	out->oldest_ns = json_get_integer(closing, "oldest_ns");
	json_array_foreach(json_object_get(closing, "clocks"), index, piece)
		clock_pieces_add(&out->clocks, (struct clock_piece){json_integer_value(json_array_get(piece, 0)),
								    json_integer_value(json_array_get(piece, 1))});
	out->counts = json_incref(json_object_get(closing, "counts"));
	return out->is_closed = true;
}

json_t *segment_read_opening(struct bytes segment, struct chunk_header *header)
{
	struct segment_reader reader = segment_reader_over(segment);
	json_t *opening = NULL;
	struct chunk chunk;
	while (!opening && segment_next_chunk(&reader, &chunk) && chunk.header.kind <= CHUNK_SNAPSHOT) {
		*header = chunk.header;
		if (chunk.header.kind == CHUNK_OPENING)
			error_free(chunk_decode_json(&chunk, &opening));
	}
	return opening;
}

void segment_summarize(struct bytes segment, struct segment_summary *out)
{
	CLEANUP(summary_draft_free) struct summary_draft draft = {0};
	struct segment_reader reader = segment_reader_over(segment);
	struct chunk chunk = {0};

	*out = (struct segment_summary){0};
	if (read_closing(segment, out))
		return;
	AUTO_JSON json_t *opening = segment_read_opening(segment, &chunk.header);

	if (!opening)
		return;
	summary_draft_begin(&draft, opening, &chunk.header);
	while (segment_next_chunk(&reader, &chunk))
		summary_draft_add(&draft, &chunk);
	finish_counts(&draft);
	*out = draft.summary;
	draft.summary = (struct segment_summary){0};
}

bool summary_chunk_touches(const struct segment_summary *summary, const struct chunk_header *header,
			   const windows *list)
{
	return windows_touch(list, summary_time(summary, header->raw_size ? header->first_ns : header->watermark_ns),
			     summary_time(summary, header->raw_size ? header->last_ns : header->watermark_ns));
}

void segment_summary_free(struct segment_summary *summary)
{
	vector_free(&summary->clocks);
	json_decref(TAKE(summary->counts));
	json_decref(TAKE(summary->earlier_counts));
}
