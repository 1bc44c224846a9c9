/* Profiles that Pyroscope takes: a series for each event and unit or container, in parts that keep within its limits.
 * docs/protocol.md has the layout. */
#include "base/clock.h"
#include "base/json.h"
#include "convert/export/pprof/pprof_comments.h"
#include "convert/export/pprof/pprof_writer.h"

#include <ctype.h>

enum {
	PART_SAMPLES_MAX = 16000,
	/* A profile may have 4 MiB, but the rate limiter never lets more than 2 MiB pass at once. A part ends with the
	 * sample that takes it past this. */
	PART_SIZE_FULL = 1 << 20,
	CONTAINER_ID_LENGTH = 64,
	CONTAINER_SHORT_ID_LENGTH = 12,
};

/* Ids of strings. */
struct series_key {
	uint32_t name, unit, container;
};

struct series {
	struct series_key key;
	uint32_t schema;
	stack_sums sums;
};

struct pyroscope {
	struct output output;
	MAP(struct series) series;
	MAP(uint32_t) series_of_origins;
	const char *cpu_event; /* the one that has the usual name */
};

/* A profile's type is its names joined by colons, and must also be a metric's name. */
static uint32_t name_profile(struct pyroscope *pyroscope, const struct stream *stream, const struct schema *schema)
{
	AUTO_FREE char *name =
		string_format("%s%s", isalpha((unsigned char)*schema->name) ? "" : "event_", schema->name);

	if (schema->weight == WEIGHT_CPU_NS &&
	    !strcmp(schema->name, pyroscope->cpu_event = pyroscope->cpu_event ?: schema->name))
		return pool_add_string(stream->pool, "process_cpu");
	for (char *next = name; *next; next++)
		*next = isalnum((unsigned char)*next) ? *next : '_';
	return pool_add_string(stream->pool, name);
}

/* Container runtimes name a cgroup ID, or RUNTIME-ID.scope. */
static const char *find_container_id(const char *name)
{
	const char *id = strrchr(name, '-') ? strrchr(name, '-') + 1 : name;

	return strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH ? id : NULL;
}

/* The innermost unit counts, unless it is inside a container or is one. */
static void find_owner(const struct stream *stream, uint32_t cgroup, struct series_key *key)
{
	AUTO_FREE char *path = string_copy(pool_string(stream->pool, cgroup));
	char *rest = path;

	for (const char *name; !key->container && (name = strsep(&rest, "/"));) {
		const char *id = find_container_id(name);

		if (id)
			*key = (struct series_key){
				key->name, 0,
				pool_add_bytes(stream->pool,
					       (struct bytes){(const uint8_t *)id, CONTAINER_SHORT_ID_LENGTH})};
		else if (string_ends_with(name, ".service") || string_ends_with(name, ".scope"))
			key->unit = pool_add_string(stream->pool, name);
	}
}

static uint32_t find_series(struct pyroscope *pyroscope, uint32_t schema, uint32_t cgroup)
{
	const struct stream *stream = pyroscope->output.stream;
	struct series_key key = {name_profile(pyroscope, stream, &stream->schemas.items[schema])};

	find_owner(stream, cgroup, &key);
	uint32_t identity[] = {key.name, key.unit, key.container, stream->schemas.items[schema].weight};
	uint32_t id = intern(&pyroscope->series.keys, identity, sizeof(identity));

	if (id == pyroscope->series.count)
		vector_push(&pyroscope->series, {key, schema});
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
	json_t *labels = json_object();

	json_set_string(labels, "__name__", pool_string(stream->pool, series->key.name));
	if (series->key.unit)
		json_set_string(labels, "unit", pool_string(stream->pool, series->key.unit));
	if (series->key.container)
		json_set_string(labels, "container", pool_string(stream->pool, series->key.container));
	return labels;
}

static void write_series(struct output *output, const struct series *series, const string_vector *comments,
			 int64_t *unix_ns)
{
	const struct stream *stream = output->stream;
	CLEANUP(pprof_types_free) struct pprof_types types = {0};

	pprof_types_of_event(&types, &stream->schemas.items[series->schema]);
	/* Of two profiles with the same labels and time, Pyroscope keeps one. The user's labels can make series alike.
	 */
	for (size_t next = 0; next < series->sums.count; *unix_ns = saturated_sum(*unix_ns, NS_PER_MS)) {
		AUTO_VECTOR byte_vector profile = {0};
		struct pprof_writer *writer = pprof_writer_new(stream, &types, &profile);
		uint64_t record_count = 0;

		for (size_t end = next + PART_SAMPLES_MAX;
		     next < end && next < series->sums.count && pprof_writer_size(writer) < PART_SIZE_FULL; next++) {
			pprof_writer_add(writer, &series->sums.items[next], 1);
			record_count += series->sums.items[next].count;
		}
		size_t raw_size = pprof_writer_close(writer, comments, *unix_ns);
		AUTO_JSON json_t *head =
			json_pack("{s:o, s:I, s:I, s:I, s:I}", "labels", describe_series(stream, series), "unix_ns",
				  (json_int_t)*unix_ns, "records", (json_int_t)(record_count & INT64_MAX), "raw_size",
				  (json_int_t)raw_size, "size", (json_int_t)profile.count);
		AUTO_FREE char *line = json_dumps(head, JSON_COMPACT);

		text_append_format(&output->pending, "%s\n", line);
		byte_vector_append(&output->pending, profile.items, profile.count);
		output_flush_if_full(output);
	}
}

static struct error *finish(void *self)
{
	struct output *output = self;
	const struct pyroscope *pyroscope = self;
	const struct stream *stream = output->stream;
	bool is_dated = stream->trace->start_unix_ns && !output->view->dated_now;
	int64_t unix_ns = is_dated ? trace_unix_ns(stream->trace, stream->start_ns) : clock_read_ns(CLOCK_REALTIME);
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
