#include "convert/model/measure.h"

#define NO_SCHEMA UINT32_MAX

static bool is_cpu_time(const struct schema *schema)
{
	return schema->weight == WEIGHT_CPU_NS;
}

static bool is_off_cpu_time(const struct schema *schema)
{
	return schema->role == ROLE_OFF_CPU && schema->weight;
}

static bool is_delay(const struct schema *schema)
{
	return schema->weight == WEIGHT_DELAY_NS;
}

/* A call's exit adds nothing to what its enter says, nor a slice's ends to the slice. */
static bool is_no_exit(const struct schema *schema)
{
	return schema->role != ROLE_CALL_EXIT && schema->role != ROLE_SLICE_MARK;
}

static bool is_any(const struct schema *schema)
{
	return true;
}

static uint32_t find(const struct trace *trace, bool (*is_wanted)(const struct schema *))
{
	vector_for_each(schema, &trace->schemas)
		if (trace_expects(trace, schema) && is_wanted(schema))
			return schema - trace->schemas.items;
	return NO_SCHEMA;
}

struct measure measure_wall_clock(const struct trace *trace)
{
	struct measure measure = {MEASURE_WALL_CLOCK, WEIGHT_DELAY_NS, find(trace, is_cpu_time),
				  find(trace, is_off_cpu_time)};

	return measure.first == NO_SCHEMA || measure.second == NO_SCHEMA ? (struct measure){0} : measure;
}

static struct measure measure_like(struct trace *trace, uint32_t first)
{
	if (first == NO_SCHEMA)
		return (struct measure){MEASURE_ALL};
	const struct schema *schema = &trace->schemas.items[first];
	struct measure measure = measure_wall_clock(trace);
	bool has_kin = !schema->weight || (is_delay(schema) && !is_off_cpu_time(schema));

	if (!measure_includes(&measure, trace, first))
		measure = (struct measure){has_kin ? MEASURE_LIKE_FIRST : MEASURE_ONE, schema->weight, first};
	const char *left_out = NULL;
	size_t count = 0;

	vector_for_each(other, &trace->schemas)
		if (trace_expects(trace, other) && is_no_exit(other) &&
		    !measure_includes(&measure, trace, other - trace->schemas.items) && !count++)
			left_out = other->name;
	if (count == 1)
		trace_warn(trace, "%s is left out, since it does not add up with %s; choose with --event", left_out,
			   schema->name);
	else if (count)
		trace_warn(
			trace,
			"%zu events, such as %s, are left out, since they do not add up with %s; choose with --event",
			count, left_out, schema->name);
	return measure;
}

struct measure measure_choose(struct trace *trace)
{
	uint32_t first = find(trace, is_no_exit);

	return measure_like(trace, first == NO_SCHEMA ? find(trace, is_any) : first);
}

struct measure measure_of_waits(struct trace *trace)
{
	uint32_t first = find(trace, is_delay);
	bool is_unasked = first != NO_SCHEMA && trace->schemas.items[first].is_uncounted;

	return measure_like(trace, is_unasked && find(trace, is_no_exit) != first ? NO_SCHEMA : first);
}

bool measure_includes(const struct measure *measure, const struct trace *trace, uint32_t id)
{
	if (measure->kind != MEASURE_LIKE_FIRST)
		return (measure->kind == MEASURE_ALL && !trace->schemas.items[id].is_uncounted) ||
		       (measure->kind &&
			(id == measure->first || (measure->kind == MEASURE_WALL_CLOCK && id == measure->second)));
	const struct schema *first = &trace->schemas.items[measure->first], *schema = &trace->schemas.items[id];

	return schema->weight == first->weight && is_no_exit(schema) == is_no_exit(first) && !is_off_cpu_time(schema);
}

const char *measure_unit(const struct measure *measure)
{
	return weight_is_time(measure->weight) ? "nanoseconds" : measure->weight == WEIGHT_BYTES ? "bytes" : "count";
}
