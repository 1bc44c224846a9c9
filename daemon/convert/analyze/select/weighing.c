#include "convert/analyze/select/weighing.h"

#include "base/quantity.h"
#include "convert/model/values.h"

#include <fnmatch.h>
#include <math.h>

/* A format gives no units, so they are told from the names of the event and the field. */
static const struct {
	const char *event, *field;
	enum weight_kind kind;
} units[] = {
	{"*", "*_ns", WEIGHT_DELAY_NS},
	{"*", "@(*bytes*|*size|*size64|?(*[._])len)", WEIGHT_BYTES},
	{"*sys_@(enter|exit)_@(?(p)@(read|write)?(v|v2|64)|@(send|recv)@(to|from|msg)|sendfile*|copy_file_range|"
	 "splice)",
	 "@(ret|count)", WEIGHT_BYTES},
	{"*[:_]malloc", "arg0", WEIGHT_BYTES},
};

static enum weight_kind guess_unit(const struct schema *schema, const char *name)
{
	for (size_t index = 0; index < ARRAY_LENGTH(units); index++)
		if (!fnmatch(units[index].event, schema->name, FNM_EXTMATCH) &&
		    !fnmatch(units[index].field, name, FNM_EXTMATCH | FNM_CASEFOLD))
			return units[index].kind;
	/* A profile that was read has its weight as a field. */
	if (!strcasecmp(name, "weight") && schema->weight)
		return weight_is_time(schema->weight) ? WEIGHT_DELAY_NS : schema->weight;
	return WEIGHT_COUNT;
}

static const struct field *find_field(const struct weighing *weighing, const struct stream *stream, uint32_t schema)
{
	return operand_field(&weighing->operand, stream, &(struct event){.schema = schema});
}

static bool has_number(const struct weighing *weighing, const struct stream *stream, uint32_t id)
{
	const struct field *field = find_field(weighing, stream, id);

	if (weighing->operand.builtin == BUILTIN_DURATION)
		return stream->schemas.items[id].role >= ROLE_CALL_ENTER && !stream->trace->is_profile;
	if (weighing->operand.builtin != BUILTIN_NONE)
		return weighing->operand.builtin < BUILTIN_COMM;
	return field && field->kind != VALUE_TEXT && field->kind != VALUE_ARRAY;
}

/* A call's enter has its result and its duration too, which must not count twice. */
static bool repeats_partner(const struct weighing *weighing, const struct stream *stream, const struct schema *schema)
{
	return (schema->role == ROLE_CALL_EXIT || schema->role == ROLE_SLICE_MARK) &&
	       stream->schemas.items[schema->partner].is_selected && has_number(weighing, stream, schema->partner);
}

/* A table's rows are selected only when the stages start. */
static bool is_offered(const struct stream *stream, const struct schema *schema)
{
	return stream_is_of_rows(stream) ? schema->role == ROLE_ROW : schema->is_selected;
}

static struct error *refuse_field(const struct weighing *weighing, const struct stream *stream)
{
	for (uint32_t id = 0; id < stream->schemas.count; id++)
		if (stream->schemas.items[id].record_count && has_number(weighing, stream, id))
			return error_usage("--weight: none of the selected events has the field '%s'; %s has, so name "
					   "that in --event",
					   weighing->name, stream->schemas.items[id].name);
	return error_usage("--weight: '%s' is not a number in any of its records; 'tracectl events' shows their fields",
			   weighing->name);
}

/* Where the events disagree on the unit, the sum is a plain number. Says whether any of them has the field. */
static bool choose_unit(struct weighing *weighing, struct stream *stream)
{
	bool has_any = false;

	for (uint32_t id = 0; id < stream->schemas.count; id++) {
		struct schema *schema = &stream->schemas.items[id];
		const struct field *field = find_field(weighing, stream, id);

		if (!is_offered(stream, schema) || !has_number(weighing, stream, id))
			continue;
		has_any = schema->has_field_weight = true;
		if (!schema->record_count && schema->role != ROLE_ROW)
			continue;
		enum weight_kind kind = guess_unit(schema, weighing->name);

		if (field && field->kind == VALUE_JSON && name_is_field(weighing->name, field->name))
			weighing->decimals = DECIMALS_STEP;
		stream->field_weight.kind =
			!stream->field_weight.kind || stream->field_weight.kind == kind ? kind : WEIGHT_COUNT;
	}
	if (!stream->field_weight.kind || weighing->decimals)
		stream->field_weight.kind = WEIGHT_COUNT;
	stream->field_weight.decimals = weighing->decimals;
	return has_any;
}

static void replace_weights(const struct weighing *weighing, struct stream *stream)
{
	bool is_complete = false;

	for (uint32_t id = 0; id < stream->schemas.count; id++) {
		struct schema *schema = &stream->schemas.items[id];

		schema->is_selected &=
			!is_complete && has_number(weighing, stream, id) && !repeats_partner(weighing, stream, schema);
		if (!schema->is_selected)
			continue;
		/* Such a profile has each sample once for every measure. */
		is_complete = stream->trace->has_separate_measures;
		schema->weight = stream->field_weight.kind;
		schema->weight_decimals = weighing->decimals;
		schema->weight_name = pool_add_string(stream->pool, weighing->name);
		schema->period = 0;
	}
}

struct error *weighing_open(struct weighing *weighing, struct stream *stream, const char *name, bool replaces)
{
	AUTO_VECTOR known_fields fields = {0};

	operands_list_fields(stream, &fields);
	TRY_WRAP(name_check(name, &fields), "--weight");
	*weighing = (struct weighing){.name = name, .operand = operand_bind(stream, name)};
	if (!choose_unit(weighing, stream))
		return refuse_field(weighing, stream);
	stream->field_weight.name = name;
	if (replaces)
		replace_weights(weighing, stream);
	return NULL;
}

bool weighing_read(struct weighing *weighing, const struct stream *stream, struct event *event)
{
	struct value value = operand_read(&weighing->operand, stream, event);
	long double number;

	event->field_weight = 0;
	if (!value_to_number(value, &number)) {
		weighing->missing_count += event->count;
		return false;
	}
	if (number < 0) {
		weighing->negative_count += event->count;
		return false;
	}
	number *= decimals_divisor(weighing->decimals);
	/* In a profile, a label holds for each of a sample's records, while the unsigned fields are sums already. */
	if (stream->trace->is_profile && value.kind != VALUE_UNSIGNED)
		number *= event->count;
	if (value.kind == VALUE_JSON) {
		weighing->rounded_count += fabsl(roundl(number) - number) > 1e-6L;
		number = roundl(number);
	}
	weighing->sampled_count += event->wait && event->wait->is_sampled;
	if (number > (long double)(INT64_MAX - weighing->total)) {
		weighing->has_overflowed = true;
		return false;
	}
	event->field_weight = (uint64_t)number;
	weighing->total += event->field_weight;
	return true;
}

struct error *weighing_finish(const struct weighing *weighing, struct diagnostics *diagnostics)
{
	const char *name = weighing->name;

	if (weighing->has_overflowed)
		return error_of_kind(ERROR_LIMIT,
				     "--weight: the values of %s add up to more than 63 bits hold; leave the largest "
				     "out with --where, after finding them with 'tracectl events --sort %s'",
				     name, name);
	if (weighing->negative_count)
		diagnostics_warn(diagnostics, "the sums leave out %s record%s whose %s is negative",
				 count_text(weighing->negative_count).text, plural(weighing->negative_count), name);
	if (weighing->missing_count)
		diagnostics_warn(diagnostics, "the sums leave out %s record%s without a number in %s",
				 count_text(weighing->missing_count).text, plural(weighing->missing_count), name);
	if (weighing->rounded_count)
		diagnostics_warn(diagnostics, "%s value%s of %s had to be rounded to %s",
				 count_text(weighing->rounded_count).text, plural(weighing->rounded_count), name,
				 weighing->decimals ? "three decimals" : "a whole number");
	if (weighing->sampled_count)
		diagnostics_warn(diagnostics,
				 "short waits were sampled, and the sums of %s have only those that were kept; capture "
				 "with --wait-period 0 for all",
				 name);
	return NULL;
}

void weighing_free(struct weighing *weighing)
{
	operand_free(&weighing->operand);
}
