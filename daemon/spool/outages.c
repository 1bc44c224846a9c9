#include "spool/outages.h"

#include <sys/param.h>

enum { OUTAGES_MAX = 32 };

void outages_note(struct outages *outages, struct window time, uint32_t event, uint64_t count)
{
	if (!outages->goes_on && outages->list.count < OUTAGES_MAX)
		vector_push(&outages->list, {time.start_ns, time.end_ns});
	struct outage *last = &outages->list.items[outages->list.count - 1];

	outages->goes_on = true;
	last->start_ns = MIN(last->start_ns, time.start_ns);
	last->end_ns = MAX(last->end_ns, time.end_ns);
	tally_add(&last->losses, COUNTER_LOST, event, count);
}

void outages_describe(const struct outages *outages, const string_vector *event_names, json_t *description)
{
	vector_for_each(outage, &outages->list) {
		AUTO_JSON json_t *counts = json_object();

		if (!json_is_array(json_object_get(description, "outages")))
			json_object_set_new(description, "outages", json_array());
		tally_describe(&outage->losses, event_names, counts);
		json_array_append_new(json_object_get(description, "outages"),
				      json_pack("{s:I, s:I, s:O, s:O}", "start_ns", (json_int_t)outage->start_ns,
						"end_ns", (json_int_t)outage->end_ns, "lost",
						json_object_get(counts, "lost"), "lost_by_event",
						json_object_get(counts, "lost_by_event")));
	}
	json_t *list = json_object_get(description, "outages");

	if (outages->goes_on)
		json_object_set_new(json_array_get(list, json_array_size(list) - 1), "unfinished", json_true());
}

void outages_merge(const struct outages *outages, struct outages *out)
{
	vector_for_each(outage, &outages->list)
		for (uint32_t event = 0; event < outage->losses.events.count; event++)
			outages_note(out, (struct window){.start_ns = outage->start_ns, .end_ns = outage->end_ns},
				     event, outage->losses.events.items[event].counts[COUNTER_LOST]);
	out->goes_on = outages->goes_on;
}

void outages_free(struct outages *outages)
{
	vector_for_each(outage, &outages->list)
		tally_free(&outage->losses);
	vector_free(&outages->list);
}

void outages_update(json_t *description, json_t *later)
{
	if (!json_array_size(later))
		return;
	int64_t since_ns = json_get_integer(json_array_get(later, 0), "start_ns");
	json_t *outages = json_array(), *outage;
	size_t index;

	json_array_foreach(json_object_get(description, "outages"), index, outage)
		if (json_get_integer(outage, "end_ns") < since_ns)
			json_array_append(outages, outage);
	json_array_extend(outages, later);
	json_object_set_new(description, "outages", outages);
}

void outages_select(json_t *description, const windows *list, int64_t shift_ns)
{
	json_t *outages = json_object_get(description, "outages");

	for (size_t index = json_array_size(outages); index-- > 0;) {
		json_t *outage = json_array_get(outages, index);
		int64_t start_ns = json_get_integer(outage, "start_ns"), end_ns = json_get_integer(outage, "end_ns");

		if (!windows_touch(list, start_ns, end_ns)) {
			json_array_remove(outages, index);
			continue;
		}
		json_set_integer(outage, "start_ns", saturated_difference(start_ns, shift_ns));
		json_set_integer(outage, "end_ns", saturated_difference(end_ns, shift_ns));
		if (json_get_boolean(outage, "unfinished"))
			json_object_set_new(description, LOWER_BOUND_KEY, json_true());
	}
}
