#include "convert/analyze/hist/drawing.h"

#include "base/quantity.h"
#include "convert/analyze/hist/labels.h"

#include <ctype.h>

enum {
	BAR_WIDTH = 40,
	BARRED_GROUPS_MAX = 3,
	GROUP_LINES = 30,
	PERIOD_LINES = 120,
	EMPTY_BUCKETS_MAX = 3, /* a longer run of them is left out */
	STRIP_WIDTH = 48,      /* few buckets are widened to fill this */
	BUCKET_WIDTH_MAX = 4,
	NAME_WIDTH_MAX = 60,
	EIGHTHS = 8,
};

/* Cells, row by row. The first columns are names, and those after them numbers, but for the last: it has the picture.
 */
struct grid {
	size_t column_count, name_count;
	string_vector cells;
};

static void grid_add(struct grid *grid, char *cell)
{
	vector_push(&grid->cells, cell);
}

static void grid_add_count(struct grid *grid, uint64_t count)
{
	grid_add(grid, string_copy(count_text(count).text));
}

static void grid_end_row(struct grid *grid, const char *picture)
{
	while ((grid->cells.count + 1) % grid->column_count)
		grid_add(grid, string_copy(""));
	grid_add(grid, string_copy(picture));
}

/* Empties the grid. */
static void grid_write(byte_vector *out, struct grid *grid)
{
	AUTO_FREE size_t *widths = memory_allocate(grid->column_count, sizeof(size_t));

	for (size_t index = 0; index < grid->cells.count; index++) {
		size_t width = MIN(text_width(bytes_of_string(grid->cells.items[index])), NAME_WIDTH_MAX);

		widths[index % grid->column_count] = MAX(widths[index % grid->column_count], width);
	}
	for (size_t index = 0; index < grid->cells.count; index++) {
		const char *cell = grid->cells.items[index];
		size_t column = index % grid->column_count, width = text_width(bytes_of_string(cell));
		int padding = (int)(MAX(widths[column], width) - width);

		if (column < grid->name_count || column == grid->column_count - 1)
			text_append_format(out, "%s%*s  ", cell, padding, "");
		else
			text_append_format(out, "%*s%s  ", padding, "", cell);
		if (column < grid->column_count - 1)
			continue;
		while (out->items[out->count - 1] == ' ')
			out->count--;
		vector_push(out, '\n');
	}
	string_vector_free(&grid->cells);
}

static struct label_style style_of(const struct drawing *drawing)
{
	AUTO_FREE char *name = string_lower(string_copy(drawing->view->of));

	return (struct label_style){.is_time = string_ends_with(name, "_ns"), .step = drawing->buckets->width};
}

/* A group lacks the fields that its event lacks. */
static char *label_group(const struct drawing *drawing, uint32_t group, const char *field)
{
	size_t count;
	const struct group_label *labels = pool_group(drawing->pool, group, &count);

	for (size_t index = 0; index < count; index++)
		if (!strcmp(pool_string(drawing->pool, labels[index].name), field))
			return text_clean(pool_bytes(drawing->pool, labels[index].value), TEXT_TERMINAL);
	return string_copy("-");
}

/* Rounds up, so that a single value shows beside a million. */
static size_t scale_count(uint64_t count, const struct bucket_counts *all, size_t full)
{
	uint64_t most = 1;

	vector_for_each(other, &all->counts)
		most = MAX(most, *other);
	return howmany((unsigned __int128)count * full, most);
}

static void append_heading(byte_vector *out, const struct drawing *drawing)
{
	uint64_t count = 0, missing = 0, clipped = 0;

	vector_for_each(distribution, drawing->distributions) {
		count += distribution->count;
		missing += distribution->missing;
		clipped += distribution->clipped;
	}
	AUTO_FREE char *subject = string_format("%s of %s", drawing->view->of, drawing->events);

	text_append(out, bytes_of_string(subject), TEXT_TERMINAL);
	text_append_format(out, ": %s value%s", count_text(count).text, plural(count));
	if (clipped)
		text_append_format(out, ", %s clipped by an end of the capture", count_text(clipped).text);
	if (missing)
		text_append_format(out, "; %s record%s without one", count_text(missing).text, plural(missing));
	vector_push(out, '\n');
}

static void append_summary(byte_vector *out, struct label_style style, const struct distribution *distribution)
{
	static const struct {
		const char *name;
		unsigned thousandths;
	} marks[] = {{"min", 0}, {"p50", 500}, {"p90", 900}, {"p99", 990}, {"p99.9", 999}, {"max", 1000}};
	AUTO_FREE char *sum = label_sum(style, distribution->sum);

	for (size_t index = 0; index < ARRAY_LENGTH(marks); index++) {
		AUTO_FREE char *label =
			label_value(style, distribution_percentile(distribution, marks[index].thousandths));

		text_append_format(out, "%s %s   ", marks[index].name, label);
	}
	text_append_format(out, "sum %s\n", sum);
}

static void add_bar(struct grid *grid, size_t length)
{
	static const char *const ends[EIGHTHS] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
	AUTO_VECTOR byte_vector bar = {0};

	for (; length >= EIGHTHS; length -= EIGHTHS)
		text_append_raw(&bar, "█");
	text_append_raw(&bar, ends[length]);
	grid_end_row(grid, text_terminate(&bar));
}

static size_t count_empty_buckets(const struct bucket_counts *counts, size_t first)
{
	size_t end = first;

	while (end < counts->counts.count && !counts->counts.items[end])
		end++;
	return end - first;
}

static void append_bars(byte_vector *out, const struct drawing *drawing, const struct distribution *distribution)
{
	struct label_style style = style_of(drawing);
	struct grid grid = {.column_count = 4};
	struct bucket_counts counts = {0};

	buckets_count(drawing->buckets, distribution, &counts);
	grid_add(&grid, string_copy("FROM"));
	grid_add(&grid, string_copy("BELOW"));
	grid_add(&grid, string_copy("COUNT"));
	grid_end_row(&grid, "");
	for (size_t index = 0, span; index < counts.counts.count; index += span) {
		const exact_value *bounds = drawing->buckets->bounds.items + counts.first + index;
		size_t empty_count = count_empty_buckets(&counts, index);

		span = empty_count > EMPTY_BUCKETS_MAX ? empty_count : 1;
		grid_add(&grid, label_bound(style, bounds[0]));
		grid_add(&grid, label_bound(style, bounds[span]));
		grid_add_count(&grid, counts.counts.items[index]);
		add_bar(&grid, scale_count(counts.counts.items[index], &counts, (size_t)BAR_WIDTH * EIGHTHS));
	}
	grid_write(out, &grid);
	append_summary(out, style, distribution);
	vector_free(&counts.counts);
}

static void append_group_heading(byte_vector *out, const struct drawing *drawing,
				 const struct distribution *distribution)
{
	vector_for_each(field, &drawing->view->group_by) {
		AUTO_FREE char *label = label_group(drawing, distribution->group, *field);

		text_append_raw(out, field == drawing->view->group_by.items ? "" : " ");
		text_append(out, bytes_of_string(*field), TEXT_TERMINAL);
		text_append_format(out, "=%s", label);
	}
	text_append_format(out, ": %s value%s\n", count_text(distribution->count).text, plural(distribution->count));
}

/* The buckets that the lines have a place for. */
struct axis {
	struct bucket_counts used; /* not 0 for those in which any line has a value */
	id_vector buckets;	   /* AXIS_BREAK stands for a long run of empty ones */
	size_t bucket_width;
};

#define AXIS_BREAK UINT32_MAX

static void axis_init(struct axis *axis, const struct drawing *drawing, const struct distribution *const *shown,
		      size_t shown_count)
{
	struct bucket_counts counts = {0};

	*axis = (struct axis){0};
	for (size_t line = 0; line < shown_count; line++) {
		buckets_count(drawing->buckets, shown[line], &counts);
		for (size_t index = 0; index < counts.counts.count; index++)
			*vector_slot(&axis->used.counts, counts.first + index) |= counts.counts.items[index];
	}
	for (size_t bucket = count_empty_buckets(&axis->used, 0), span; bucket < axis->used.counts.count;
	     bucket += span) {
		size_t empty_count = count_empty_buckets(&axis->used, bucket);

		span = empty_count > EMPTY_BUCKETS_MAX ? empty_count : 1;
		vector_push(&axis->buckets, span > 1 ? AXIS_BREAK : bucket);
	}
	axis->bucket_width = MAX(1, MIN(STRIP_WIDTH / MAX(axis->buckets.count, 1), BUCKET_WIDTH_MAX));
	vector_free(&counts.counts);
}

/* A label starts above its bucket, and is left out where the one before is in its way. */
static void add_axis(struct grid *grid, const struct drawing *drawing, const struct axis *axis)
{
	AUTO_VECTOR byte_vector line = {0};

	for (size_t index = 0; index < axis->buckets.count; index++) {
		size_t place = index * axis->bucket_width;
		uint32_t bucket = axis->buckets.items[index];

		if (bucket == AXIS_BREAK || (line.count && place <= line.count))
			continue;
		AUTO_FREE char *label = label_bound(style_of(drawing), drawing->buckets->bounds.items[bucket]);

		text_append_format(&line, "%*s|%s", (int)(place - line.count), "", label);
	}
	grid_end_row(grid, text_terminate(&line));
}

static void add_strip(struct grid *grid, const struct drawing *drawing, const struct axis *axis,
		      const struct distribution *distribution)
{
	static const char *const heights[EIGHTHS + 1] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
	AUTO_VECTOR byte_vector strip = {0};
	struct bucket_counts counts = {0};

	buckets_count(drawing->buckets, distribution, &counts);
	vector_for_each(bucket, &axis->buckets) {
		bool is_inside = *bucket >= counts.first && *bucket - counts.first < counts.counts.count;
		size_t height =
			is_inside ? scale_count(counts.counts.items[*bucket - counts.first], &counts, EIGHTHS) : 0;

		for (size_t place = 0; place < axis->bucket_width; place++)
			text_append_raw(&strip, *bucket == AXIS_BREAK && !place ? "┊" : heights[height]);
	}
	grid_end_row(grid, text_terminate(&strip));
	vector_free(&counts.counts);
}

/* In seconds, with as many decimals as the periods need. */
static char *label_period(const struct view *view, int64_t period)
{
	int decimals = 9;

	for (int64_t step_ns = view->every_ns; decimals && step_ns % 10 == 0; step_ns /= 10)
		decimals--;
	return string_format("%.*Lf s", decimals, (exact_value)period * view->every_ns / 1e9L);
}

static void add_line_start(struct grid *grid, const struct drawing *drawing, uint32_t group, int64_t period)
{
	vector_for_each(field, &drawing->view->group_by)
		grid_add(grid, label_group(drawing, group, *field));
	if (drawing->view->every_ns)
		grid_add(grid, label_period(drawing->view, period));
}

/* A stretch without values must not look as if the periods around it followed each other. */
static void add_silence(struct grid *grid, const struct drawing *drawing, const struct distribution *before,
			const struct distribution *after)
{
	uint64_t count = (uint64_t)after->period - before->period - 1;

	if (before->group != after->group || !count)
		return;
	AUTO_FREE char *remark = string_format("(%s periods without values)", count_text(count).text);

	add_line_start(grid, drawing, before->group, before->period + 1);
	grid_add_count(grid, 0);
	grid_end_row(grid, count > 1 ? remark : "");
}

static void add_column_names(struct grid *grid, const struct view *view)
{
	static const char *const names[] = {"TIME", "COUNT", "P50", "P99", "MAX", "SUM"};

	vector_for_each(field, &view->group_by) {
		char *name = text_clean(bytes_of_string(*field), TEXT_TERMINAL);

		for (char *letter = name; *letter; letter++)
			*letter = (char)toupper((unsigned char)*letter);
		grid_add(grid, name);
	}
	for (size_t index = !view->every_ns; index < ARRAY_LENGTH(names); index++)
		grid_add(grid, string_copy(names[index]));
	grid->name_count = view->group_by.count;
	grid->column_count = grid->cells.count + 1;
}

static void append_lines(byte_vector *out, const struct drawing *drawing, const struct distribution *const *shown,
			 size_t shown_count)
{
	struct label_style style = style_of(drawing);
	struct grid grid = {0};
	struct axis axis;

	axis_init(&axis, drawing, shown, shown_count);
	add_column_names(&grid, drawing->view);
	add_axis(&grid, drawing, &axis);
	for (size_t line = 0; line < shown_count; line++) {
		const struct distribution *distribution = shown[line];

		if (line)
			add_silence(&grid, drawing, shown[line - 1], distribution);
		add_line_start(&grid, drawing, distribution->group, distribution->period);
		grid_add_count(&grid, distribution->count);
		grid_add(&grid, label_value(style, distribution_percentile(distribution, 500)));
		grid_add(&grid, label_value(style, distribution_percentile(distribution, 990)));
		grid_add(&grid, label_value(style, distribution_percentile(distribution, 1000)));
		grid_add(&grid, label_sum(style, distribution->sum));
		add_strip(&grid, drawing, &axis, distribution);
	}
	grid_write(out, &grid);
	vector_free(&axis.used.counts);
	vector_free(&axis.buckets);
}

void drawing_append(byte_vector *out, const struct drawing *drawing)
{
	const struct view *view = drawing->view;
	size_t limit = view->every_ns ? PERIOD_LINES : GROUP_LINES, left_out = 0;
	AUTO_VECTOR VECTOR(const struct distribution *) shown = {0};

	if (view->limit != VIEW_UNSET)
		limit = view->limit ?: INT64_MAX;
	vector_for_each(distribution, drawing->distributions) {
		if (distribution->count && shown.count < limit)
			vector_push(&shown, distribution);
		else
			left_out += distribution->count > 0;
	}
	append_heading(out, drawing);
	if (view->every_ns || shown.count > BARRED_GROUPS_MAX) {
		vector_push(out, '\n');
		append_lines(out, drawing, shown.items, shown.count);
	} else {
		vector_for_each(distribution, &shown) {
			vector_push(out, '\n');
			if (view->group_by.count)
				append_group_heading(out, drawing, *distribution);
			append_bars(out, drawing, *distribution);
		}
	}
	if (left_out)
		text_append_format(out, "and %s more %s%s, which --limit 0 shows%s\n", count_text(left_out).text,
				   view->every_ns ? "period" : "group", plural(left_out),
				   view->every_ns ? "; a longer --every makes fewer" : "");
}
