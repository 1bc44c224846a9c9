/* OpenTelemetry's profiles: one message as a file, or a message for each part of a push. */
#include "base/quantity.h"
#include "convert/export/otlp/otlp_writer.h"
#include "convert/export/series.h"

/* What OTLP recommends as the most for one request. */
enum { MESSAGE_SIZE_MAX = 64 << 20 };

struct otlp {
	struct output output;
	otlp_sums sums;
};

struct series {
	uint32_t name;
	struct owner owner;
	id_vector sums;
};

typedef MAP(struct series) series_map;

static struct error *add(void *self, struct event *event)
{
	aggregator_add(&((struct otlp *)self)->sums, event->count, event->weight, .schema = event->schema,
		       .task = event->task, .group = event->group, .stack = event->stack, .cpu = event->cpu);
	return NULL;
}

static struct error *finish_file(void *self)
{
	struct otlp *otlp = self;
	struct output *output = self;
	AUTO_VECTOR otlp_types types = {0};
	struct otlp_dates dates = {0};

	otlp_types_choose(&types, output->stream, &otlp->sums);
	struct otlp_writer *writer = otlp_writer_new(output, &types);

	vector_for_each(sum, &otlp->sums)
		otlp_writer_add(writer, sum);
	if (output->trace->start_unix_ns)
		dates.start_unix_ns = trace_unix_ns(output->trace, output->stream->start_ns);
	otlp_writer_close(writer, &dates, &output->pending);
	if (output->pending.count > MESSAGE_SIZE_MAX)
		diagnostics_warn(
			output->diagnostics,
			"%s has %s, which is more than an OTLP receiver takes at once; `tracectl push` sends a "
			"source in parts",
			output->name, size_text(output->pending.count).text);
	return NULL;
}

static uint32_t find_series(series_map *map, const struct output *output, const struct otlp_sum_key *key)
{
	AUTO_FREE char *clean = series_clean_name(output->stream->schemas.items[key->schema].name);
	struct owner owner = series_find_owner(output->pool, pool_task(output->pool, key->task)->cgroup);
	uint32_t identity[] = {pool_add_string(output->pool, clean), owner.unit, owner.container_id};
	struct series *series = map_slot(map, identity);

	series->name = identity[0];
	series->owner = owner;
	return series - map->items;
}

static void sort_into_series(const struct otlp *otlp, series_map *out)
{
	MAP(uint32_t) series_of_origins = {0};

	vector_for_each(sum, &otlp->sums) {
		uint32_t origin[] = {sum->key.schema, pool_task(otlp->output.pool, sum->key.task)->cgroup};
		uint32_t id = intern(&series_of_origins.keys, origin, sizeof(origin));

		if (id == series_of_origins.count)
			vector_push(&series_of_origins, find_series(out, &otlp->output, &sum->key));
		struct series *series = vector_slot(out, series_of_origins.items[id]);

		vector_push(&series->sums, sum->id);
	}
	map_free(&series_of_origins);
}

static void write_series(struct otlp *otlp, const struct series *series, const otlp_types *types,
			 struct otlp_dates *dates)
{
	struct output *output = &otlp->output;
	AUTO_JSON json_t *labels = series_labels(output->pool, pool_string(output->pool, series->name), series->owner);

	for (size_t next = 0; next < series->sums.count;) {
		AUTO_VECTOR byte_vector message = {0};
		struct otlp_writer *writer = otlp_writer_new(output, types);
		struct part_head head = {.protocol = "otlp", .labels = labels, .unix_ns = dates->start_unix_ns};

		for (size_t end = MIN(next + PART_SAMPLES_MAX, series->sums.count);
		     next < end && otlp_writer_size(writer) < PART_SIZE_FULL; next++) {
			const struct otlp_sum *sum = &otlp->sums.items[series->sums.items[next]];

			otlp_writer_add(writer, sum);
			head.record_count += sum->count;
		}
		head.profile_count = otlp_writer_close(writer, dates, &message);
		if (head.profile_count)
			series_write_part(output, &head, vector_bytes(&message));
	}
}

static struct error *finish_parts(void *self)
{
	struct otlp *otlp = self;
	AUTO_VECTOR otlp_types types = {0};
	struct otlp_dates dates = {.start_unix_ns = series_start_unix_ns(&otlp->output), .keeps_profiles_apart = true};
	series_map all_series = {0};

	otlp_types_choose(&types, otlp->output.stream, &otlp->sums);
	sort_into_series(otlp, &all_series);
	vector_for_each(series, &all_series) {
		write_series(otlp, series, &types, &dates);
		vector_free(&series->sums);
	}
	map_free(&all_series);
	map_free(&dates.profile_counts);
	return NULL;
}

static void free_state(void *self)
{
	aggregator_free(&((struct otlp *)self)->sums);
}

const struct exporter otlp_exporter = {
	.size = sizeof(struct otlp),
	.methods = {.add = add, .finish = finish_file, .free = free_state},
	.is_profile = true,
	.keeps_events_apart = true,
};

const struct exporter otlp_parts_exporter = {
	.size = sizeof(struct otlp),
	.methods = {.add = add, .finish = finish_parts, .free = free_state},
	.is_profile = true,
	.keeps_events_apart = true,
};
