#include "convert/import/spool/loss_times.h"

#include "base/clock.h"
#include "spool/inventory.h"

#include <xxhash.h>

/* The daemon reads the kernel's counts of lost records at least this often while it writes chunks. */
#define COUNTING_INTERVAL_NS NS_PER_SECOND

struct loss_search {
	bool counts_lost; /* whether any of the selected events has lost records */
	int64_t watermark_ns;
	bool follows_damage;
	windows *found;
};

static bool tells_of_loss(const struct loss_search *search, const struct chunk *chunk)
{
	struct counter counter;

	for (struct cursor in = cursor_over(chunk->counters); chunk_next_counter(&in, &counter);)
		if (counter.value &&
		    (counter.kind == COUNTER_SKIPPED || (counter.kind == COUNTER_LOST && search->counts_lost)))
			return true;
	return false;
}

static bool is_damaged(const struct chunk *chunk)
{
	return XXH3_64bits(chunk->body.data, chunk->body.size) != chunk->header.body_checksum;
}

static void search_segment(struct loss_search *search, const struct listed_segment *segment)
{
	struct segment_reader reader = segment_reader_over(segment->content);
	struct chunk chunk;

	for (uint64_t damaged_spans = 0; segment_next_chunk(&reader, &chunk);) {
		if (chunk.header.kind != CHUNK_EVENTS)
			continue;
		int64_t end_ns = summary_time(&segment->summary, MAX(chunk.header.last_ns, chunk.header.watermark_ns));

		if (search->follows_damage || reader.damaged_spans > damaged_spans || is_damaged(&chunk) ||
		    tells_of_loss(search, &chunk))
			vector_push(search->found, {saturated_sum(search->watermark_ns, -COUNTING_INTERVAL_NS),
						    saturated_sum(end_ns, COUNTING_INTERVAL_NS)});
		search->watermark_ns = summary_time(&segment->summary, chunk.header.watermark_ns);
		search->follows_damage = false;
		damaged_spans = reader.damaged_spans;
	}
	search->follows_damage |= reader.torn || reader.damaged_spans;
}

void loss_times_list(const struct stream *stream, const struct diagnostics *diagnostics, windows *out)
{
	const struct stored_session *session = &stream->trace->session;
	struct loss_search search = {.found = out};

	if (!session->inventory)
		return;
	vector_for_each(schema, &stream->schemas) {
		const struct schema *counted = schema->carrier ? &stream->schemas.items[schema->carrier - 1] : schema;

		search.counts_lost |= schema->is_selected && diagnostics_has_loss(diagnostics, counted->name);
	}
	vector_for_each(segment, &session->inventory->segments) {
		/* The segment after those that are read may count a loss at their end. */
		bool follows_read = segment != session->inventory->segments.items &&
				    segment_touches(segment - 1, stream->trace->range);

		if (follows_read)
			search.follows_damage |= segment->number != segment[-1].number + 1;
		else if (segment_touches(segment, stream->trace->range))
			search.watermark_ns = segment->summary.start_ns;
		else
			continue;
		search_segment(&search, segment);
		archive_release(session->archive, segment->name);
	}
}
