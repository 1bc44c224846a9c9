/* Reads folded stacks: lines of frames from the root on, separated by semicolons, then blanks and a number. A first
 * pass finds the unit and the decimals that all the numbers need. The second makes a sample of each line. */
#include "convert/model/folded_format.h"
#include "convert/source/profile.h"
#include "convert/source/text_input.h"

#include <ctype.h>
#include <math.h>

enum { LINES_TO_RECOGNISE = 1000, STACKS_PER_STRAY_LINE = 4, PERF_COLUMN_WIDTH = 16 };

enum line_kind { LINE_STACK, LINE_COMMENT, LINE_DAMAGED, LINE_MALFORMED };

struct folded_line {
	enum line_kind kind;
	uint64_t number;
	struct bytes whole; /* with the blanks around it */
	struct bytes text;  /* without them, and for a stack without its count */
	struct folded_number count;
};

/* What must be known of all lines before the first can become a sample. */
struct survey {
	uint64_t stack_count;
	uint64_t malformed_count, first_malformed;
	struct text_damage damage;
	const struct folded_unit *unit;
	bool has_one_count; /* on some line, or by a comment */
	int decimals;
	long double total;
};

static enum line_kind classify(struct folded_line *line)
{
	bool starts_with_hash = *line->text.data == '#';

	if (line_is_damaged(line->text))
		return LINE_DAMAGED;
	/* A process may be named "#1". */
	if (starts_with_hash && (line->text.size == 1 || is_blank(line->text.data[1])))
		return LINE_COMMENT;
	if (folded_take_number(&line->text, &line->count))
		return LINE_STACK;
	return starts_with_hash ? LINE_COMMENT : LINE_MALFORMED;
}

/* Moves on to the next line that is not blank. The line starts as all zeroes. */
static bool next_line(struct cursor *in, struct folded_line *line)
{
	while (in->left) {
		line->number++;
		line->whole = cursor_line(in);
		line->text = bytes_trim(line->whole);
		if (line->text.size) {
			line->kind = classify(line);
			return true;
		}
	}
	return false;
}

/* `perf script` with few fields also ends its lines with a number. It pads a thread's name and most numbers on the
 * left. */
static bool is_padded_as_by_perf(const struct folded_line *line)
{
	struct bytes whole = line->whole;

	if (whole.size <= PERF_COLUMN_WIDTH)
		return false;
	if (*whole.data == ' ' && whole.data[PERF_COLUMN_WIDTH - 1] != ' ' && whole.data[PERF_COLUMN_WIDTH] == ' ')
		return true;
	return whole.data + whole.size - (line->text.data + line->text.size) == PERF_COLUMN_WIDTH;
}

/* Much text has lines that end with a number. So unless some have several frames, nearly all must. */
static bool recognises(const struct input *input)
{
	struct cursor in = cursor_over(input->content);
	size_t stack_count = 0, bare_count = 0, padded_count = 0, stray_count = 0;
	bool has_separator = false;

	if (!text_is_plausible(input->content))
		return false;
	for (struct folded_line line = {0}; stack_count + stray_count < LINES_TO_RECOGNISE && next_line(&in, &line);) {
		if (line.kind == LINE_COMMENT &&
		    (folded_unit_of_comment(line.text) || bytes_equal(line.text, FOLDED_ONE_COUNT_COMMENT)))
			return true;
		/* A line may go on past the part that is given. */
		if (line.kind != LINE_STACK && line.text.size > INPUT_START_SIZE / 2 && !in.left)
			return line.kind == LINE_MALFORMED && !stray_count &&
			       memchr(line.text.data, ';', line.text.size);
		stray_count += line.kind == LINE_MALFORMED;
		if (line.kind != LINE_STACK)
			continue;
		has_separator |= memchr(line.text.data, ';', line.text.size) != NULL;
		stack_count++;
		bare_count += !line.text.size;
		padded_count += is_padded_as_by_perf(&line);
	}
	if (has_separator)
		return stack_count >= stray_count;
	return stack_count > STACKS_PER_STRAY_LINE * stray_count && bare_count < stack_count &&
	       padded_count < stack_count;
}

static void read_comment(struct profile *profile, struct bytes line, struct survey *survey)
{
	survey->unit = folded_unit_of_comment(line) ?: survey->unit;
	survey->has_one_count |= bytes_equal(line, FOLDED_ONE_COUNT_COMMENT);
	bytes_take_ending(&line, ".");
	AUTO_FREE char *text = memory_copy(line.data, line.size);
	bool starts_with_count = line.size > 2 && isdigit(line.data[2]);

	if (string_starts_with(text, "# skipped ") ||
	    (starts_with_count && (strstr(text, " lost") || strstr(text, " skipped"))))
		profile_note_loss(profile, text + 2);
}

static struct survey survey_lines(struct profile *profile, struct bytes content)
{
	struct cursor in = cursor_over(content);
	struct survey survey = {0};

	for (struct folded_line line = {0}; next_line(&in, &line);) {
		switch (line.kind) {
		case LINE_COMMENT:
			read_comment(profile, line.text, &survey);
			break;
		case LINE_DAMAGED:
			text_damage_add(&survey.damage, line.text, line.number);
			break;
		case LINE_MALFORMED:
			if (!survey.malformed_count++)
				survey.first_malformed = line.number;
			break;
		case LINE_STACK:
			survey.stack_count++;
			survey.total += line.count.value;
			survey.decimals = MAX(survey.decimals, line.count.decimals);
			survey.has_one_count = survey.has_one_count || !folded_take_number(&line.text, &line.count);
			break;
		}
	}
	return survey;
}

static struct error *check_survey(const struct survey *survey)
{
	if (survey->stack_count && !survey->has_one_count)
		return error_new("it is a differential folded file, with two counts on each line; give the two "
				 "profiles to 'tracectl diff', or, if the first number is part of a name, add the line "
				 "'" FOLDED_ONE_COUNT_COMMENT "'");
	if (survey->total > (long double)INT64_MAX)
		return error_of_kind(ERROR_LIMIT, "its counts add up to more than 63 bits hold");
	return NULL;
}

/* The fewest that lose nothing, as far as the total leaves room. Nanoseconds and bytes are fine enough as they are. */
static uint8_t choose_decimals(const struct survey *survey)
{
	uint8_t decimals = 0;

	while (!survey->unit && decimals < MIN(survey->decimals, DECIMALS_MAX) &&
	       survey->total * decimals_divisor(decimals + DECIMALS_STEP) < (long double)INT64_MAX / 2)
		decimals += DECIMALS_STEP;
	return decimals;
}

static uint32_t read_stack(struct pool *pool, struct bytes frames)
{
	uint32_t stack = 0;

	for (struct cursor in = cursor_over(frames); in.left;) {
		struct bytes name = bytes_trim(cursor_until(&in, ';'));

		if (name.size)
			stack = frames_push(&pool->frames, stack,
					    frames_add_label(&pool->frames, pool_add_bytes(pool, name)));
	}
	return stack;
}

/* A line whose number is a weight is one record. */
static void read_samples(struct profile *profile, struct bytes content, const struct schema *schema)
{
	struct source *source = profile->source;
	struct cursor in = cursor_over(content);
	uint32_t task = profile_add_task(profile, 0, 0);
	uint64_t tiny_count = 0;

	for (struct folded_line line = {0}; next_line(&in, &line);) {
		if (line.kind != LINE_STACK)
			continue;
		uint64_t value = llroundl(line.count.value * decimals_divisor(schema->weight_decimals));

		if (value)
			vector_push(&profile->samples, {.task = task,
							.stack = read_stack(&source->pool, line.text),
							.count = schema->weight ? 1 : value,
							.weight = schema->weight ? value : 0});
		else if (line.count.value > 0)
			tiny_count++;
	}
	diagnostics_count_gap(&source->diagnostics, "skipped", tiny_count, "line", "whose number rounds to 0");
}

static struct error *open_folded(const struct input *input, struct source *source, void **out)
{
	struct profile *profile = *out = profile_new(source, "folded", input);

	source->trace.was_folded = true;
	TRY(profile_check_size(input));
	struct survey survey = survey_lines(profile, input->content);

	TRY(check_survey(&survey));
	text_damage_report(&survey.damage, source);
	if (survey.malformed_count)
		json_set_integer(source->description, "unknown_records", (int64_t)survey.malformed_count);
	diagnostics_count_gap(&source->diagnostics, "skipped", survey.malformed_count, "line",
			      "without a count at the end; the first is line %s",
			      count_text(survey.first_malformed).text);
	uint8_t decimals = choose_decimals(&survey);

	if (survey.unit)
		profile_add_schema(profile, survey.unit->event, survey.unit->weight, 0);
	else
		profile_add_schema(profile, "cpu-sample", decimals ? WEIGHT_COUNT : WEIGHT_NONE, decimals);
	/* Its own unit is then what folded output has too. */
	source->trace.has_separate_measures = true;
	read_samples(profile, input->content, source->trace.schemas.items);
	profile_finish(profile);
	return NULL;
}

const struct importer folded_importer = {.name = "folded stacks",
					 .recognises = recognises,
					 .open = open_folded,
					 .run = profile_run,
					 .free = profile_free};
