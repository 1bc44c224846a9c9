#include "spool/inventory.h"

#include "spool/expiry.h"

#include <errno.h>
#include <sys/param.h>

static void add_to_timeline(struct timeline *timeline, struct segment_summary *summary)
{
	if (!summary->run) {
		summary->start_ns = summary->end_ns = summary->oldest_ns = timeline->kept.end_ns;
		return;
	}
	if (!timeline->clocks.count)
		timeline->kept.start_ns = MAX(0, summary->start_ns);
	timeline->kept.end_ns = MAX(MAX(timeline->kept.start_ns, timeline->kept.end_ns), summary->end_ns);
	vector_for_each(piece, &summary->clocks)
		clock_pieces_add(&timeline->clocks, *piece);
}

struct error *inventory_take(struct inventory *inventory, struct archive *archive)
{
	vector_for_each(name, archive_names(archive)) {
		if (!string_ends_with(*name, SEGMENT_SUFFIX))
			continue;
		struct bytes content;
		struct error *error = archive_read(archive, *name, &content);

		/* It has rolled off since the folder was listed. */
		if (error && error->system_code == ENOENT) {
			error_free(error);
			inventory_free(inventory);
			continue;
		}
		if (error)
			return error;
		struct listed_segment *segment = vector_slot(&inventory->segments, inventory->segments.count);

		*segment = (struct listed_segment){*name, strtoul(*name, NULL, 10), content};
		segment_summarize(content, &segment->summary);
		add_to_timeline(&inventory->timeline, &segment->summary);
	}
	return NULL;
}

void inventory_describe(const struct inventory *inventory, json_t *description)
{
	int64_t bytes = 0;

	tally_describe(&(struct tally){0}, &(string_vector){0}, description);
	vector_for_each(segment, &inventory->segments) {
		counts_add(description, segment->summary.counts, 1);
		bytes += (int64_t)segment->content.size;
	}
	json_set_integer(description, "bytes", bytes);
	json_set_integer(description, "duration_ns", inventory->timeline.kept.end_ns);
	json_set_integer(description, "oldest_ns", inventory->timeline.kept.start_ns);
	inventory_describe_expired(inventory, description);
}

void inventory_describe_expired(const struct inventory *inventory, json_t *description)
{
	const struct segment_summary *oldest = inventory->segments.count ? &inventory->segments.items[0].summary : NULL;
	int64_t expired = oldest && oldest->run ? oldest->earlier_records : json_get_integer(description, "expired");

	json_set_integer(description, "expired", expired);
	if (oldest && oldest->earlier_counts)
		expiry_write(description, oldest->earlier_counts);
	else if (!expired && !expiry_is_known(description))
		expiry_write(description, NULL);
}

void inventory_free(struct inventory *inventory)
{
	vector_for_each(segment, &inventory->segments)
		segment_summary_free(&segment->summary);
	vector_free(&inventory->segments);
	vector_free(&inventory->timeline.clocks);
	inventory->timeline.kept = (struct window){0};
}
