#include "convert/import/pprof/events.h"

#include "base/clock.h"
#include "convert/import/pprof/locations.h"
#include "convert/model/measure.h"

struct unit {
	enum weight_kind weight; /* WEIGHT_NONE for a type that counts */
	uint64_t factor;
	uint8_t decimals;
};

static struct unit unit_of(const Pprof__Profile *message, const Pprof__ValueType *type)
{
	static const struct {
		const char *plural, *singular, *symbol;
		uint64_t factor;
		bool is_time;
	} units[] = {
		{.plural = "nanoseconds", .singular = "nanosecond", .symbol = "ns", .factor = 1, .is_time = true},
		{.plural = "microseconds", .singular = "microsecond", .symbol = "us", .factor = 1000, .is_time = true},
		{.plural = "milliseconds",
		 .singular = "millisecond",
		 .symbol = "ms",
		 .factor = NS_PER_MS,
		 .is_time = true},
		{.plural = "seconds", .singular = "second", .symbol = "s", .factor = NS_PER_SECOND, .is_time = true},
		{.plural = "bytes", .singular = "byte", .symbol = "B", .factor = 1},
		{.plural = "kilobytes", .singular = "kilobyte", .symbol = "kB", .factor = 1 << 10},
		{.plural = "megabytes", .singular = "megabyte", .symbol = "MB", .factor = 1 << 20},
	};
	const char *unit = pprof_text(message, type->unit), *name = pprof_text(message, type->type);
	enum weight_kind time = string_ends_with(name, "cpu") ? WEIGHT_CPU_NS : WEIGHT_DELAY_NS;

	for (size_t index = 0; index < ARRAY_LENGTH(units); index++)
		if (STRING_IS_ONE_OF(unit, units[index].plural, units[index].singular, units[index].symbol))
			return (struct unit){.weight = units[index].is_time ? time : WEIGHT_BYTES,
					     .factor = units[index].factor};
	for (int decimals = DECIMALS_STEP; decimals <= DECIMALS_MAX; decimals += DECIMALS_STEP)
		if (!strcmp(unit, measure_unit(&(struct measure){.weight = WEIGHT_COUNT, .decimals = decimals})))
			return (struct unit){.weight = WEIGHT_COUNT, .factor = 1, .decimals = decimals};
	return (struct unit){.weight = string_ends_with(name, "_total") ? WEIGHT_COUNT : WEIGHT_NONE, .factor = 1};
}

/* In a file that names none, the last type is the default. */
static size_t find_default(const Pprof__Profile *message)
{
	const char *name = pprof_text(message, message->default_sample_type);

	for (size_t index = 0; *name && index < message->n_sample_type; index++)
		if (!strcmp(name, pprof_text(message, message->sample_type[index]->type)))
			return index;
	return message->n_sample_type - 1;
}

static void list_types(struct source *source, const Pprof__Profile *message)
{
	struct sample_types *types = &source->trace.sample_types;
	bool may_have_sums = !source->trace.has_separate_measures, has_named_delay = false;

	for (size_t index = 0; index < message->n_sample_type; index++) {
		const Pprof__ValueType *stored = message->sample_type[index];
		const char *name = pprof_text(message, stored->type);
		struct unit unit = unit_of(message, stored);
		struct sample_type type = {.name = pool_add_string(&source->pool, name),
					   .unit = pool_add_string(&source->pool, pprof_text(message, stored->unit)),
					   .role = unit.weight ? SAMPLE_TYPE_WEIGHT : SAMPLE_TYPE_COUNT,
					   .factor = unit.factor};

		if (may_have_sums && index && unit.weight && !strcmp(name, "wall"))
			type.role = SAMPLE_TYPE_WALL_CLOCK;
		else if (may_have_sums && has_named_delay && unit.weight &&
			 STRING_IS_ONE_OF(name, "delay", "calls_delay"))
			type.role = SAMPLE_TYPE_CALL_TIME;
		has_named_delay |= string_ends_with(name, "_delay") && strcmp(name, "off-cpu_delay") != 0;
		vector_push(&types->list, type);
	}
	types->default_index = find_default(message);
	types->period = message->period;
	if (message->period_type) {
		types->period_name = pool_add_string(&source->pool, pprof_text(message, message->period_type->type));
		types->period_unit = pool_add_string(&source->pool, pprof_text(message, message->period_type->unit));
	}
}

static bool has_type(const struct source *source, const char *name)
{
	vector_for_each(type, &source->trace.sample_types.list)
		if (!strcmp(pool_string(&source->pool, type->name), name))
			return true;
	return false;
}

/* In tracectl's own files, the waits have the plain name unless calls have taken it. */
static bool is_off_cpu_time(const struct source *source, size_t index)
{
	const char *name = pool_string(&source->pool, source->trace.sample_types.list.items[index].name);

	if (source->trace.has_separate_measures)
		return false;
	return !strcmp(name, "off-cpu_delay") ||
	       (!strcmp(name, "delay") && has_type(source, "wall") && !has_type(source, "off-cpu_delay"));
}

/* Whether every sample that has the next column's weight also has this column's count. */
static bool counts_all_weights(const Pprof__Profile *message, size_t column)
{
	for (size_t index = 0; index < message->n_sample; index++)
		if (!message->sample[index]->value[column] && message->sample[index]->value[column + 1])
			return false;
	return true;
}

/* An event with a weight is shown by that, so a count that is the default stays alone. The waits that tracectl derives
 * from a recording have no count, and follow that of another event. */
static bool counts_next(const struct source *source, const Pprof__Profile *message, size_t index)
{
	const struct sample_types *types = &source->trace.sample_types;
	const struct sample_type *type = &types->list.items[index];

	if (type->role != SAMPLE_TYPE_COUNT || index == types->default_index || index + 1 == types->list.count ||
	    type[1].role != SAMPLE_TYPE_WEIGHT)
		return false;
	if (is_off_cpu_time(source, index + 1) && strcmp(pool_string(&source->pool, type->name), "off-cpu") != 0)
		return false;
	return counts_all_weights(message, index);
}

static const char *name_event(const struct source *source, struct pprof_columns columns, enum weight_kind weight)
{
	const struct sample_types *types = &source->trace.sample_types;
	bool has_count = columns.count != PPROF_NO_COLUMN;
	const char *name =
		pool_string(&source->pool, types->list.items[has_count ? columns.count : columns.weight].name);

	if (!has_count && is_off_cpu_time(source, columns.weight))
		return "off-cpu";
	if (!STRING_IS_ONE_OF(name, "samples", "cpu", "") || (weight && weight != WEIGHT_CPU_NS))
		return name;
	vector_for_each(schema, &source->trace.schemas)
		if (!strcmp(schema->name, "cpu-sample"))
			return name;
	return "cpu-sample";
}

static void add_event(struct profile *profile, const Pprof__Profile *message, struct pprof_columns columns)
{
	struct source *source = profile->source;
	struct sample_type *types = source->trace.sample_types.list.items;
	uint32_t id = source->trace.schemas.count;
	struct unit unit = {0};

	if (columns.count != PPROF_NO_COLUMN)
		types[columns.count].schema = id;
	if (columns.weight != PPROF_NO_COLUMN) {
		types[columns.weight].schema = id;
		unit = unit_of(message, message->sample_type[columns.weight]);
	}
	profile_add_schema(profile, name_event(source, columns, unit.weight), unit.weight, unit.decimals);
	if (unit.weight && !unit.decimals)
		source_schema(&source->trace, id)->weight_name = types[columns.weight].name;
	struct unit period_unit = message->period_type ? unit_of(message, message->period_type) : unit;

	if (unit.weight == WEIGHT_CPU_NS && weight_is_time(period_unit.weight) && message->period > 0)
		source_schema(&source->trace, id)->period = message->period * period_unit.factor;
}

/* A profile may omit events without records, so an exit's own enter may be missing, as that of a command's exec is. */
static void mark_exits(struct trace *trace)
{
	bool has_enters = false;

	vector_for_each(schema, &trace->schemas)
		has_enters |= string_starts_with(schema->name, "syscalls:sys_enter_");
	vector_for_each(schema, &trace->schemas)
		schema->counts_exits = has_enters && string_starts_with(schema->name, "syscalls:sys_exit_");
}

void pprof_events_add(struct profile *profile, const Pprof__Profile *message, pprof_columns_vector *out)
{
	const struct sample_types *types = &profile->source->trace.sample_types;
	AUTO_VECTOR pprof_columns_vector found = {0};
	size_t first = 0;

	list_types(profile->source, message);
	for (size_t index = 0; index < types->list.count; index++) {
		struct pprof_columns columns = {.count = PPROF_NO_COLUMN, .weight = PPROF_NO_COLUMN};

		if (counts_next(profile->source, message, index))
			columns.count = (int)index++;
		if (types->list.items[index].role == SAMPLE_TYPE_COUNT)
			columns.count = (int)index;
		else if (types->list.items[index].role == SAMPLE_TYPE_WEIGHT)
			columns.weight = (int)index;
		else
			continue;
		columns.factor = types->list.items[index].factor;
		if (index == types->default_index)
			first = found.count;
		vector_push(&found, columns);
	}
	for (size_t index = 0; index < found.count; index++) {
		vector_push(out, found.items[(first + index) % found.count]);
		add_event(profile, message, out->items[index]);
	}
	mark_exits(&profile->source->trace);
}
