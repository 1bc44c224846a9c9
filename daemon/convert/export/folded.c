/* Folded stacks: a line per stack, its frames from the root on, then the number of its records or, where there are
 * waits, its nanoseconds. A profile that was read has the numbers of its default measure. */
#include "convert/export/exporter.h"
#include "convert/model/folded_format.h"
#include "convert/model/measure.h"

struct folded {
	struct output output;
	stack_sums sums;
};

static struct error *add(void *self, struct event *event)
{
	sums_add(&((struct folded *)self)->sums, event);
	return NULL;
}

static void append_frame(byte_vector *line, struct bytes name)
{
	if (line->count)
		vector_push(line, ';');
	size_t start = line->count;

	text_append(line, name, TEXT_TERMINAL);
	/* The format has no escape for its separator. */
	for (size_t index = start; index < line->count; index++)
		if (line->items[index] == ';')
			line->items[index] = ':';
}

static bool has_several_events(const struct stream *stream, const stack_sums *sums, const struct measure *measure)
{
	const struct sum *first = NULL;

	vector_for_each(sum, sums) {
		if (!measure_includes(measure, stream, sum->key.schema))
			continue;
		first = first ?: sum;
		if (sum->key.schema != first->key.schema)
			return true;
	}
	return false;
}

struct folded_line {
	const char *text;
	uint64_t count;
};

static int compare_lines(const void *left, const void *right)
{
	return strcmp(((const struct folded_line *)left)->text, ((const struct folded_line *)right)->text);
}

/* Whether its stack is empty or ends with a number, as that of a thread "Worker 2" may. */
static bool is_ambiguous(const struct folded_line *line)
{
	struct bytes text = bytes_of_string(line->text);

	return !text.size || folded_take_number(&text, &(struct folded_number){0});
}

static struct error *finish(void *self)
{
	struct output *output = self;
	const struct stream *stream = output->stream;
	const stack_sums *sums = &((struct folded *)self)->sums;
	CLEANUP(intern_table_free) struct intern_table texts = {0};
	AUTO_VECTOR VECTOR(struct folded_line) lines = {0};
	AUTO_VECTOR id_vector functions = {0};
	AUTO_VECTOR byte_vector text = {0};
	struct measure measure = measure_of_waits(output->stream, output->diagnostics);
	bool names_events = has_several_events(stream, sums, &measure);

	/* Stacks that differ only in their addresses become one line. */
	vector_for_each(sum, sums) {
		if (!measure_includes(&measure, stream, sum->key.schema))
			continue;
		text.count = 0;
		const char *event = stream->schemas.items[sum->key.schema].name;
		struct bytes leaf = {0};

		for (sum_list_functions(sum, &stream->pool->frames, &functions); functions.count;)
			append_frame(&text,
				     leaf = pool_function_name(stream->pool, functions.items[--functions.count]));
		if (names_events && !bytes_equal(leaf, event))
			append_frame(&text, bytes_of_string(event));
		uint32_t id = intern(&texts, text.items, text.count);
		struct folded_line *line = vector_slot(&lines, id);

		*line = (struct folded_line){intern_key(&texts, id),
					     line->count + (measure.weight ? sum->weight : sum->count)};
	}
	vector_sort(&lines, compare_lines);
	/* Readers skip a line that does not end with a number. */
	const struct folded_unit *unit = folded_unit_of_weight(measure.weight);
	bool are_all_ambiguous = lines.count > 0;

	vector_for_each(line, &lines)
		are_all_ambiguous = are_all_ambiguous && is_ambiguous(line);
	if (unit)
		text_append_format(&output->pending, "%s\n", unit->comment);
	if (are_all_ambiguous)
		text_append_raw(&output->pending, FOLDED_ONE_COUNT_COMMENT "\n");
	vector_for_each(gap, &output->diagnostics->gaps) {
		text_append_raw(&output->pending, "# ");
		text_append(&output->pending, bytes_of_string(*gap), TEXT_TERMINAL);
		text_append_raw(&output->pending, ".\n");
	}
	vector_for_each(line, &lines) {
		text_append_format(&output->pending, "%s ", line->text);
		text_append_weight(&output->pending, line->count, measure.decimals);
		vector_push(&output->pending, '\n');
		output_flush_if_full(output);
	}
	return NULL;
}

static void free_state(void *self)
{
	aggregator_free(&((struct folded *)self)->sums);
}

const struct exporter folded_exporter = {
	.size = sizeof(struct folded),
	.methods = {.add = add, .finish = finish, .free = free_state},
	.is_profile = true,
};
