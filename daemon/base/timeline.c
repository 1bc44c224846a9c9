#include "base/timeline.h"

#include "base/clock.h"
#include "base/quantity.h"

/* An offset is the difference of two readings, between which the reader may have been preempted. */
#define STEP_MIN_NS (50 * NS_PER_MS)

void clock_pieces_add(clock_pieces *clocks, struct clock_piece piece)
{
	struct clock_piece *last = clocks->count ? &clocks->items[clocks->count - 1] : NULL;
	int64_t step_ns = last ? saturated_difference(piece.offset_ns, last->offset_ns) : INT64_MAX;

	if (step_ns > -STEP_MIN_NS && step_ns < STEP_MIN_NS)
		return;
	if (last && piece.start_ns <= last->start_ns)
		last->offset_ns = piece.offset_ns;
	else
		vector_push(clocks, piece);
}

int64_t clock_pieces_unix_ns(const clock_pieces *clocks, int64_t time_ns)
{
	size_t count = vector_count_up_to(clocks, start_ns, time_ns);

	return clocks->count ? saturated_sum(time_ns, clocks->items[count ? count - 1 : 0].offset_ns) : 0;
}

void windows_add_overlap(windows *out, struct window first, struct window second)
{
	struct window overlap = {MAX(first.start_ns, second.start_ns), MIN(first.end_ns, second.end_ns)};

	if (overlap.start_ns >= overlap.end_ns)
		return;
	if (out->count && out->items[out->count - 1].end_ns == overlap.start_ns)
		out->items[out->count - 1].end_ns = overlap.end_ns;
	else
		vector_push(out, overlap);
}

uint64_t windows_overlap(const windows *list, int64_t start_ns, uint64_t duration_ns)
{
	int64_t end_ns = (int64_t)((uint64_t)start_ns + duration_ns);
	uint64_t inside_ns = 0;

	for (size_t index = vector_count_up_to(list, end_ns, start_ns);
	     index < list->count && list->items[index].start_ns < end_ns; index++)
		inside_ns +=
			(uint64_t)MIN(end_ns, list->items[index].end_ns) - MAX(start_ns, list->items[index].start_ns);
	return inside_ns;
}

bool time_request_is_set(struct time_request request)
{
	return memcmp(&request, &TIME_REQUEST_NONE, sizeof(request)) != 0;
}

static void count_back(int64_t length_ns, int64_t from_ns, int64_t *out)
{
	if (length_ns != TIME_UNSET)
		*out = saturated_difference(from_ns, length_ns);
}

void time_range_resolve(struct time_range *range, const struct timeline *timeline)
{
	const struct time_request *asked = &range->request;
	struct window wall = {asked->since_unix_ns,
			      asked->until_unix_ns == TIME_UNSET ? INT64_MAX : asked->until_unix_ns};
	struct window own = {asked->since_ns, asked->until_ns == TIME_UNSET ? INT64_MAX : asked->until_ns};
	/* Where it can be, "two hours ago" is measured by the clock that nobody sets. */
	struct window *relative = timeline->is_live ? &own : &wall;
	int64_t now_ns = timeline->is_live ? timeline->kept.end_ns : clock_read_ns(CLOCK_REALTIME);
	const clock_pieces *clocks = &timeline->clocks;

	if (range->is_resolved)
		return;
	range->is_resolved = true;
	count_back(asked->since_ago_ns, now_ns, &relative->start_ns);
	count_back(asked->until_ago_ns, now_ns, &relative->end_ns);
	count_back(asked->last_ns, timeline->kept.end_ns, &own.start_ns);
	for (size_t index = 0; index < MAX(clocks->count, 1); index++) {
		int64_t offset_ns = clocks->count ? clocks->items[index].offset_ns : 0;
		struct window piece = {index ? clocks->items[index].start_ns : INT64_MIN,
				       index + 1 < clocks->count ? clocks->items[index + 1].start_ns : INT64_MAX};

		if (wall.start_ns > INT64_MIN)
			piece.start_ns = MAX(piece.start_ns, saturated_difference(wall.start_ns, offset_ns));
		if (wall.end_ns < INT64_MAX)
			piece.end_ns = MIN(piece.end_ns, saturated_difference(wall.end_ns, offset_ns));
		windows_add_overlap(&range->windows, own, piece);
	}
}

struct error *time_range_check(const struct time_range *range, const struct timeline *timeline)
{
	if (!time_request_is_set(range->request) ||
	    windows_touch(&range->windows, timeline->kept.start_ns, timeline->kept.end_ns))
		return NULL;
	return error_of_kind(ERROR_NO_SUCH_TIME, "it has nothing of that time; it reaches from %s to %s",
			     local_time_text(clock_pieces_unix_ns(&timeline->clocks, timeline->kept.start_ns)).text,
			     local_time_text(clock_pieces_unix_ns(&timeline->clocks, timeline->kept.end_ns)).text);
}
