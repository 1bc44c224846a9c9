/* Profiles that Pyroscope takes: a series for each event and unit or container, in parts that keep within its limits.
 * docs/reference/protocol.md has the layout. */
#include "base/clock.h"
#include "convert/export/pprof/pprof_comments.h"
#include "convert/export/pprof/pprof_writer.h"
#include "convert/export/series.h"

enum { CONTAINER_SHORT_ID_LENGTH = 12 };

struct series {
	uint32_t name; /* the id of a string */
	struct owner owner;
	uint32_t schema;
	stack_sums sums;
};

struct pyroscope {
	struct output output;
	MAP(struct series) series;
	MAP(uint32_t) series_of_origins;
	const char *cpu_event; /* the one that has the usual name */
};

static uint32_t name_profile(struct pyroscope *pyroscope, const struct stream *stream, const struct schema *schema)
{
	AUTO_FREE char *name = series_clean_name(schema->name);

	if (schema->weight == WEIGHT_CPU_NS &&
	    !strcmp(schema->name, pyroscope->cpu_event = pyroscope->cpu_event ?: schema->name))
		return pool_add_string(stream->pool, "process_cpu");
	return pool_add_string(stream->pool, name);
}

static uint32_t find_series(struct pyroscope *pyroscope, uint32_t schema, uint32_t cgroup)
{
	const struct stream *stream = pyroscope->output.stream;
	uint32_t name = name_profile(pyroscope, stream, &stream->schemas.items[schema]);
	struct owner owner = series_find_owner(stream->pool, cgroup);
	uint32_t identity[] = {name, owner.unit, owner.container_id, stream->schemas.items[schema].weight};
	uint32_t id = intern(&pyroscope->series.keys, identity, sizeof(identity));

	if (id == pyroscope->series.count)
		vector_push(&pyroscope->series, {.name = name, .owner = owner, .schema = schema});
	return id;
}

static struct error *add(void *self, struct event *event)
{
	struct pyroscope *pyroscope = self;
	uint32_t origin[] = {event->schema, pool_task(pyroscope->output.pool, event->task)->cgroup};
	uint32_t id = intern(&pyroscope->series_of_origins.keys, origin, sizeof(origin));

	if (id == pyroscope->series_of_origins.count)
		vector_push(&pyroscope->series_of_origins, find_series(pyroscope, origin[0], origin[1]));
	sums_add(&pyroscope->series.items[pyroscope->series_of_origins.items[id]].sums, event);
	return NULL;
}

static json_t *describe_series(const struct stream *stream, const struct series *series)
{
	json_t *labels = series_labels(stream->pool, pool_string(stream->pool, series->name), series->owner);

	if (series->owner.container_id)
		json_object_set_new(
			labels, "container",
			json_stringn(pool_string(stream->pool, series->owner.container_id), CONTAINER_SHORT_ID_LENGTH));
	return labels;
}

static void write_series(struct output *output, const struct series *series, const string_vector *comments,
			 int64_t *unix_ns)
{
	const struct stream *stream = output->stream;
	CLEANUP(pprof_types_free) struct pprof_types types = {0};
	AUTO_JSON json_t *labels = describe_series(stream, series);

	pprof_types_of_event(&types, &stream->schemas.items[series->schema]);
	/* Of two profiles with the same labels and time, Pyroscope keeps one. The user's labels can make series alike.
	 */
	for (size_t next = 0; next < series->sums.count; *unix_ns = saturated_sum(*unix_ns, NS_PER_MS)) {
		AUTO_VECTOR byte_vector profile = {0};
		struct pprof_writer *writer = pprof_writer_new(stream, &types, &profile);
		struct part_head head = {
			.protocol = "pyroscope", .labels = labels, .unix_ns = *unix_ns, .profile_count = 1};

		for (size_t end = next + PART_SAMPLES_MAX;
		     next < end && next < series->sums.count && pprof_writer_size(writer) < PART_SIZE_FULL; next++) {
			pprof_writer_add(writer, &series->sums.items[next], 1);
			head.record_count += series->sums.items[next].count;
		}
		pprof_writer_close(writer, comments, *unix_ns);
		series_write_part(output, &head, vector_bytes(&profile));
	}
}

static struct error *finish(void *self)
{
	struct output *output = self;
	const struct pyroscope *pyroscope = self;
	int64_t unix_ns = series_start_unix_ns(output);
	AUTO_STRINGS string_vector comments = {0};

	pprof_comments_list(output, &(task_times){0}, &comments);
	vector_for_each(series, &pyroscope->series)
		write_series(output, series, &comments, &unix_ns);
	return NULL;
}

static void free_state(void *self)
{
	struct pyroscope *pyroscope = self;

	vector_for_each(series, &pyroscope->series)
		aggregator_free(&series->sums);
	map_free(&pyroscope->series);
	map_free(&pyroscope->series_of_origins);
}

const struct exporter pyroscope_exporter = {
	.size = sizeof(struct pyroscope),
	.methods = {.add = add, .finish = finish, .free = free_state},
	.is_profile = true,
	.keeps_events_apart = true,
};
