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

static bool is_operation_time(const struct schema *schema)
{
	return schema->role == ROLE_OPERATION && schema->weight;
}

static bool is_delay(const struct schema *schema)
{
	return schema->weight == WEIGHT_DELAY_NS;
}

/* A call's exit adds nothing to what its enter says, nor a slice's ends to the slice. */
static bool is_no_exit(const struct schema *schema)
{
	return schema->role != ROLE_CALL_EXIT && !schema->counts_exits && schema->role != ROLE_SLICE_MARK;
}

static bool is_any(const struct schema *schema)
{
	return true;
}

static uint32_t find(const struct stream *stream, bool (*is_wanted)(const struct schema *))
{
	vector_for_each(schema, &stream->schemas)
		if (stream_expects(stream, schema) && is_wanted(schema))
			return schema - stream->schemas.items;
	return NO_SCHEMA;
}

/* A profile's default measure holds even where it is 0 throughout, as memory in use may be. */
static uint32_t find_default(const struct stream *stream)
{
	if (stream->trace->has_separate_measures && stream->schemas.count && stream->schemas.items->is_selected)
		return 0;
	uint32_t first = find(stream, is_no_exit);

	return first == NO_SCHEMA ? find(stream, is_any) : first;
}

struct measure measure_wall_clock(const struct stream *stream)
{
	struct measure measure = {MEASURE_WALL_CLOCK, WEIGHT_DELAY_NS, find(stream, is_cpu_time),
				  find(stream, is_off_cpu_time)};

	if (stream->trace->has_separate_measures || measure.first == NO_SCHEMA || measure.second == NO_SCHEMA)
		return (struct measure){0};
	return measure;
}

static struct measure measure_like(const struct stream *stream, struct diagnostics *diagnostics, uint32_t first)
{
	if (stream->field_weight.name)
		return (struct measure){.kind = MEASURE_ALL,
					.weight = stream->field_weight.kind,
					.decimals = stream->field_weight.decimals};
	if (first == NO_SCHEMA)
		return (struct measure){MEASURE_ALL};
	const struct schema *schema = &stream->schemas.items[first];
	struct measure measure = measure_wall_clock(stream);
	/* An operation may lie within a system call or another operation, so their times do not add up. */
	bool has_kin = !stream->trace->has_separate_measures && !is_operation_time(schema) &&
		       (!schema->weight || (is_delay(schema) && !is_off_cpu_time(schema)));

	if (!measure_includes(&measure, stream, first))
		measure = (struct measure){.kind = has_kin ? MEASURE_LIKE_FIRST : MEASURE_ONE,
					   .weight = schema->weight,
					   .first = first,
					   .decimals = schema_decimals(schema)};
	/* Such a profile has chosen its default itself, and its other measures are no records that go missing. */
	if (stream->trace->has_separate_measures)
		return measure;
	const char *left_out = NULL;
	size_t count = 0;

	vector_for_each(other, &stream->schemas)
		if (stream_expects(stream, other) && is_no_exit(other) &&
		    !measure_includes(&measure, stream, other - stream->schemas.items) && !count++)
			left_out = other->name;
	if (count == 1)
		diagnostics_warn(diagnostics, "%s is left out, since it does not add up with %s; choose with --event",
				 left_out, schema->name);
	else if (count)
		diagnostics_warn(
			diagnostics,
			"%zu events, such as %s, are left out, since they do not add up with %s; choose with --event",
			count, left_out, schema->name);
	return measure;
}

struct measure measure_choose(const struct stream *stream, struct diagnostics *diagnostics)
{
	return measure_like(stream, diagnostics, find_default(stream));
}

struct measure measure_of_waits(const struct stream *stream, struct diagnostics *diagnostics)
{
	if (stream->trace->has_separate_measures)
		return measure_choose(stream, diagnostics);
	uint32_t first = find(stream, is_delay);
	bool is_unasked = first != NO_SCHEMA && stream->schemas.items[first].is_uncounted;

	return measure_like(stream, diagnostics, is_unasked && find(stream, is_no_exit) != first ? NO_SCHEMA : first);
}

bool measure_includes(const struct measure *measure, const struct stream *stream, uint32_t id)
{
	if (measure->kind != MEASURE_LIKE_FIRST)
		return (measure->kind == MEASURE_ALL && !stream->schemas.items[id].is_uncounted) ||
		       (measure->kind &&
			(id == measure->first || (measure->kind == MEASURE_WALL_CLOCK && id == measure->second)));
	const struct schema *first = &stream->schemas.items[measure->first], *schema = &stream->schemas.items[id];

	return schema->weight == first->weight && is_no_exit(schema) == is_no_exit(first) && !is_off_cpu_time(schema) &&
	       !is_operation_time(schema);
}

const char *measure_unit(const struct measure *measure)
{
	static const char *const counts[] = {"count", "thousandths", "millionths", "billionths"};

	if (weight_is_time(measure->weight))
		return "nanoseconds";
	return measure->weight == WEIGHT_BYTES ? "bytes" : counts[measure->decimals / DECIMALS_STEP];
}

const char *schema_weight_unit(const struct schema *schema)
{
	return measure_unit(&(struct measure){.weight = schema->weight, .decimals = schema_decimals(schema)});
}

void text_append_weight(byte_vector *out, uint64_t weight, uint8_t decimals)
{
	uint64_t divisor = decimals_divisor(decimals), fraction = weight % divisor;

	text_append_decimal(out, weight / divisor);
	if (!fraction)
		return;
	text_append_format(out, ".%0*llu", decimals, (unsigned long long)fraction);
	while (out->items[out->count - 1] == '0')
		out->count--;
}
