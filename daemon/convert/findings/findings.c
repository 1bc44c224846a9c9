#include "convert/findings/findings.h"

#include "base/quantity.h"
#include "convert/analyze/tables/tables.h"
#include "convert/export/report/cards.h"
#include "convert/findings/steps.h"
#include "convert/outputs.h"

/* `why` and `table locks` hold all waits in memory, and so would the page. */
enum { WAITS_MAX = 2000000, WHY_THREADS = 5 };

struct findings {
	struct receiver receiver;
	struct job job; /* a copy, whose view each question changes */
	json_t *cards, *timelines;
	byte_vector blocks;
	/* The first reading tells these. */
	json_t *tables; /* has a member for each that the source has */
	uint64_t wait_count;
	bool has_wakers;
};

static struct error *survey(void *self)
{
	struct findings *findings = self;
	const struct stream *stream = findings->receiver.stream;
	CLEANUP(table_free) struct table present = {0};

	tables_list(stream->trace, stream->pool, &present);
	for (size_t cell = 0; cell < present.cells.count; cell += present.columns.count)
		json_object_set_new(findings->tables, pool_string(stream->pool, present.cells.items[cell].id),
				    json_true());
	findings->has_wakers = trace_has_wakers(stream->trace);
	vector_for_each(schema, &stream->trace->schemas)
		findings->wait_count += schema->has_wakers ? schema->record_count : 0;
	return NULL;
}

/* Those that the report does not have already. */
static void add_notes(const struct findings *findings, const string_vector *messages, json_t *notes)
{
	vector_for_each(message, messages)
		if (intern_find(&findings->job.requester->warnings, *message, strlen(*message)) == INTERN_MISSING)
			json_array_append_new(notes, blocks_text(bytes_of_string(*message)));
}

static struct error *take_answer(void *self)
{
	struct findings *findings = self;
	const struct receiver *receiver = &findings->receiver;
	const struct table *table = receiver->table;
	bool is_why = !strcmp(findings->job.view.table, "why");
	json_t *card = json_object(), *notes = json_array();

	if (is_why) {
		json_object_set_new(
			card, "text",
			json_stringn(table->text.count ? (const char *)table->text.items : "", table->text.count));
		findings->timelines = steps_write(receiver->timelines, receiver->filter, &findings->blocks);
	} else {
		json_object_update_new(card, card_of_table(receiver->stream, table));
	}
	add_notes(findings, &receiver->diagnostics->gaps, notes);
	add_notes(findings, &receiver->diagnostics->warnings, notes);
	json_object_set_new(card, "notes", notes);
	json_object_set_new(findings->cards, findings->job.view.table, card);
	return NULL;
}

/* Consumes the error. */
static void explain_absence(struct findings *findings, const char *table, struct error *error)
{
	json_object_set_new(findings->cards, table,
			    json_pack("{s:o}", "problem", blocks_text(bytes_of_string(error->message))));
	error_free(error);
}

/* The report is whole without an answer. A question that does not go with the job's options is not missed either. */
static void ask(struct findings *findings, const char *table)
{
	AUTO_JSON json_t *description = NULL;

	if (findings->wait_count > WAITS_MAX && STRING_IS_ONE_OF(table, "why", "locks")) {
		explain_absence(findings, table,
				error_new("there are more than %s waits; make a report of a shorter time",
					  count_text(WAITS_MAX).text));
		return;
	}
	findings->job.view.table = (char *)table;
	struct error *error = pipeline_run(&findings->job, &description);

	findings->receiver.start = NULL;
	if (error && error->kind != ERROR_USAGE)
		explain_absence(findings, table, error);
	else
		error_free(error);
}

static void ask_all(struct findings *findings)
{
	static const char *const tables[] = {"locks", "syscalls", "files"};
	struct view *view = &findings->job.view;

	ask(findings, "top");
	if (view->why)
		return;
	for (size_t index = 0; index < ARRAY_LENGTH(tables); index++)
		if (json_object_get(findings->tables, tables[index]))
			ask(findings, tables[index]);
	/* These choose what the flame graph adds up, and `why` refuses them. */
	view->events.count = 0;
	view->weight = NULL;
	view->counts = false;
	view->limit = WHY_THREADS;
	if (findings->has_wakers)
		ask(findings, "why");
}

static void find(const struct job *job, const json_t *description, byte_vector *out)
{
	struct findings findings = {.receiver = {.start = survey, .finish = take_answer},
				    .job = *job,
				    .cards = json_object(),
				    .tables = json_object()};
	struct view *view = &findings.job.view;

	findings.job.receiver = &findings.receiver;
	findings.job.is_quiet = true;
	view->group_by.count = 0;
	view->may_be_empty = true;
	/* The session has grown since the report's rows were read. */
	if (!strcmp(json_get_string(description, "state", ""), "running"))
		view->end_ns = MIN(view->end_ns, json_get_integer(description, "duration_ns"));
	ask_all(&findings);
	json_decref(findings.tables);
	*out = findings.blocks;
	blocks_append_json(out, "findings",
			   json_pack("{s:o, s:o*}", "cards", findings.cards, "timelines", findings.timelines));
}

struct error *findings_append(const struct job *job, const json_t *description)
{
	AUTO_VECTOR byte_vector text = {0};

	json_for_each(output, json_object_get(message_parameters(&job->message), "outputs")) {
		if (strcmp(json_get_string(output, "format", ""), "html") != 0)
			continue;
		if (!text.count)
			find(job, description, &text);
		TRY(outputs_write_directly(job, output, vector_bytes(&text)));
	}
	return NULL;
}
