#include "convert/import/folded/importer.h"

#include "base/quantity.h"
#include "convert/model/lines.h"
#include "convert/model/measure.h"
#include "convert/model/profile.h"

#include <ctype.h>

enum { COUNT_DIGITS_MAX = 18, LINES_TO_RECOGNISE = 20 };

/* Gives the next line that is not blank. */
static bool next_line(struct cursor *in, struct bytes *out, size_t *number)
{
	for (*out = (struct bytes){0}; in->left && !out->size; ++*number)
		*out = bytes_trim(cursor_line(in));
	return out->size > 0;
}

/* Leaves the line's frames. */
static bool split_count(struct bytes *line, uint64_t *count)
{
	size_t start = line->size;

	while (start && isdigit(line->data[start - 1]))
		start--;
	if (!start || start == line->size || line->size - start > COUNT_DIGITS_MAX || !isspace(line->data[start - 1]))
		return false;
	*count = 0;
	for (size_t index = start; index < line->size; index++)
		*count = *count * 10 + (line->data[index] - '0');
	*line = bytes_trim((struct bytes){line->data, start});
	return true;
}

/* "#" starts a comment only in front of a blank: a process may be named "#1". */
static bool is_comment(struct bytes line)
{
	return *line.data == '#' && (line.size == 1 || isspace(line.data[1]) || !split_count(&line, &(uint64_t){0}));
}

/* Most of its first lines are stacks, and none has bytes that text does not. */
static bool recognises(const struct input *input)
{
	struct cursor in = cursor_over(input->content);
	size_t number = 0, good = 0, bad = 0;

	for (struct bytes line; good + bad < LINES_TO_RECOGNISE && next_line(&in, &line, &number);) {
		if (memchr(line.data, '\0', line.size) || *line.data < ' ')
			return false;
		if (!is_comment(line))
			++*(split_count(&line, &(uint64_t){0}) ? &good : &bad);
	}
	return good && good >= bad;
}

static uint32_t read_stack(struct trace *trace, struct bytes frames)
{
	uint32_t stack = 0;

	for (struct cursor in = cursor_over(frames); in.left;) {
		struct bytes name = bytes_trim(cursor_until(&in, ';'));

		if (name.size)
			stack = frames_push(&trace->frames, stack,
					    frames_add_label(&trace->frames, trace_add_bytes(trace, name)));
	}
	return stack;
}

static void read_comment(struct profile *profile, struct bytes line, bool *is_time)
{
	AUTO_FREE char *text = memory_copy(line.data, line.size - (line.data[line.size - 1] == '.'));

	*is_time |= line.size == strlen(FOLDED_TIME_COMMENT) && !memcmp(line.data, FOLDED_TIME_COMMENT, line.size);
	if (line.size > 2 && isdigit(line.data[2]) && (strstr(text, " lost") || strstr(text, " skipped")))
		profile_note_loss(profile, text + 2);
}

static struct error *open_folded(const struct input *input, struct trace *trace, void **out)
{
	struct profile *profile = *out = profile_new(trace, "folded", input);
	uint32_t task = profile_add_task(profile, 0, 0);
	size_t number = 0, malformed = 0, first_malformed = 0;
	bool is_time = false;
	uint64_t count;

	trace->was_folded = true;
	TRY(profile_check_size(input));
	struct cursor in = cursor_over(input->content);

	for (struct bytes line; next_line(&in, &line, &number);) {
		if (is_comment(line))
			read_comment(profile, line, &is_time);
		else if (!split_count(&line, &count))
			first_malformed = malformed++ ? first_malformed : number;
		else if (count)
			vector_push(&profile->samples,
				    {0, task, read_stack(trace, line), 0, is_time ? 1 : count, is_time ? count : 0});
	}
	if (malformed)
		vector_push(&trace->gaps,
			    string_format("skipped %s line%s without a whole number at the end; the first is line %zu",
					  count_text(malformed).text, plural(malformed), first_malformed));
	profile_add_schema(profile, is_time ? "wait" : "cpu-sample", is_time ? WEIGHT_DELAY_NS : WEIGHT_NONE);
	profile_finish(profile);
	return NULL;
}

const struct importer folded_importer = {recognises, open_folded, profile_run, profile_free};
