#include "convert/analyze/diff/difference.h"

#include <math.h>

/* A change counts as noise up to this many standard deviations. */
#define NOISE_DEVIATIONS 2.0

struct function_change {
	uint32_t name;
	double totals[SIDE_COUNT], selves[SIDE_COUNT]; /* means */
	double squares[SIDE_COUNT];		       /* the sum over the runs of each total squared */
	double sampling_variances[SIDE_COUNT];
	double run_total;
	const struct sum *last_sum; /* a recursive function counts once */
	double order;
};

static double value_of(const struct difference *difference, const struct run *run, const struct sum *sum)
{
	if (run->measure.decimals)
		return (double)sum->weight / (double)decimals_divisor(run->measure.decimals) / run->operations;
	return (double)(difference->weight ? sum->weight : sum->count) / run->operations;
}

/* Counts with fractions are compared as counts are. */
static enum weight_kind weight_of(const struct run *run)
{
	return run->measure.decimals ? WEIGHT_NONE : run->measure.weight;
}

/* Folded stacks with a weight do not say how many samples made it. */
static bool knows_counts(const struct run *run)
{
	return !run->stream->trace->was_folded || !run->measure.weight;
}

/* Whether its records stand in for what it measures, so that folded stacks' counts can be compared with them. */
static bool is_countable(const struct run *run)
{
	return !weight_of(run) ||
	       (knows_counts(run) && (weight_of(run) == WEIGHT_CPU_NS || weight_of(run) == WEIGHT_COUNT));
}

static const struct schema *first_schema(const struct run *run)
{
	return &run->stream->schemas.items[run->measure.first];
}

static const char *describe_measure(const struct run *run)
{
	if (run->measure.kind == MEASURE_WALL_CLOCK)
		return "wall-clock time";
	if (run->measure.weight == WEIGHT_DELAY_NS && first_schema(run)->role != ROLE_OFF_CPU)
		return "time in calls";
	return run->measure.weight == WEIGHT_CPU_NS ? "CPU time" : first_schema(run)->name;
}

static void add_sum(struct difference *difference, const struct run *run, const struct sum *sum, id_vector *functions)
{
	int side = run->is_base ? SIDE_BASE : SIDE_NEW;
	double value = value_of(difference, run, sum), share = value / (double)difference->side_counts[side];

	functions->count = 0;
	frames_list_functions(&difference->pool->frames, sum->key.stack, functions);
	difference->wholes[side] += share;
	vector_for_each(id, functions) {
		struct function_change *function = vector_slot(&difference->functions, *id);

		function->name = frames_function(&difference->pool->frames, *id)->name;
		function->selves[side] += id == functions->items ? share : 0;
		if (function->last_sum == sum)
			continue;
		function->last_sum = sum;
		function->totals[side] += share;
		function->run_total += value;
		/* Of a count of records that come at random, the variance is the count. */
		if (sum->count && knows_counts(run) && run->stream->schemas.items[sum->key.schema].role == ROLE_SAMPLE)
			function->sampling_variances[side] += value * value / (double)sum->count;
	}
}

static void add_run(struct difference *difference, const struct run *run)
{
	AUTO_VECTOR id_vector functions = {0};

	vector_for_each(sum, &run->sums)
		add_sum(difference, run, sum, &functions);
	vector_for_each(function, &difference->functions) {
		function->squares[run->is_base ? SIDE_BASE : SIDE_NEW] += function->run_total * function->run_total;
		function->run_total = 0;
	}
}

static struct error *choose_weight(struct difference *difference)
{
	const struct run *first = NULL;

	for (const struct run *run = difference->runs; run < difference->runs + difference->run_count; run++) {
		if (!run->sums.count)
			return error_new("%s has no records to compare", run->name);
		first = first ?: run;
		const char *ours = describe_measure(first), *theirs = describe_measure(run);
		bool is_folded = first->stream->trace->was_folded || run->stream->trace->was_folded,
		     same_unit = weight_of(first) == weight_of(run) ||
				 (weight_is_time(weight_of(first)) && weight_is_time(weight_of(run)));
		bool is_same_kind = weight_of(first) == weight_of(run) && !strcmp(ours, theirs);

		if (is_folded ? !same_unit && !(is_countable(first) && is_countable(run)) : !is_same_kind)
			return error_new("%s measures %s, and %s measures %s; choose one event with --event",
					 first->name, ours, run->name, theirs);
		if (run == first)
			difference->weight = weight_of(first);
		difference->decimals = MAX(difference->decimals, run->measure.decimals);
		if (!same_unit) {
			difference->weight = WEIGHT_NONE;
			diagnostics_warn(difference->diagnostics,
					 "folded stacks have only counts, so records are compared; that "
					 "is right if the runs were sampled at one frequency");
		}
	}
	return NULL;
}

void difference_describe(const struct difference *difference, struct trace *trace)
{
	const struct schema *schema = first_schema(difference->runs);
	AUTO_VECTOR byte_vector name = {0};

	for (const struct run *run = difference->runs; run < difference->runs + difference->run_count; run++) {
		int64_t lost = (int64_t)run->diagnostics->counts[COUNT_LOST];

		text_append_format(&name, "%s%s",
				   !name.count			     ? ""
				   : run->is_base == run[-1].is_base ? ", "
								     : " to ",
				   run->name);
		if (lost)
			diagnostics_gap(difference->diagnostics, "%s: %lld records lost", run->name, (long long)lost);
		vector_for_each(gap, &run->diagnostics->gaps)
			diagnostics_gap(difference->diagnostics, "%s: %s", run->name, *gap);
	}
	trace->name = pool_string(difference->pool, pool_add_string(difference->pool, text_terminate(&name)));
	trace->scope = "their difference";
	trace->has_no_tasks = trace->has_no_times = trace->is_difference = true;
	vector_push(&trace->schemas, {.name = string_copy(schema->name),
				      .weight = difference->decimals ? WEIGHT_COUNT : difference->weight,
				      .weight_decimals = difference->decimals,
				      .period = schema->period,
				      .record_count = 1,
				      .is_selected = true});
	pool_add_task(difference->pool, (struct task){0});
}

struct error *difference_build(struct difference *difference, struct pool *pool, struct diagnostics *diagnostics,
			       struct run *runs, size_t run_count)
{
	*difference = (struct difference){pool, diagnostics, runs, run_count};
	for (size_t index = 0; index < run_count; index++)
		difference->side_counts[runs[index].is_base ? SIDE_BASE : SIDE_NEW]++;
	if (!difference->side_counts[SIDE_BASE] || !difference->side_counts[SIDE_NEW])
		return error_usage("each side needs a run");
	TRY(choose_weight(difference));
	matching_apply(pool, diagnostics, runs, run_count);
	for (size_t index = 0; index < run_count; index++)
		add_run(difference, &runs[index]);
	return NULL;
}

/* Several runs show their own spread. */
static double noise_of(const struct difference *difference, const struct function_change *function)
{
	double variance = 0;

	for (int side = 0; side < SIDE_COUNT; side++) {
		double count = (double)difference->side_counts[side], mean = function->totals[side];

		variance += count > 1 ? fmax(0, function->squares[side] - count * mean * mean) / (count - 1)
				      : function->sampling_variances[side];
	}
	return NOISE_DEVIATIONS * sqrt(variance);
}

static double percent_of(const struct difference *difference, double value, int side)
{
	return 100 * value / (difference->wholes[side] ?: 1);
}

static double change_of(const struct function_change *function)
{
	return function->totals[SIDE_NEW] - function->totals[SIDE_BASE];
}

static double share_change_of(const struct difference *difference, const struct function_change *function)
{
	return percent_of(difference, function->totals[SIDE_NEW], SIDE_NEW) -
	       percent_of(difference, function->totals[SIDE_BASE], SIDE_BASE);
}

/* Of equal changes, the callee's comes first: its name was met later. */
static int compare_changes(const void *left, const void *right)
{
	const struct function_change *a = left, *b = right;

	return COMPARE(b->order, a->order) ?: COMPARE(b->name, a->name);
}

void difference_fill_table(struct difference *difference, bool by_share, struct table *out)
{
	enum column_kind kind = column_kind_of(difference->weight);
	uint32_t unit =
		pool_add_string(difference->pool, measure_unit(&(struct measure){.weight = difference->weight}));

	vector_for_each(function, &difference->functions)
		function->order = fabs(by_share ? share_change_of(difference, function) : change_of(function));
	vector_sort(&difference->functions, compare_changes);
	TABLE_ADD_COLUMNS(
		out, {"base", kind, false, by_share}, {"new", kind, false, by_share}, {"change", kind, true, by_share},
		{"change_percent", COLUMN_PERCENT, true, by_share}, {"noise", kind, false, by_share},
		{"self_change", kind, true, by_share}, {"base_share", COLUMN_PERCENT, false, !by_share},
		{"new_share", COLUMN_PERCENT, false, !by_share}, {"share_change", COLUMN_PERCENT, true, !by_share},
		{"unit", COLUMN_TEXT, false, true}, {"function", COLUMN_TEXT});
	vector_for_each(function, &difference->functions) {
		const double *totals = function->totals;
		double numbers[] = {totals[SIDE_BASE],
				    totals[SIDE_NEW],
				    change_of(function),
				    percent_of(difference, change_of(function), SIDE_BASE),
				    noise_of(difference, function),
				    function->selves[SIDE_NEW] - function->selves[SIDE_BASE],
				    percent_of(difference, totals[SIDE_BASE], SIDE_BASE),
				    percent_of(difference, totals[SIDE_NEW], SIDE_NEW),
				    share_change_of(difference, function)};

		if (!function->name)
			continue;
		for (size_t index = 0; index < ARRAY_LENGTH(numbers); index++)
			table_add_number(out, numbers[index]);
		table_add_id(out, unit);
		table_add_id(out, function->name);
	}
}

json_t *difference_regressions(struct difference *difference, double percent)
{
	json_t *list = json_array();

	vector_for_each(function, &difference->functions)
		function->order = change_of(function);
	vector_sort(&difference->functions, compare_changes);
	vector_for_each(function, &difference->functions)
		if (percent_of(difference, change_of(function) - noise_of(difference, function), SIDE_BASE) >
		    percent + 1e-9)
			json_array_append_new(list, json_pack("{s:o, s:f}", "function",
							      json_text(pool_string(difference->pool, function->name)),
							      "change_percent",
							      percent_of(difference, change_of(function), SIDE_BASE)));
	return list;
}

static double emitted_weight(const struct difference *difference, const struct run *run, const struct sum *sum)
{
	if (!difference->decimals)
		return (double)sum->weight;
	return value_of(difference, run, sum) * run->operations * (double)decimals_divisor(difference->decimals);
}

/* Values are whole numbers, so every run is scaled to the operations of the first. pprof takes the samples with this
 * label for the base, and gives percentages of that. */
struct error *difference_emit(const struct difference *difference, struct stage *sink)
{
	struct pool *pool = difference->pool;
	struct group_label base = {pool_add_string(pool, "pprof::base"), pool_add_string(pool, "true")};
	uint32_t base_group = intern(&pool->groups, &base, sizeof(base));

	for (const struct run *run = difference->runs; run < difference->runs + difference->run_count; run++) {
		double run_count = (double)difference->side_counts[run->is_base ? SIDE_BASE : SIDE_NEW];
		double scale = (run->is_base ? -1 : 1) * difference->runs->operations / run->operations / run_count;

		vector_for_each(sum, &run->sums) {
			double share = value_of(difference, run, sum) / run_count;
			struct side_weights exact = {.base = run->is_base ? share : 0, .new = run->is_base ? 0 : share};

			TRY(stage_add(sink,
				      &(struct event){.count = llround(scale * (double)sum->count),
						      .weight = llround(scale * emitted_weight(difference, run, sum)),
						      .group = run->is_base ? base_group : 0,
						      .stack = sum->key.stack,
						      .payload = bytes_of_object(&exact)}));
		}
	}
	return NULL;
}

void difference_free(struct difference *difference)
{
	vector_free(&difference->functions);
}
