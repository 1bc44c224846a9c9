#include "convert/export/otlp/otlp_types.h"

#include "convert/export/pprof/pprof_types.h"
#include "convert/export/series.h"

static struct otlp_type make_type(struct pool *pool, const char *name, const char *ending, const char *unit)
{
	AUTO_FREE char *whole = string_format("%s%s", name, ending), *clean = series_clean_name(whole);

	return (struct otlp_type){.name = pool_add_string(pool, clean), .unit = pool_add_string(pool, unit)};
}

/* These names do not depend on the other events, so that they stay the same from one window of a push to the next. */
static struct otlp_event_types name_after_event(struct pool *pool, const struct schema *schema)
{
	static const char *const endings[] = {[WEIGHT_CPU_NS] = "_cpu",
					      [WEIGHT_DELAY_NS] = "_delay",
					      [WEIGHT_COUNT] = "_total",
					      [WEIGHT_BYTES] = "_space"};
	struct otlp_event_types types = {.count = make_type(pool, schema->name, "", "count"), .divisor = 1};

	if (schema->role == ROLE_OFF_CPU && schema->weight == WEIGHT_DELAY_NS) {
		types.count = make_type(pool, "off_cpu", "_count", "count");
		types.weight = make_type(pool, "off_cpu", "", "nanoseconds");
	} else if (schema->weight) {
		types.weight = make_type(pool, schema->name, endings[schema->weight], schema_weight_unit(schema));
	}
	if (schema->is_uncounted)
		types.count = (struct otlp_type){0};
	return types;
}

static struct otlp_type copy_type(struct pool *pool, const struct pprof_types *types, uint32_t index)
{
	if (index == PPROF_NO_TYPE)
		return (struct otlp_type){0};
	return make_type(pool, types->list.items[index].name, "", types->list.items[index].unit);
}

static bool weighs_its_period(const otlp_sums *sums, uint32_t schema, uint64_t period)
{
	vector_for_each(sum, sums)
		if (sum->key.schema == schema && sum->weight != sum->count * period)
			return false;
	return true;
}

/* Stores know CPU samples as a count with a period, and work out the time from that. They would add a profile of the
 * time to it, so that is written only where the samples' periods differ. */
static void name_cpu_samples(struct otlp_event_types *types, const struct stream *stream, const otlp_sums *sums,
			     uint32_t id)
{
	const struct schema *schema = &stream->schemas.items[id];

	if (types->count.name && schema->period && weighs_its_period(sums, id, schema->period)) {
		types->count = make_type(stream->pool, "samples", "", "count");
		types->count.cpu_period_ns = schema->period;
		types->weight = (struct otlp_type){0};
		return;
	}
	types->weight = make_type(stream->pool, "cpu", "", "nanoseconds");
	types->weight.cpu_period_ns = schema->period ?: 1;
	types->divisor = 1;
}

void otlp_types_choose(otlp_types *out, const struct stream *stream, const otlp_sums *sums)
{
	CLEANUP(pprof_types_free) struct pprof_types given = {0};
	bool has_given_types = pprof_types_choose_given(&given, stream);
	const char *cpu_event = NULL; /* the one that has the usual names */

	for (uint32_t id = 0; id < stream->schemas.count; id++) {
		const struct schema *schema = &stream->schemas.items[id];
		struct otlp_event_types types = name_after_event(stream->pool, schema);

		/* Waits keep the name that stores know, also where they were read from a pprof file. */
		if (has_given_types && (schema->role != ROLE_OFF_CPU || stream->field_weight.name)) {
			types.count = copy_type(stream->pool, &given, given.events.items[id].count);
			types.weight = copy_type(stream->pool, &given, given.events.items[id].weight);
			types.divisor = given.events.items[id].divisor;
		}
		if (schema->is_selected && schema->weight == WEIGHT_CPU_NS && !stream->field_weight.name &&
		    !strcmp(schema->name, cpu_event = cpu_event ?: schema->name))
			name_cpu_samples(&types, stream, sums, id);
		vector_push(out, types);
	}
}
