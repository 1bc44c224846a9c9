#include "convert/export/speedscope_slices.h"

#include "convert/model/slice.h"

/* Looking further for a free lane would take time with the square of the slices. */
enum { LANES_TO_SEARCH = 256 };

struct evented_slice {
	uint64_t id, parent_id;
	int64_t start_ns, end_ns;
	uint32_t track, task, frame, lane;
};

void evented_add(struct evented *evented, const struct stream *stream, const struct event *event, uint32_t frame)
{
	const struct schema *schema = stream_schema(stream, event);
	const struct task *task = pool_task(stream->pool, event->task);
	uint32_t key[] = {pool_add_bytes(stream->pool, schema_read(schema, event, SLICE_TRACK).bytes), task->pid,
			  task->tid};
	const windows *selected = stream->windows;
	int64_t end_ns = event->span.start_ns + (int64_t)event->span.duration_ns;

	evented->schema = event->schema;
	vector_push(&evented->slices,
		    {schema_read(schema, event, SLICE_ID).number, schema_read(schema, event, SLICE_PARENT_ID).number,
		     MAX(event->span.start_ns, selected->items[0].start_ns),
		     MIN(end_ns, selected->items[selected->count - 1].end_ns),
		     intern(&evented->track_keys, key, sizeof(key)), event->task, frame});
}

static int compare_slices(const void *left, const void *right)
{
	return COMPARE(((const struct evented_slice *)left)->id, ((const struct evented_slice *)right)->id);
}

static int compare_lanes(const void *left, const void *right)
{
	const struct lane *a = left, *b = right;

	return COMPARE(a->name != 0, b->name != 0) ?: COMPARE(b->weight, a->weight) ?: COMPARE(a->track, b->track) ?: COMPARE(a->number, b->number);
}

/* `own` has the lanes of the slice's track. */
static uint32_t find_free_lane(struct evented *evented, id_vector *own, const struct evented_slice *slice)
{
	for (size_t index = 0; index < MIN(own->count, LANES_TO_SEARCH); index++)
		if (evented->lanes.items[own->items[index]].end_ns <= slice->start_ns)
			return own->items[index];
	vector_push(&evented->lanes,
		    {slice->track, slice->task, *(const uint32_t *)intern_key(&evented->track_keys, slice->track),
		     own->count, slice->start_ns});
	vector_push(own, evented->lanes.count - 1);
	return evented->lanes.count - 1;
}

void evented_arrange(struct evented *evented)
{
	AUTO_FREE id_vector *lanes_of_tracks =
		memory_allocate(intern_count(&evented->track_keys) + 1, sizeof(id_vector));

	vector_sort(&evented->slices, compare_slices);
	vector_for_each(slice, &evented->slices) {
		size_t count = vector_count_up_to(&evented->slices, id, slice->parent_id);
		const struct evented_slice *parent = count && evented->slices.items[count - 1].id == slice->parent_id
							     ? &evented->slices.items[count - 1]
							     : NULL;

		slice->parent_id = parent ? parent->id : 0;
		slice->lane = parent ? parent->lane : find_free_lane(evented, &lanes_of_tracks[slice->track], slice);
		struct lane *lane = &evented->lanes.items[slice->lane];

		lane->end_ns = MAX(lane->end_ns, slice->end_ns);
		lane->weight += parent ? 0 : slice->end_ns - slice->start_ns;
		vector_push(&lane->slices, slice - evented->slices.items);
	}
	for (uint32_t track = 0; track < intern_count(&evented->track_keys); track++)
		vector_free(&lanes_of_tracks[track]);
	vector_sort(&evented->lanes, compare_lanes);
}

/* The viewer refuses a time that goes back, as the end of a slice that outlasts its parent would. */
static void write_event(struct output *output, char type, uint32_t frame, int64_t time_ns, int64_t *last_ns)
{
	byte_vector *out = &output->pending;

	text_append_raw(out, *last_ns < 0 ? "" : ",");
	text_append_raw(out, type == 'O' ? "{\"type\":\"O\",\"frame\":" : "{\"type\":\"C\",\"frame\":");
	text_append_decimal(out, frame);
	text_append_raw(out, ",\"at\":");
	text_append_decimal(out, *last_ns = MAX(*last_ns, time_ns));
	vector_push(out, '}');
	output_flush_if_full(output);
}

void evented_write(const struct evented *evented, const struct lane *lane, struct output *output)
{
	AUTO_VECTOR VECTOR(const struct evented_slice *) open = {0};
	int64_t last_ns = -1;

	text_append_format(&output->pending,
			   ",\"unit\":\"nanoseconds\",\"startValue\":%lld,\"endValue\":%lld,\"events\":[",
			   (long long)lane->start_ns, (long long)lane->end_ns);
	for (size_t index = 0; index <= lane->slices.count; index++) {
		const struct evented_slice *next =
			index < lane->slices.count ? &evented->slices.items[lane->slices.items[index]] : NULL;

		for (; open.count && (!next || open.items[open.count - 1]->id != next->parent_id); open.count--)
			write_event(output, 'C', open.items[open.count - 1]->frame, open.items[open.count - 1]->end_ns,
				    &last_ns);
		if (!next)
			break;
		write_event(output, 'O', next->frame, next->start_ns, &last_ns);
		vector_push(&open, next);
	}
	vector_push(&output->pending, ']');
}

void evented_free(struct evented *evented)
{
	vector_for_each(lane, &evented->lanes)
		vector_free(&lane->slices);
	vector_free(&evented->lanes);
	vector_free(&evented->slices);
	intern_table_free(&evented->track_keys);
}
