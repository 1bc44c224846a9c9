#include "spool/unwritten.h"

#include "spool/expiry.h"
#include "spool/manifest.h"

static void add_unwritten(json_t *sum, const struct segment_summary *last, const json_t *totals, const windows *list)
{
	if (!last || !last->earlier_counts || !windows_touch(list, last->end_ns, last->end_ns))
		return;
	AUTO_JSON json_t *written = expiry_read_kept(last->counts);

	counts_add(written, last->earlier_counts, 1);
	AUTO_JSON json_t *excess = counts_excess(totals, written);

	counts_add(sum, excess, 1);
}

static json_t *sum_segments(const struct inventory *inventory)
{
	json_t *sum = json_object();

	vector_for_each(segment, &inventory->segments)
		counts_add(sum, segment->summary.counts, 1);
	return sum;
}

/* A bundle's manifest counts the records of damaged chunks as lost, while the chunks' headers still count them as
 * kept. Whoever reads those chunks will find that out, so they are no unwritten losses. */
static void leave_out_damaged(json_t *totals, const struct inventory *inventory, const json_t *manifest)
{
	if (manifest_is_running(manifest) || !json_get_integer(totals, "lost"))
		return;
	AUTO_JSON json_t *sum = sum_segments(inventory);
	AUTO_JSON json_t *in_headers = json_pack("{s:O*}", "lost_by_event", json_object_get(sum, "events"));
	AUTO_JSON json_t *readable = json_pack("{s:O*}", "lost_by_event", json_object_get(manifest, "events"));
	AUTO_JSON json_t *damaged = counts_excess(in_headers, readable);

	counts_add(totals, damaged, -1);
}

json_t *unwritten_counts(const struct inventory *inventory, const json_t *manifest, const windows *list)
{
	AUTO_JSON json_t *totals = expiry_read_totals(manifest);
	const struct segment_summary *last = NULL;
	json_t *sum = json_object();

	vector_for_each(segment, &inventory->segments) {
		if (!segment->summary.run)
			continue;
		if (last && last->run != segment->summary.run)
			add_unwritten(sum, last, segment->summary.earlier_counts, list);
		last = &segment->summary;
	}
	leave_out_damaged(totals, inventory, manifest);
	add_unwritten(sum, last, totals, list);
	return sum;
}

json_t *unwritten_in_outages(const struct inventory *inventory, const json_t *manifest, const json_t *outages)
{
	json_t *sum = json_object();

	for (size_t index = 0; index < json_array_size(outages); index++) {
		AUTO_JSON json_t *losses = expiry_read_kept(json_array_get(outages, index));

		counts_add(sum, losses, 1);
	}
	/* Segments without totals do not tell how many losses there can be. */
	if (!json_array_size(outages) || !inventory->segments.count ||
	    !inventory->segments.items[0].summary.earlier_counts)
		return sum;
	struct window always = {.start_ns = INT64_MIN, .end_ns = INT64_MAX};
	AUTO_JSON json_t *kept = sum_segments(inventory);
	AUTO_JSON json_t *unwritten = unwritten_counts(inventory, manifest, &(windows){.items = &always, .count = 1});

	counts_add(kept, unwritten, 1);
	AUTO_JSON json_t *expired = counts_excess(sum, kept);

	counts_add(sum, expired, -1);
	return sum;
}
