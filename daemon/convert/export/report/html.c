/* The HTML report: a fixed page, and after it the data that the page's scripts read. convert/findings then appends
 * the summary's tables and the threads' timelines, which take further readings of the source. */
#include "convert/export/report/call_tree.h"
#include "convert/export/report/cards.h"
#include "convert/export/report/description.h"
#include "convert/export/report/rows.h"

static const uint8_t page[] = {
#include "report_page.h"
};

struct html {
	struct output output;
	struct report_description description;
	struct call_tree tree;
	struct report_rows rows;
	VECTOR(struct side_weights) difference; /* for each node, in place of rows */
};

static struct error *start(void *self)
{
	struct html *html = self;

	call_tree_init(&html->tree, html->output.pool);
	report_rows_init(&html->rows, &html->output);
	byte_vector_append(&html->output.pending, page, sizeof(page));
	return NULL;
}

static void add_to_difference(struct html *html, const struct event *event)
{
	const struct side_weights *added = (const struct side_weights *)event->payload.data;
	uint32_t node = call_tree_add(&html->tree, event);
	struct side_weights *sum = vector_slot(&html->difference, node);

	sum->base += added->base;
	sum->new += added->new;
}

static struct error *add(void *self, struct event *event)
{
	struct html *html = self;

	if (html->output.trace->is_difference) {
		add_to_difference(html, event);
	} else if (!event_is_auxiliary(event)) {
		report_description_add(&html->description, event);
		if (!output_has_span_of(&html->output, event))
			report_rows_add(&html->rows, event, call_tree_add(&html->tree, event));
	}
	return NULL;
}

static void follow_change(void *self, const struct process_change *change)
{
	struct html *html = self;

	report_description_follow(&html->description, &html->output, change);
}

static void write_difference(struct html *html, json_t *description)
{
	struct output *output = &html->output;
	json_t *list = json_array();

	vector_for_each(sum, &html->difference)
		json_array_append_new(list, json_pack("[f, f]", sum->base, sum->new));
	json_object_set_new(description, "difference", list);
	blocks_append_json(&output->pending, "findings",
			   json_pack("{s:{s:o}}", "cards", "diff", card_of_table(output->stream, output->table)));
}

static struct error *finish(void *self)
{
	struct html *html = self;
	struct output *output = &html->output;
	json_t *description = report_description_finish(&html->description, output);

	report_rows_finish(&html->rows, description);
	json_object_set_new(description, "names", call_tree_write(&html->tree, &output->pending));
	if (output->trace->is_difference)
		write_difference(html, description);
	blocks_append_json(&output->pending, "source", description);
	return NULL;
}

static void free_state(void *self)
{
	struct html *html = self;

	report_description_free(&html->description);
	call_tree_free(&html->tree);
	report_rows_free(&html->rows);
	vector_free(&html->difference);
}

const struct exporter html_exporter = {
	.size = sizeof(struct html),
	.methods = {.start = start, .add = add, .change = follow_change, .finish = finish, .free = free_state},
	.is_profile = true,
	.keeps_events_apart = true,
};
