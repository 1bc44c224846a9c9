/* Profiles that Pyroscope takes: a series for each event and unit or container, in parts that keep within its limits.
 * docs/protocol.md has the layout. */
#include "base/clock.h"
#include "base/json.h"
#include "convert/export/exporter.h"
#include "convert/export/pprof_comments.h"
#include "convert/export/pprof_writer.h"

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
	struct sums sums;
};

struct pyroscope {
	struct intern_table keys, origins;
	VECTOR(struct series) series;
	id_vector series_of_origins;
	const char *cpu_event; /* the one that has the usual name */
};

/* A profile's type is its names joined by colons, and must also be a metric's name. */
static uint32_t name_profile(struct pyroscope *pyroscope, struct trace *trace, const struct schema *schema)
{
	AUTO_FREE char *name =
		string_format("%s%s", isalpha((unsigned char)*schema->name) ? "" : "event_", schema->name);

	if (schema->weight == WEIGHT_CPU_NS &&
	    !strcmp(schema->name, pyroscope->cpu_event = pyroscope->cpu_event ?: schema->name))
		return trace_add_string(trace, "process_cpu");
	for (char *next = name; *next; next++)
		*next = isalnum((unsigned char)*next) ? *next : '_';
	return trace_add_string(trace, name);
}

/* Container runtimes name a cgroup ID, or RUNTIME-ID.scope. */
static const char *find_container_id(const char *name)
{
	const char *id = strrchr(name, '-') ? strrchr(name, '-') + 1 : name;

	return strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH ? id : NULL;
}

/* The innermost unit counts, unless it is inside a container or is one. */
static void find_owner(struct trace *trace, uint32_t cgroup, struct series_key *key)
{
	AUTO_FREE char *path = string_copy(trace_string(trace, cgroup));
	char *rest = path;

	for (const char *name; !key->container && (name = strsep(&rest, "/"));) {
		const char *id = find_container_id(name);

		if (id)
			*key = (struct series_key){
				key->name, 0,
				trace_add_bytes(trace, (struct bytes){(const uint8_t *)id, CONTAINER_SHORT_ID_LENGTH})};
		else if (string_ends_with(name, ".service") || string_ends_with(name, ".scope"))
			key->unit = trace_add_string(trace, name);
	}
}

static uint32_t find_series(struct pyroscope *pyroscope, struct trace *trace, uint32_t schema, uint32_t cgroup)
{
	struct series_key key = {name_profile(pyroscope, trace, &trace->schemas.items[schema])};

	find_owner(trace, cgroup, &key);
	uint32_t identity[] = {key.name, key.unit, key.container, trace->schemas.items[schema].weight};
	uint32_t id = intern(&pyroscope->keys, identity, sizeof(identity));

	if (id == pyroscope->series.count)
		vector_push(&pyroscope->series, {key, schema});
	return id;
}

static void add(struct output *output, const struct event *event)
{
	struct pyroscope *pyroscope = output->state;
	uint32_t origin[] = {event->schema, trace_task(output->trace, event->task)->cgroup};
	uint32_t id = intern(&pyroscope->origins, origin, sizeof(origin));

	if (id == pyroscope->series_of_origins.count)
		vector_push(&pyroscope->series_of_origins, find_series(pyroscope, output->trace, origin[0], origin[1]));
	sums_add(&pyroscope->series.items[pyroscope->series_of_origins.items[id]].sums, event);
}

static json_t *describe_series(const struct trace *trace, const struct series *series)
{
	json_t *labels = json_object();

	json_set_string(labels, "__name__", trace_string(trace, series->key.name));
	if (series->key.unit)
		json_set_string(labels, "unit", trace_string(trace, series->key.unit));
	if (series->key.container)
		json_set_string(labels, "container", trace_string(trace, series->key.container));
	return labels;
}

static void write_series(struct output *output, const struct series *series, const string_vector *comments,
			 int64_t *unix_ns)
{
	const struct trace *trace = output->trace;
	CLEANUP(pprof_types_free) struct pprof_types types = {0};

	pprof_types_of_event(&types, &trace->schemas.items[series->schema]);
	/* Of two profiles with the same labels and time, Pyroscope keeps one. The user's labels can make series alike.
	 */
	for (size_t next = 0; next < series->sums.sums.count; *unix_ns = saturated_sum(*unix_ns, NS_PER_MS)) {
		AUTO_VECTOR byte_vector profile = {0};
		struct pprof_writer *writer = pprof_writer_new(trace, &types, &profile);
		uint64_t record_count = 0;

		for (size_t end = next + PART_SAMPLES_MAX;
		     next < end && next < series->sums.sums.count && pprof_writer_size(writer) < PART_SIZE_FULL;
		     next++) {
			pprof_writer_add(writer, &series->sums.sums.items[next], 1);
			record_count += series->sums.sums.items[next].count;
		}
		size_t raw_size = pprof_writer_close(writer, comments, *unix_ns);
		AUTO_JSON json_t *head =
			json_pack("{s:o, s:I, s:I, s:I, s:I}", "labels", describe_series(trace, series), "unix_ns",
				  (json_int_t)*unix_ns, "records", (json_int_t)(record_count & INT64_MAX), "raw_size",
				  (json_int_t)raw_size, "size", (json_int_t)profile.count);
		AUTO_FREE char *line = json_dumps(head, JSON_COMPACT);

		text_append_format(&output->pending, "%s\n", line);
		byte_vector_append(&output->pending, profile.items, profile.count);
		output_flush_if_full(output);
	}
}

static struct error *finish(struct output *output)
{
	const struct pyroscope *pyroscope = output->state;
	const struct trace *trace = output->trace;
	bool is_dated = trace->start_unix_ns && !json_get_boolean(output->view, "dated_now");
	int64_t unix_ns = is_dated ? trace_unix_ns(trace, trace->view_start_ns) : clock_read_ns(CLOCK_REALTIME);
	AUTO_STRINGS string_vector comments = {0};

	pprof_comments_list(trace, &(task_times){0}, &comments);
	vector_for_each(series, &pyroscope->series)
		write_series(output, series, &comments, &unix_ns);
	return NULL;
}

static void free_state(void *state)
{
	struct pyroscope *pyroscope = state;

	vector_for_each(series, &pyroscope->series)
		sums_free(&series->sums);
	vector_free(&pyroscope->series);
	vector_free(&pyroscope->series_of_origins);
	intern_table_free(&pyroscope->keys);
	intern_table_free(&pyroscope->origins);
}

const struct exporter pyroscope_exporter = {"pyroscope", sizeof(struct pyroscope),  true, NULL, add, finish,
					    free_state,	 .keeps_events_apart = true};
