#include "convert/analyze/select/condition.h"

#include "base/spelling.h"

/* A comparison with an event that never comes has the same outcome for every record, which is hardly what was meant. */
static void warn_of_absent_event(const struct stream *stream, struct diagnostics *diagnostics,
				 const struct comparison *comparison)
{
	struct comparison equality = *comparison;
	struct spelling spelling = {.typed = comparison->text};
	const char *unselected = NULL;

	equality.relation = RELATION_EQUAL;
	vector_for_each(schema, &stream->schemas) {
		spelling_consider(&spelling, schema->name);
		if (strchr(schema->name, ':'))
			spelling_consider(&spelling, strchr(schema->name, ':') + 1);
		if (!comparison_holds_for_event(&equality, schema->name))
			continue;
		if (schema->is_selected || schema->role == ROLE_CALL_ENTER || schema->role == ROLE_ROW)
			return;
		unselected = schema->name;
	}
	if (unselected && comparison->relation == RELATION_EQUAL)
		diagnostics_warn(diagnostics, "--where: the event '%s' is not selected; name it in --event",
				 unselected);
	else if (!unselected && spelling.best)
		diagnostics_warn(diagnostics, "--where: there is no event '%s' in it; did you mean '%s'?",
				 comparison->text, spelling.best);
	else if (!unselected)
		diagnostics_warn(diagnostics, "--where: there is no event '%s' in it; 'tracectl info' lists its events",
				 comparison->text);
}

struct error *condition_open(struct condition *condition, const struct stream *stream, struct diagnostics *diagnostics,
			     const char *text)
{
	AUTO_VECTOR known_fields fields = {0};

	operands_list_fields(stream, &fields);
	TRY_WRAP(expression_parse_for(text, &fields, &condition->expression), "--where");
	vector_for_each(comparison, &condition->expression.comparisons) {
		vector_push(&condition->operands, operand_bind(stream, comparison->name));
		if (name_builtin(comparison->name) == BUILTIN_EVENT)
			warn_of_absent_event(stream, diagnostics, comparison);
	}
	condition->outcomes = memory_allocate(condition->operands.count, sizeof(bool));
	return NULL;
}

static bool compare(const struct comparison *comparison, const struct operand *operand, const struct stream *stream,
		    const struct event *event)
{
	struct value value = operand_read(operand, stream, event);

	if (operand->builtin == BUILTIN_EVENT)
		return comparison_holds_for_event(comparison, stream_schema(stream, event)->name);
	if (value.kind == VALUE_TEXT)
		return comparison_holds_for_text(comparison, value.bytes);
	if (value.kind == VALUE_JSON)
		return comparison_holds_for_real(comparison, value.bytes);
	return value.kind != VALUE_NULL && value.kind < VALUE_ARRAY &&
	       comparison_holds_for_number(comparison, value.number, value.kind == VALUE_SIGNED);
}

bool condition_holds(struct condition *condition, const struct stream *stream, const struct event *event)
{
	if (!condition->operands.count)
		return true;
	if (event->is_paired_exit)
		return event->call_note->meets_condition;
	for (size_t index = 0; index < condition->operands.count; index++)
		condition->outcomes[index] = compare(&condition->expression.comparisons.items[index],
						     &condition->operands.items[index], stream, event);
	bool holds = expression_evaluate(&condition->expression, condition->outcomes);

	if (event->call_note)
		event->call_note->meets_condition = holds;
	return holds;
}

void condition_free(struct condition *condition)
{
	vector_for_each(operand, &condition->operands)
		operand_free(operand);
	vector_free(&condition->operands);
	expression_free(&condition->expression);
	free(condition->outcomes);
}
