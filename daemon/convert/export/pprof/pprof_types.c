#include "convert/export/pprof/pprof_types.h"

#include "convert/export/series.h"

/* Every sample has a value for every type, so a file grows with the product of the two. */
enum {
	/* Past this many events, those without records are left out. */
	IDLE_EVENTS_MAX = 16,
	/* Where events times samples would be more than VALUES_MAX, the events past OWN_TYPES_MAX share their types.
	 * That leaves room for both ends of every system call. */
	VALUES_MAX = 1 << 22,
	OWN_TYPES_MAX = 1024,
};

static const struct pprof_event_types no_types = {.count = PPROF_NO_TYPE,
						  .weight = PPROF_NO_TYPE,
						  .call_time = PPROF_NO_TYPE,
						  .wall_clock = PPROF_NO_TYPE,
						  .divisor = 1};

static const char *const weight_names[] = {[WEIGHT_NONE] = "samples",
					   [WEIGHT_CPU_NS] = "cpu",
					   [WEIGHT_DELAY_NS] = "delay",
					   [WEIGHT_COUNT] = "total",
					   [WEIGHT_BYTES] = "space"};

static bool is_call_delay(const struct schema *schema)
{
	return schema->weight == WEIGHT_DELAY_NS && schema->role != ROLE_OFF_CPU;
}

/* A type has its plain name unless another has taken that. */
static uint32_t add_type(struct pprof_types *types, const char *owner, const char *name, const char *unit,
			 bool may_be_plain)
{
	bool is_plain = may_be_plain && intern_find(&types->names, name, strlen(name)) == INTERN_MISSING;
	char *full = is_plain ? string_copy(name) : string_format("%s_%s", owner, name);

	intern(&types->names, full, strlen(full));
	vector_push(&types->list, {.name = full, .unit = unit});
	return types->list.count - 1;
}

static uint32_t add_weight(struct pprof_types *types, const char *owner, const struct schema *schema, bool may_be_plain)
{
	if (!schema->weight)
		return PPROF_NO_TYPE;
	return add_type(types, owner, weight_names[schema->weight], schema_weight_unit(schema), may_be_plain);
}

static struct pprof_event_types add_event(struct pprof_types *types, const char *name, const struct schema *schema,
					  size_t call_count)
{
	bool sums_delays = call_count > 1 || (call_count && schema->role == ROLE_OFF_CPU);
	struct pprof_event_types added = no_types;

	if (!schema->is_uncounted)
		added.count = add_type(types, "", name, "count", true);
	added.weight =
		add_weight(types, name, schema,
			   schema->weight == WEIGHT_CPU_NS || (schema->weight == WEIGHT_DELAY_NS && !sums_delays));
	return added;
}

static void set_default(struct pprof_types *types, size_t index, uint64_t period)
{
	types->default_index = index;
	types->period_name = types->list.items[index].name;
	types->period_unit = types->list.items[index].unit;
	types->period = (int64_t)period ?: 1;
}

void pprof_types_of_event(struct pprof_types *types, const struct schema *schema)
{
	struct pprof_event_types added = no_types;

	if (!schema->is_uncounted)
		added.count = add_type(types, "", "samples", "count", true);
	added.weight = add_weight(types, schema->name, schema, true);
	vector_push(&types->events, added);
	set_default(types, types->list.count - 1, schema->period);
}

static void mark_shown(const struct stream *stream, const stack_sums *sums, bool *is_shown)
{
	size_t selected_count = 0;
	bool has_any = sums->count > 0;

	vector_for_each(sum, sums)
		is_shown[sum->key.schema] = true;
	vector_for_each(schema, &stream->schemas)
		selected_count += schema->is_selected;
	for (size_t index = 0; index < stream->schemas.count; index++) {
		is_shown[index] |=
			stream->schemas.items[index].is_selected && (selected_count <= IDLE_EVENTS_MAX || !has_any);
		has_any |= is_shown[index];
	}
}

static bool has_too_many_values(const stack_sums *sums, size_t event_count)
{
	CLEANUP(intern_table_free) struct intern_table samples = {0};

	if (event_count <= OWN_TYPES_MAX)
		return false;
	vector_for_each(sum, sums) {
		struct sum_key key = sum->key;

		key.schema = 0;
		intern(&samples, &key, sizeof(key));
	}
	return event_count * intern_count(&samples) > VALUES_MAX;
}

/* Events with the same name and kind of weight share their types, as one event does that comes in two layouts from two
 * kernels. */
static void add_events(struct pprof_types *types, const struct stream *stream, const bool *is_shown, size_t call_count,
		       bool may_pool)
{
	CLEANUP(intern_table_free) struct intern_table keys = {0};
	AUTO_VECTOR VECTOR(struct pprof_event_types) distinct = {0};

	for (size_t id = 0; id < stream->schemas.count; id++) {
		const struct schema *schema = &stream->schemas.items[id];
		bool is_pooled = may_pool && distinct.count >= OWN_TYPES_MAX && !schema->is_derived &&
				 schema->role != ROLE_OFF_CPU && schema->weight != WEIGHT_CPU_NS;

		if (!is_shown[id])
			continue;
		const char *name = is_pooled ? PPROF_POOL_NAME : schema->name;
		AUTO_FREE char *key = string_format("%d %s", schema->weight, name);
		uint32_t index = intern(&keys, key, strlen(key));

		if (index == distinct.count)
			vector_push(&distinct, add_event(types, name, schema, call_count));
		if (!types->period_name)
			set_default(types, types->list.count - 1, schema->period);
		types->events.items[id] = *vector_slot(&distinct, index);
		types->events.items[id].is_pooled = is_pooled;
		types->pooled_count += is_pooled;
	}
}

/* Says whether any event belongs to the sum, which is to be the next type. */
static bool join_call_time(struct pprof_types *types, const struct stream *stream)
{
	bool has_any = false;

	for (size_t id = 0; id < stream->schemas.count; id++) {
		if (!stream->schemas.items[id].is_selected || !is_call_delay(&stream->schemas.items[id]))
			continue;
		types->events.items[id].call_time = types->list.count;
		has_any = true;
	}
	return has_any;
}

/* Says whether the selection has both parts of the sum, which is to be the next type. */
static bool join_wall_clock(struct pprof_types *types, const struct stream *stream)
{
	struct measure measure = measure_wall_clock(stream);

	if (!measure.kind)
		return false;
	types->events.items[measure.first].wall_clock = types->list.count;
	types->events.items[measure.second].wall_clock = types->list.count;
	return true;
}

static void name_after_events(struct pprof_types *types, const struct stream *stream, const stack_sums *sums)
{
	AUTO_FREE bool *is_shown = memory_allocate(stream->schemas.count, sizeof(bool));
	const struct schema *first = NULL;
	size_t shown_count = 0, call_count = 0;

	mark_shown(stream, sums, is_shown);
	vector_for_each(schema, &stream->schemas) {
		if (!is_shown[schema - stream->schemas.items])
			continue;
		first = first ?: schema;
		shown_count++;
		call_count += is_call_delay(schema);
	}
	add_events(types, stream, is_shown, call_count, has_too_many_values(sums, shown_count));
	if (call_count > 1 && join_call_time(types, stream)) {
		uint32_t index = add_type(types, "calls", "delay", "nanoseconds", true);

		if (first && is_call_delay(first))
			set_default(types, index, first->period);
	}
	if (join_wall_clock(types, stream))
		add_type(types, "", "wall", "nanoseconds", true);
}

/* Says whether the selection has anything for the type, which is to be the next. */
static bool join_kept_type(struct pprof_types *types, const struct stream *stream, const struct sample_type *type)
{
	if (type->role == SAMPLE_TYPE_CALL_TIME)
		return join_call_time(types, stream);
	if (type->role == SAMPLE_TYPE_WALL_CLOCK)
		return join_wall_clock(types, stream);
	struct pprof_event_types *event = &types->events.items[type->schema];

	if (!stream->schemas.items[type->schema].is_selected)
		return false;
	if (type->role == SAMPLE_TYPE_COUNT) {
		event->count = types->list.count;
	} else {
		event->weight = types->list.count;
		event->divisor = type->factor;
	}
	return true;
}

/* If the default is not selected, the first event that is decides, as it does for the other outputs. */
static void keep_source_types(struct pprof_types *types, const struct stream *stream)
{
	const struct sample_types *kept = &stream->trace->sample_types;
	bool has_default = false;

	vector_for_each(type, &kept->list) {
		if (!join_kept_type(types, stream, type))
			continue;
		if (type == kept->list.items + kept->default_index) {
			types->default_index = types->list.count;
			has_default = true;
		}
		vector_push(&types->list, {.name = string_copy(pool_string(stream->pool, type->name)),
					   .unit = pool_string(stream->pool, type->unit)});
	}
	vector_for_each(event, &types->events) {
		uint32_t last = event->weight == PPROF_NO_TYPE ? event->count : event->weight;

		if (!has_default && last != PPROF_NO_TYPE) {
			types->default_index = last;
			has_default = true;
		}
	}
	types->period = kept->period;
	if (kept->period_name || kept->period_unit) {
		types->period_name = pool_string(stream->pool, kept->period_name);
		types->period_unit = pool_string(stream->pool, kept->period_unit);
	}
}

/* A view of counts takes the weights away, and the source's types then no longer describe its events. */
static bool can_keep_source_types(const struct stream *stream)
{
	vector_for_each(type, &stream->trace->sample_types.list)
		if (type->role == SAMPLE_TYPE_WEIGHT && !stream->schemas.items[type->schema].weight)
			return false;
	return stream->trace->sample_types.list.count > 0;
}

/* All events share two types. The ending tells a reader that the second is a weight, even where its unit is a count. */
static void name_after_field(struct pprof_types *types, const struct stream *stream)
{
	struct measure measure = {.weight = stream->field_weight.kind, .decimals = stream->field_weight.decimals};
	struct pprof_event_types added = no_types;

	added.count = add_type(types, "", "samples", "count", true);
	added.weight = add_type(types, stream->field_weight.name, "total", measure_unit(&measure), false);
	vector_for_each(event, &types->events)
		*event = added;
	set_default(types, added.weight, 0);
}

bool pprof_types_choose_given(struct pprof_types *types, const struct stream *stream)
{
	for (size_t id = 0; id < stream->schemas.count; id++)
		vector_push(&types->events, no_types);
	if (stream->field_weight.name)
		name_after_field(types, stream);
	else if (can_keep_source_types(stream))
		keep_source_types(types, stream);
	else
		return false;
	return true;
}

void pprof_types_choose(struct pprof_types *types, const struct stream *stream, const stack_sums *sums)
{
	if (!pprof_types_choose_given(types, stream))
		name_after_events(types, stream, sums);
}

/* The selected event that samples the CPU, or else the first; or NULL. */
static const struct schema *find_leading_event(const struct stream *stream)
{
	const struct schema *first = NULL;

	vector_for_each(schema, &stream->schemas) {
		if (schema->is_selected && schema->weight == WEIGHT_CPU_NS)
			return schema;
		if (schema->is_selected && !first)
			first = schema;
	}
	return first;
}

/* Names that differ only in their signs get a number. */
static void rename_type(struct pprof_types *types, struct pprof_type *type, const char *name)
{
	AUTO_FREE char *clean = series_clean_name(name);

	free(type->name);
	type->name = string_copy(clean);
	for (size_t number = 2; !intern_insert(&types->names, type->name, strlen(type->name)); number++) {
		free(type->name);
		type->name = string_format("%s_%zu", clean, number);
	}
}

void pprof_types_rename_for_stores(struct pprof_types *types, const struct stream *stream)
{
	const struct schema *leading = find_leading_event(stream);
	uint32_t cpu_count = PPROF_NO_TYPE;

	if (leading && leading->weight == WEIGHT_CPU_NS)
		cpu_count = types->events.items[leading - stream->schemas.items].count;
	intern_table_free(&types->names);
	types->names = (struct intern_table){0};
	for (size_t index = 0; index < types->list.count; index++)
		rename_type(types, &types->list.items[index],
			    index == cpu_count ? "samples" : types->list.items[index].name);
	/* The period's type is part of a series' name, so it must not depend on which events had records this time. */
	types->period_name = weight_names[leading ? leading->weight : WEIGHT_NONE];
	types->period_unit = leading && leading->weight ? schema_weight_unit(leading) : "count";
	types->period = leading && leading->period ? (int64_t)leading->period : 1;
}

static void add_value(int64_t *values, uint32_t type, uint64_t value)
{
	if (type != PPROF_NO_TYPE)
		values[type] = (int64_t)((uint64_t)values[type] + value);
}

void pprof_types_add_values(const struct pprof_types *types, const struct sum *sum, int64_t *values)
{
	const struct pprof_event_types *event = pprof_types_find(types, sum->key.schema);

	add_value(values, event->count, sum->count);
	add_value(values, event->weight, sum->weight / event->divisor);
	add_value(values, event->call_time, sum->weight);
	add_value(values, event->wall_clock, sum->weight);
}

void pprof_types_free(struct pprof_types *types)
{
	vector_for_each(type, &types->list)
		free(type->name);
	vector_free(&types->list);
	intern_table_free(&types->names);
	vector_free(&types->events);
}
