/* `tracectl hist`: a row for each bucket of a field's values, in each group and period. A terminal gets a drawing. */
#include "base/quantity.h"
#include "convert/analyze/hist/drawing.h"
#include "convert/analyze/select/operands.h"
#include "convert/analyze/select/windows.h"
#include "convert/analyze/tables/table_kind.h"

enum { NAMED_EVENTS_MAX = 2 };

/* What the histogram makes of one schema's records. */
struct event_use {
	bool is_left_out;
	bool repeats_enter; /* it is of exits, and a paired one adds nothing to its enter */
	bool gave_value;
};

struct hist {
	struct table_stage common;
	struct operand operand;
	bool is_of_sums; /* the field is what a profile's sample has added up, and not a label of each of its records */
	windows windows;
	VECTOR(struct event_use) uses; /* for each schema */
	value_store store;
	uint64_t sampled_count;
	byte_vector digits;
};

static const struct {
	const char *name;
	unsigned thousandths;
} percentiles[] = {{"min", 0}, {"p50", 500}, {"p90", 900}, {"p99", 990}, {"p999", 999}, {"max", 1000}};

static bool may_have_number(const struct hist *hist, uint32_t id)
{
	const struct schema *schema = &hist->common.stream->schemas.items[id];
	uint32_t field = hist->operand.fields.items[id];

	if (hist->operand.builtin == BUILTIN_DURATION)
		return schema->role >= ROLE_CALL_ENTER;
	if (hist->operand.builtin != BUILTIN_NONE)
		return hist->operand.builtin != BUILTIN_COMM && hist->operand.builtin != BUILTIN_EVENT;
	return field && schema->fields.items[field - 1].kind != VALUE_TEXT &&
	       schema->fields.items[field - 1].kind != VALUE_ARRAY;
}

/* Slices and the waits that follow from switches are otherwise taken only when --event names them. Here the field has
 * asked for them, if nothing else has it. */
static void select_derived_event(const struct hist *hist)
{
	const struct stream *stream = hist->common.stream;
	struct schema *chosen = NULL;

	vector_for_each(schema, &stream->schemas) {
		if (!schema->record_count || !may_have_number(hist, schema - stream->schemas.items))
			continue;
		if (schema->is_selected)
			return;
		if (schema->is_derived && (!chosen || schema->role == ROLE_SLICE))
			chosen = schema;
	}
	if (!chosen)
		return;
	vector_for_each(schema, &stream->schemas)
		schema->is_selected = schema == chosen;
}

static struct error *check_field(const struct hist *hist)
{
	const struct stream *stream = hist->common.stream;
	const char *name = hist->common.view->of;
	AUTO_VECTOR known_fields fields = {0};

	operands_list_fields(stream, &fields);
	TRY_WRAP(name_check(name, &fields), "--of");
	for (uint32_t id = 0; id < stream->schemas.count; id++)
		if (may_have_number(hist, id))
			return NULL;
	if (hist->operand.builtin == BUILTIN_DURATION)
		return error_new("--of: none of its events has a duration; capture with --events syscalls or off-cpu, "
				 "or name a field that 'tracectl events' shows");
	return error_usage("--of: '%s' is not a number; 'tracectl top --by %s' counts its values", name, name);
}

static struct error *start(void *self)
{
	struct hist *hist = self;
	const struct view *view = hist->common.view;
	struct stream stream = *hist->common.stream;
	bool has_measure = false;

	if (!view->of)
		return error_usage("a histogram needs a field; give --of FIELD");
	if (view->every_ns && hist->common.trace->has_no_times)
		return error_new("--every: the source's samples have no times; leave the option out");
	hist->operand = operand_bind(&stream, view->of);
	TRY(check_field(hist));
	hist->is_of_sums = hist->common.trace->is_profile &&
			   (name_is_field(view->of, "count") || name_is_field(view->of, "weight") ||
			    string_starts_with(view->of, "weight_"));
	if (!view->events.count)
		select_derived_event(hist);
	vector_for_each(schema, &stream.schemas) {
		/* Each measure of such a profile has all of its samples again. */
		struct event_use use = {.is_left_out = hist->common.trace->has_separate_measures && has_measure};

		has_measure |= schema->is_selected;
		if (schema->role == ROLE_CALL_EXIT)
			use.repeats_enter = stream.schemas.items[schema->partner].is_selected &&
					    (may_have_number(hist, schema->partner) ||
					     !may_have_number(hist, schema - stream.schemas.items));
		vector_push(&hist->uses, use);
	}
	return windows_open(&hist->windows, view, &stream, hist->common.diagnostics);
}

static int64_t period_of(const struct view *view, int64_t time_ns)
{
	return view->every_ns ? time_ns / view->every_ns - (time_ns % view->every_ns < 0) : 0;
}

/* In a structure, an integer that a double cannot hold is a string of its digits. */
static struct number read_number(const struct hist *hist, const struct event *event)
{
	const int64_t exact_max = 1LL << 53;
	struct value value = operand_read(&hist->operand, hist->common.stream, event);

	if (value.kind != VALUE_TEXT || !hist->operand.members)
		return number_of_value(value);
	struct number number = number_parse(value.bytes);

	if (number.kind == NUMBER_INTEGER && (number.integer > exact_max || number.integer < -exact_max))
		return number;
	return (struct number){NUMBER_NONE};
}

static struct error *add(void *self, struct event *event)
{
	struct hist *hist = self;
	const struct schema *schema = stream_schema(hist->common.stream, event);
	struct event_use *use = &hist->uses.items[event->schema];
	struct observation seen = {
		.group = event->group,
		.period = period_of(hist->common.view, event->time_ns),
		.repeats = hist->is_of_sums ? 1 : event->count,
		.is_clipped = hist->operand.builtin == BUILTIN_DURATION && event->span.state == SPAN_CLIPPED,
	};

	if (use->is_left_out || (use->repeats_enter && event->is_paired_exit) || !seen.repeats ||
	    event_is_auxiliary(event))
		return NULL;
	/* Tables that add time up also get the calls that began before the selected time. */
	if (schema->role == ROLE_CALL_ENTER && !windows_take(&hist->windows, schema, false, event))
		return NULL;
	seen.number = read_number(hist, event);
	value_store_add(&hist->store, &seen);
	use->gave_value |= seen.number.kind != NUMBER_NONE;
	hist->sampled_count += seen.number.kind != NUMBER_NONE && event->wait && event->wait->is_sampled;
	return NULL;
}

static char *describe_events(const struct hist *hist)
{
	byte_vector names = {0};
	size_t count = 0;

	for (size_t id = 0; id < hist->uses.count; id++)
		if (hist->uses.items[id].gave_value && count++ < NAMED_EVENTS_MAX)
			text_append_format(&names, "%s%s", count > 1 ? " and " : "",
					   hist->common.stream->schemas.items[id].name);
	if (count > NAMED_EVENTS_MAX) {
		names.count = 0;
		text_append_format(&names, "%zu events", count);
	}
	return text_terminate(&names);
}

static void add_columns(const struct hist *hist, struct table *table)
{
	const struct view *view = hist->common.view;
	struct pool *pool = hist->common.pool;

	table_add_group_columns(table, view);
	if (view->every_ns)
		TABLE_ADD_COLUMNS(table, {"start_ns", COLUMN_TIME});
	TABLE_ADD_COLUMNS(table, {"low", COLUMN_EXACT}, {"high", COLUMN_EXACT}, {"count", COLUMN_COUNT},
			  {"values", COLUMN_COUNT}, {"missing", COLUMN_COUNT}, {"clipped", COLUMN_COUNT},
			  {"sum", COLUMN_EXACT}, {"mean", COLUMN_EXACT});
	for (size_t index = 0; index < ARRAY_LENGTH(percentiles); index++)
		TABLE_ADD_COLUMNS(table, {percentiles[index].name, COLUMN_EXACT});
	/* A group's field may have the name of a later column, as the `count` of write() has. */
	for (struct column *group = table->columns.items; group < table->columns.items + view->group_by.count;
	     group++) {
		AUTO_FREE char *prefixed = string_format("fields.%s", group->name);

		for (size_t index = view->group_by.count; index < table->columns.count; index++)
			if (!strcmp(group->name, table->columns.items[index].name))
				group->name = pool_string(pool, pool_add_string(pool, prefixed));
	}
}

static void add_number(struct hist *hist, struct number number)
{
	table_add_value(hist->common.table, hist->common.pool, number_to_value(number, &hist->digits));
}

static void add_integer(struct hist *hist, __int128 integer)
{
	add_number(hist, (struct number){NUMBER_INTEGER, integer});
}

static void add_rows(struct hist *hist, const struct buckets *buckets, const struct distribution *distribution)
{
	const struct view *view = hist->common.view;
	struct number marks[ARRAY_LENGTH(percentiles)];
	struct bucket_counts counts = {0};

	for (size_t index = 0; index < ARRAY_LENGTH(percentiles); index++)
		marks[index] = number_of_exact(distribution_percentile(distribution, percentiles[index].thousandths));
	buckets_count(buckets, distribution, &counts);
	for (size_t bucket = 0; bucket < counts.counts.count; bucket++) {
		table_add_group(hist->common.table, hist->common.pool, view, distribution->group);
		if (view->every_ns)
			add_integer(hist, (__int128)distribution->period * view->every_ns);
		add_number(hist, number_of_exact(buckets->bounds.items[counts.first + bucket]));
		add_number(hist, number_of_exact(buckets->bounds.items[counts.first + bucket + 1]));
		add_integer(hist, counts.counts.items[bucket]);
		add_integer(hist, distribution->count);
		add_integer(hist, distribution->missing);
		add_integer(hist, distribution->clipped);
		add_number(hist, distribution->sum);
		add_number(hist, (struct number){NUMBER_REAL, .real = distribution_mean(distribution)});
		for (size_t index = 0; index < ARRAY_LENGTH(percentiles); index++)
			add_number(hist, marks[index]);
	}
	vector_free(&counts.counts);
}

/* A drawing counts all records without a value in its first line, and rows count those of their own histogram. */
static void warn_of_omissions(const struct hist *hist, const distributions *list, bool has_values)
{
	struct diagnostics *diagnostics = hist->common.diagnostics;
	const char *name = hist->common.view->of;
	uint64_t count = 0;

	vector_for_each(distribution, list)
		count += distribution->count ? 0 : distribution->missing;
	if (count && !has_values)
		diagnostics_warn(diagnostics,
				 "none of the %s selected record%s has a number as its %s; 'tracectl events' shows "
				 "their fields",
				 count_text(count).text, plural(count), name);
	else if (count && !hist->common.is_text)
		diagnostics_warn(diagnostics, "left out %s record%s whose group or period has no value of %s",
				 count_text(count).text, plural(count), name);
	if (hist->sampled_count)
		diagnostics_warn(diagnostics,
				 "%s of the values are of short waits that were sampled, so there were more of those; "
				 "capture with --wait-period 0 to keep all",
				 count_text(hist->sampled_count).text);
}

static struct error *finish(void *self)
{
	struct hist *hist = self;
	struct table *table = hist->common.table;
	CLEANUP(distributions_free) distributions list = {0};
	AUTO_FREE char *events = describe_events(hist);
	struct buckets buckets = {0};

	value_store_distribute(&hist->store, &list);
	buckets_choose(&buckets, &list);
	warn_of_omissions(hist, &list, buckets.bounds.count);
	add_columns(hist, table);
	if (buckets.bounds.count)
		drawing_append(&table->text, &(struct drawing){.view = hist->common.view,
							       .pool = hist->common.pool,
							       .distributions = &list,
							       .buckets = &buckets,
							       .events = events});
	else
		text_append_raw(&table->text, "no values\n");
	vector_for_each(distribution, &list)
		if (distribution->count && !hist->common.is_text)
			add_rows(hist, &buckets, distribution);
	vector_free(&buckets.bounds);
	return NULL;
}

static void free_state(void *self)
{
	struct hist *hist = self;

	operand_free(&hist->operand);
	vector_free(&hist->windows);
	vector_free(&hist->uses);
	aggregator_free(&hist->store);
	vector_free(&hist->digits);
}

const struct table_kind hist_table = {
	.size = sizeof(struct hist),
	.methods = {.start = start, .add = add, .finish = finish, .free = free_state},
};
