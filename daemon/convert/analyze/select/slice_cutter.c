#include "convert/analyze/select/slice_cutter.h"

#include "convert/model/slice.h"

bool slice_cutter_take(struct slice_cutter *cutter, const windows *list, const struct schema *schema,
		       struct event *event)
{
	if (list->count == 1 && list->items->start_ns == INT64_MIN && list->items->end_ns == INT64_MAX)
		return true;
	int64_t start_ns = event->span.start_ns;
	uint64_t inside_ns = windows_overlap(list, start_ns, event->span.duration_ns);

	if (!inside_ns) {
		event->weight = 0;
		return windows_touch(list, start_ns, start_ns);
	}
	uint64_t id = schema_read(schema, event, SLICE_ID).number;
	struct value parent = schema_read(schema, event, SLICE_PARENT_ID);
	const uint64_t *children_ns = map_find(&cutter->children_ns, id);

	if (inside_ns < event->span.duration_ns)
		event->weight = inside_ns - MIN(inside_ns, children_ns ? *children_ns : 0);
	if (parent.kind != VALUE_NULL)
		*map_slot(&cutter->children_ns, parent.number) += inside_ns;
	return true;
}

void slice_cutter_free(struct slice_cutter *cutter)
{
	map_free(&cutter->children_ns);
}
