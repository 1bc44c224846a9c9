#include "convert/export/pprof_types.h"

/* Every sample has a value for every event, so past this many, those without records are left out. */
enum { IDLE_EVENTS_MAX = 16 };

static bool is_call_delay(const struct schema *schema)
{
	return schema->weight == WEIGHT_DELAY_NS && schema->role != ROLE_OFF_CPU;
}

/* A type has its plain name unless another has taken that. */
static size_t add_type(struct pprof_types *types, const char *owner, const char *name, const char *unit,
		       bool may_be_plain)
{
	vector_for_each(type, &types->list)
		may_be_plain &= strcmp(type->name, name) != 0;
	vector_push(&types->list, {may_be_plain ? string_copy(name) : string_format("%s_%s", owner, name), unit});
	return types->list.count - 1;
}

static void add_weight(struct pprof_types *types, const struct schema *schema, bool may_be_plain)
{
	static const char *const names[] = {[WEIGHT_CPU_NS] = "cpu",
					    [WEIGHT_DELAY_NS] = "delay",
					    [WEIGHT_COUNT] = "total",
					    [WEIGHT_BYTES] = "space"};

	if (schema->weight)
		add_type(types, schema->name, names[schema->weight],
			 measure_unit(&(struct measure){.weight = schema->weight}), may_be_plain);
}

static void add_event(struct pprof_types *types, const struct schema *schema, bool sums_delays)
{
	if (!schema->is_uncounted)
		add_type(types, "", schema->name, "count", true);
	add_weight(types, schema,
		   schema->weight == WEIGHT_CPU_NS || (schema->weight == WEIGHT_DELAY_NS && !sums_delays));
}

void pprof_types_of_event(struct pprof_types *types, const struct trace *trace, const struct schema *schema)
{
	if (!schema->is_uncounted)
		add_type(types, "", "samples", "count", true);
	add_weight(types, schema, true);
	types->default_index = types->list.count - 1;
	types->period = schema->period;
	memset(vector_extend(&types->firsts, trace->schemas.count), 0, trace->schemas.count * sizeof(uint32_t));
}

static void mark_shown(const struct trace *trace, const struct sums *sums, bool *is_shown)
{
	size_t selected_count = 0;
	bool has_any = sums->sums.count > 0;

	vector_for_each(sum, &sums->sums)
		is_shown[sum->key.schema] = true;
	vector_for_each(schema, &trace->schemas)
		selected_count += schema->is_selected;
	for (size_t index = 0; index < trace->schemas.count; index++) {
		is_shown[index] |=
			trace->schemas.items[index].is_selected && (selected_count <= IDLE_EVENTS_MAX || !has_any);
		has_any |= is_shown[index];
	}
}

/* An event may come in two layouts, from two kernels. Gives the number of schemas if it is the first. */
static size_t find_namesake(const struct trace *trace, const struct schema *schema, const bool *is_shown)
{
	for (size_t index = 0; &trace->schemas.items[index] != schema; index++)
		if (is_shown[index] && trace->schemas.items[index].weight == schema->weight &&
		    !strcmp(trace->schemas.items[index].name, schema->name))
			return index;
	return trace->schemas.count;
}

void pprof_types_choose(struct pprof_types *types, const struct trace *trace, const struct sums *sums)
{
	AUTO_FREE bool *is_shown = memory_allocate(trace->schemas.count, sizeof(bool));
	const struct schema *first = NULL;
	size_t call_count = 0;

	mark_shown(trace, sums, is_shown);
	for (size_t index = 0; index < trace->schemas.count; index++)
		call_count += is_shown[index] && is_call_delay(&trace->schemas.items[index]);
	vector_for_each(schema, &trace->schemas) {
		vector_push(&types->firsts, types->list.count);
		if (!is_shown[schema - trace->schemas.items])
			continue;
		size_t namesake = find_namesake(trace, schema, is_shown);

		if (namesake < trace->schemas.count) {
			types->firsts.items[types->firsts.count - 1] = types->firsts.items[namesake];
			continue;
		}
		add_event(types, schema, call_count > 1 || (call_count && schema->role == ROLE_OFF_CPU));
		if (!first) {
			first = schema;
			types->default_index = types->list.count - 1;
			types->period = schema->period;
		}
	}
	if (call_count > 1)
		types->delay_index = add_type(types, "calls", "delay", "nanoseconds", true);
	if (call_count > 1 && first && is_call_delay(first))
		types->default_index = types->delay_index;
	types->wall_clock = measure_wall_clock(trace);
	if (types->wall_clock.kind)
		types->wall_index = add_type(types, "", "wall", "nanoseconds", true);
}

void pprof_types_fill(const struct pprof_types *types, const struct trace *trace, const struct sum *sum,
		      int64_t *values)
{
	const struct schema *schema = &trace->schemas.items[sum->key.schema];
	size_t first = types->firsts.items[sum->key.schema];

	memset(values, 0, types->list.count * sizeof(*values));
	values[first] = (int64_t)sum->count;
	if (schema->weight)
		values[first + !schema->is_uncounted] = (int64_t)sum->weight;
	if (types->delay_index && is_call_delay(schema))
		values[types->delay_index] = (int64_t)sum->weight;
	if (measure_includes(&types->wall_clock, trace, sum->key.schema))
		values[types->wall_index] = (int64_t)sum->weight;
}

void pprof_types_free(struct pprof_types *types)
{
	vector_for_each(type, &types->list)
		free(type->name);
	vector_free(&types->list);
	vector_free(&types->firsts);
}
