#include "spool/recount.h"

#include "base/clock.h"
#include "spool/expiry.h"
#include "spool/outage_file.h"
#include "spool/unwritten.h"

#include <sys/param.h>

/* In another boot the monotonic clock has started anew, and only the wall clock can say how long the break was. */
static struct spool_position find_next(const struct inventory *inventory)
{
	const struct timeline *timeline = &inventory->timeline;
	struct spool_position next = spool_first_position();
	const struct segment_summary *last = NULL;

	vector_for_each(segment, &inventory->segments) {
		next.segment = segment->number + 1;
		last = segment->summary.run ? &segment->summary : last;
	}
	if (!last)
		return next;
	int64_t break_ns = saturated_difference(clock_read_ns(CLOCK_REALTIME),
						clock_pieces_unix_ns(&timeline->clocks, timeline->kept.end_ns));

	next.earlier_records = last->earlier_records + json_get_integer(last->counts, "records");
	next.origin_ns = !strcmp(last->boot_id, next.boot_id)
				 ? last->origin_ns
				 : next.origin_ns - timeline->kept.end_ns - MAX(break_ns, NS_PER_SECOND);
	return next;
}

static void recount(const struct inventory *inventory, json_t *manifest)
{
	const struct timeline *timeline = &inventory->timeline;
	struct window kept = {.start_ns = timeline->kept.start_ns, .end_ns = INT64_MAX};
	const windows list = {.items = &kept, .count = 1};

	outages_select(manifest, &list, 0);
	const json_t *outages = json_object_get(manifest, "outages");
	AUTO_JSON json_t *unwritten = unwritten_counts(inventory, manifest, &list);
	AUTO_JSON json_t *in_outages = unwritten_in_outages(inventory, manifest, outages);
	int64_t end_ns = MAX(timeline->kept.end_ns,
			     json_get_integer(json_array_get(outages, json_array_size(outages) - 1), "end_ns"));

	inventory_describe(inventory, manifest);
	counts_add(manifest, unwritten, 1);
	counts_raise(manifest, in_outages);
	json_set_integer(manifest, "duration_ns", end_ns);
	if (timeline->clocks.count)
		json_set_integer(manifest, "end_unix_us", clock_pieces_unix_ns(&timeline->clocks, end_ns) / 1000);
}

struct error *manifest_recount(int session_folder, json_t *manifest, struct spool_position *next)
{
	CLEANUP(inventory_free) struct inventory inventory = {0};
	struct archive *archive = NULL;
	struct error *error = archive_open(session_folder, &archive) ?: inventory_take(&inventory, archive);

	if (!error) {
		outage_file_apply(archive, manifest);
		recount(&inventory, manifest);
	}
	if (!error && next)
		*next = find_next(&inventory);
	archive_free(archive);
	return error;
}
