/* `tracectl annotate`: a row for each line of a function that has weight, and for the lines around those. */
#include "base/spelling.h"
#include "convert/analyze/tables/stack_table.h"
#include "convert/model/lines.h"

#include <fnmatch.h>

enum { CONTEXT_LINES = 3, TAB_WIDTH = 8, EXAMPLES_MAX = 5 };

/* The lines that differ only in their numbers are a listing. One function may have code from several files. */
struct line_key {
	uint32_t name, module, file, number;
};

struct weighed_line {
	SUM_BY(struct line_key); /* its own weight */
	uint64_t total;
	const struct stack_total *last_sum; /* that was added to the total: a recursive call counts once */
	uint32_t start_line;		    /* of its function, or 0 */
};

struct annotation {
	struct stack_table stacks;
	byte_vector fits; /* for each function: an enum fit, once it is known */
	AGGREGATOR(struct weighed_line) lines;
	struct table *for_terminal;
};

/* How well a function's name fits the one that was typed. Only those that fit best are shown. */
enum fit { FIT_UNKNOWN, FIT_NONE, FIT_WITHOUT_SCOPE, FIT_EXACT };

/* After the name may come parameters, template arguments, or the ending that a compiler gives to a part or a copy. */
static bool starts_with_name(const char *name, const char *wanted)
{
	if (!string_starts_with(name, wanted))
		return false;
	const char *rest = name + strlen(wanted);

	return !*rest || strchr("(<[", *rest) ||
	       !fnmatch(".@(cold|part|isra|constprop|lto_priv|llvm|abi0)?(.*)", rest, FNM_EXTMATCH);
}

static enum fit judge_fit(const struct pool *pool, const struct function *function, const char *wanted)
{
	const char *name = pool_string(pool, function->name);

	if (!*wanted)
		return FIT_NONE;
	if (starts_with_name(name, wanted) || !strcmp(pool_string(pool, function->linkage_name), wanted))
		return FIT_EXACT;
	for (size_t index = 0; name[index] && name[index] != '<'; index++)
		if (strchr(":./ ", name[index]) && starts_with_name(name + index + 1, wanted))
			return FIT_WITHOUT_SCOPE;
	return FIT_NONE;
}

static enum fit fit_of(struct annotation *annotation, uint32_t id)
{
	const struct table_stage *common = &annotation->stacks.common;
	uint8_t *fit = vector_slot(&annotation->fits, id);

	return *fit = *fit
			      ?: judge_fit(common->pool, frames_function(&common->pool->frames, id),
					   common->view->function ?: "");
}

static enum fit find_best_fit(struct annotation *annotation)
{
	AUTO_VECTOR id_vector functions = {0};
	enum fit best = FIT_NONE;

	vector_for_each(sum, &annotation->stacks.totals) {
		functions.count = 0;
		frames_list_functions(&annotation->stacks.common.pool->frames, sum->key.stack, &functions);
		vector_for_each(id, &functions) {
			enum fit fit = fit_of(annotation, *id);

			best = MAX(best, fit);
		}
	}
	return best;
}

static struct error *refuse_function(const struct annotation *annotation)
{
	const struct pool *pool = annotation->stacks.common.pool;
	struct spelling spelling = {.typed = annotation->stacks.common.view->function ?: ""};
	struct error *error = error_new("no function '%s' is on the selected stacks", spelling.typed);
	CLEANUP(intern_table_free) struct intern_table seen = {0};
	AUTO_VECTOR byte_vector similar = {0};

	for (uint32_t id = 0; id < annotation->fits.count; id++) {
		const char *name = (const char *)pool_function_name(pool, id).data;

		if (!annotation->fits.items[id])
			continue;
		spelling_consider(&spelling, name);
		if (strcasestr(name, spelling.typed) && intern_insert(&seen, name, strlen(name)))
			text_append_listed(&similar, name, intern_count(&seen) - 1, EXAMPLES_MAX);
	}
	if (similar.count || spelling.best)
		return error_advise(error, "did you mean %s?",
				    similar.count ? text_terminate(&similar) : spelling.best);
	return error_advise(error, "'tracectl top --sort total' lists those that are");
}

static void credit_stack(struct annotation *annotation, const struct stack_total *sum, enum fit fit)
{
	const struct frames *frames = &annotation->stacks.common.pool->frames;

	for (uint32_t id = sum->key.stack; id; id = frames_stack(frames, id)->parent) {
		const struct location *location = frames_location(frames, frames_stack(frames, id)->location);

		for (const struct line *line = location->lines; line < location->lines + location->line_count; line++) {
			const struct function *function = frames_function(frames, line->function);
			bool is_leaf = id == sum->key.stack && line == location->lines;

			if (fit_of(annotation, line->function) != fit)
				continue;
			struct weighed_line *row =
				aggregator_add(&annotation->lines, 0, is_leaf ? sum->weight : 0, function->name,
					       function->module, line->number ? function->file : 0, line->number);

			row->total += row->last_sum == sum ? 0 : sum->weight;
			row->last_sum = sum;
			row->start_line = function->start_line;
		}
	}
}

static int compare_listings(const struct line_key *a, const struct line_key *b)
{
	return COMPARE(a->name, b->name) ?: COMPARE(a->module, b->module) ?: COMPARE(!a->file, !b->file) ?: COMPARE(a->file, b->file);
}

static int compare_places(const void *left, const void *right)
{
	const struct weighed_line *a = left, *b = right;

	return compare_listings(&a->key, &b->key) ?: COMPARE(a->key.number, b->key.number);
}

static int compare_weights(const void *left, const void *right)
{
	return COMPARE(((const struct weighed_line *)right)->total, ((const struct weighed_line *)left)->total)
		       ?: compare_places(left, right);
}

/* Gives the file's text, and warns of whatever makes that doubtful. */
static struct bytes read_source_code(const struct annotation *annotation, struct line_key key, uint32_t last_number)
{
	const struct table_stage *common = &annotation->stacks.common;
	const char *path = pool_string(common->pool, key.file), *module = pool_module_name(common->pool, key.module);
	struct source_code code = common->host->open_source_code(
		common->host->context, path,
		pool_string(common->pool, common->pool->modules.items[key.module].key.path));
	/* The binary may have been built again since then. */
	int64_t end_unix_ns = common->trace->start_unix_ns > 0
				      ? saturated_sum(common->trace->start_unix_ns, common->trace->duration_ns)
				      : INT64_MAX;
	struct cursor in = cursor_over(code.content);
	uint32_t line_count = 0;

	for (; in.left && line_count < last_number; line_count++)
		cursor_line(&in);
	if (!code.content.size)
		diagnostics_warn(
			common->diagnostics,
			"the source file %s is missing or cannot be read, so its lines have only their numbers; "
			"give its folder with --source-dir",
			path);
	else if (code.binary_modified_unix_ns && code.modified_unix_ns > code.binary_modified_unix_ns)
		diagnostics_warn(common->diagnostics, "%s is newer than the binary %s, so its lines may have moved",
				 path, module);
	else if (code.modified_unix_ns > end_unix_ns)
		diagnostics_warn(
			common->diagnostics,
			"%s is newer than the capture, and so than the binary that ran; its lines may have moved",
			path);
	else if (line_count < last_number)
		diagnostics_warn(common->diagnostics, "%s has no line %u, so the binary was built from another version",
				 path, last_number);
	return code.content;
}

static void add_columns(const struct annotation *annotation, struct table *table)
{
	enum column_kind kind = column_kind_of(annotation->stacks.measure.weight);

	TABLE_ADD_COLUMNS(table, {"self", kind}, {"self_percent", COLUMN_PERCENT}, {"total", kind},
			  {"total_percent", COLUMN_PERCENT});
	if (table != annotation->for_terminal)
		TABLE_ADD_COLUMNS(table, {"unit", COLUMN_TEXT}, {"module", COLUMN_TEXT}, {"function", COLUMN_TEXT},
				  {"file", COLUMN_TEXT});
	TABLE_ADD_COLUMNS(table, {"line", COLUMN_ID}, {"source", COLUMN_TEXT});
	table->is_pruned = true;
}

/* For a terminal: a row with nothing but this text. */
static void add_remark(struct annotation *annotation, const char *text)
{
	struct table *table = annotation->for_terminal;

	for (size_t column = 1; column < table->columns.count; column++)
		table_add_blank(table);
	table_add_id(table, pool_add_string(annotation->stacks.common.pool, text));
}

static void add_heading(struct annotation *annotation, struct line_key key)
{
	const struct pool *pool = annotation->stacks.common.pool;
	AUTO_VECTOR byte_vector text = {0};

	text_append_format(&text, "== %s", pool_string(pool, key.name));
	if (key.module)
		text_append_format(&text, " in %s", pool_module_name(pool, key.module));
	text_append_format(&text, ", %s", key.file ? pool_string(pool, key.file) : "without line numbers");
	add_remark(annotation, text_terminate(&text));
}

static void add_weight_or_blanks(struct annotation *annotation, uint64_t weight)
{
	if (weight) {
		stack_table_add_weight(&annotation->stacks, annotation->for_terminal, weight);
		return;
	}
	table_add_blank(annotation->for_terminal);
	table_add_blank(annotation->for_terminal);
}

static void add_row(struct annotation *annotation, const struct weighed_line *line, struct value code)
{
	struct table *table = annotation->stacks.common.table;
	struct pool *pool = annotation->stacks.common.pool;
	AUTO_VECTOR byte_vector expanded = {0};

	stack_table_add_weight(&annotation->stacks, table, line->weight);
	stack_table_add_weight(&annotation->stacks, table, line->total);
	stack_table_add_unit(&annotation->stacks, table);
	table_add_id(table, pool_add_string(pool, pool_module_name(pool, line->key.module)));
	table_add_id(table, line->key.name);
	table_add_id(table, line->key.file);
	table_add_number_if(table, line->key.number, line->key.number);
	table_add_value(table, pool, code);

	for (const uint8_t *next = code.bytes.data; code.bytes.size--; next++)
		do
			vector_push(&expanded, *next == '\t' ? ' ' : *next);
		while (*next == '\t' && expanded.count % TAB_WIDTH);
	text_terminate(&expanded);
	add_weight_or_blanks(annotation, line->weight);
	add_weight_or_blanks(annotation, line->total);
	table_add_number_if(annotation->for_terminal, line->key.number, line->key.number);
	table_add_value(annotation->for_terminal, pool, (struct value){VALUE_TEXT, .bytes = vector_bytes(&expanded)});
}

static bool is_near(uint32_t number, uint32_t other)
{
	return MAX(number, other) - MIN(number, other) <= CONTEXT_LINES;
}

/* The lines are in order. With a limit, only they are shown. */
static void add_listing(struct annotation *annotation, const struct weighed_line *first, const struct weighed_line *end)
{
	struct line_key key = first->key;
	struct cursor in =
		cursor_over(key.file ? read_source_code(annotation, key, end[-1].key.number) : (struct bytes){0});
	bool shows_context = annotation->stacks.common.view->limit <= 0;
	const struct weighed_line *next = first;
	uint32_t shown_number = 0;

	add_heading(annotation, key);
	for (key.number = 1; in.left && (next < end || is_near(key.number, end[-1].key.number)); key.number++) {
		struct bytes code = cursor_line(&in);
		bool has_weight = next < end && next->key.number == key.number;
		bool is_context = (next < end && is_near(key.number, next->key.number)) ||
				  (next > first && is_near(key.number, next[-1].key.number));
		bool starts_function = key.number == first->start_line && key.number < first->key.number;

		/* What lies before the function's start is another's. */
		if (first->start_line <= first->key.number && key.number < first->start_line)
			continue;
		if (!has_weight && !(shows_context && (is_context || starts_function)))
			continue;
		if (shown_number && shown_number + 1 < key.number)
			add_remark(annotation, "...");
		bytes_take_ending(&code, "\r");
		add_row(annotation, has_weight ? next++ : &(struct weighed_line){key},
			(struct value){VALUE_TEXT, .bytes = code});
		shown_number = key.number;
	}
	for (; next < end; next++)
		add_row(annotation, next, (struct value){VALUE_NULL});
}

static struct error *start(void *self)
{
	if (((struct table_stage *)self)->view->group_by.count)
		return error_usage("annotate has a row for each line, and no groups; choose one with --where");
	return stack_table_start(self);
}

static struct error *finish(void *self)
{
	struct annotation *annotation = self;
	const struct table_stage *common = &annotation->stacks.common;
	enum fit fit = find_best_fit(annotation);
	bool has_numbers = false;

	if (fit == FIT_NONE)
		return refuse_function(annotation);
	vector_for_each(sum, &annotation->stacks.totals)
		credit_stack(annotation, sum, fit);
	if (common->view->limit > 0) {
		vector_sort(&annotation->lines, compare_weights);
		annotation->lines.count = MIN(annotation->lines.count, (uint64_t)common->view->limit);
	}
	vector_sort(&annotation->lines, compare_places);
	annotation->for_terminal = stack_table_for_terminal(&annotation->stacks);
	add_columns(annotation, common->table);
	add_columns(annotation, annotation->for_terminal);
	const struct weighed_line *first = annotation->lines.items, *end = first + annotation->lines.count;

	for (const struct weighed_line *next = first; first < end; first = next) {
		while (next < end && !compare_listings(&first->key, &next->key))
			next++;
		add_listing(annotation, first, next);
		has_numbers |= first->key.number != 0;
	}
	if (!has_numbers)
		diagnostics_warn(common->diagnostics, "there are no line numbers for %s; %s", common->view->function,
				 common->trace->is_profile ? "the profile was made without them"
							   : "build it with -g, or give --symbol-dir or --debuginfod");
	return NULL;
}

static void free_state(void *self)
{
	struct annotation *annotation = self;

	aggregator_free(&annotation->lines);
	vector_free(&annotation->fits);
	stack_table_free(self);
}

const struct table_kind annotation_table = {
	.size = sizeof(struct annotation),
	.methods = {.start = start, .add = stack_table_add, .finish = finish, .free = free_state},
	.needs_stacks = true,
	.is_weighed = true,
};
