#include "convert/analyze/select/grouping.h"

#include "convert/model/values.h"

struct error *grouping_open(struct grouping *grouping, const struct stream *stream, const struct view *view)
{
	AUTO_VECTOR known_fields fields = {0};

	operands_list_fields(stream, &fields);
	vector_for_each(name, &view->group_by) {
		bool is_of_by = grouping->names.count + view->by_fields.count >= view->group_by.count;

		TRY_WRAP(name_check(*name, &fields), is_of_by ? "--by takes " TOP_CHOICES " or a field" : "--group-by");
		vector_push(&grouping->operands, operand_bind(stream, *name));
		vector_push(&grouping->names, pool_add_string(stream->pool, *name));
	}
	return NULL;
}

/* An address means something only in its process, unless it is null or the kernel's. */
static void append_pointer(byte_vector *text, const struct stream *stream, const struct event *event, uint64_t address)
{
	uint32_t variable = event_name_pointer(event, address);

	if (variable) {
		text_append_raw(text, pool_string(stream->pool, variable));
		return;
	}
	text_append_hex(text, address);
	if ((int64_t)address > 0 && event->pid != ID_UNKNOWN)
		text_append_format(text, " (pid %d)", event->pid);
}

static void append_value(byte_vector *text, const struct stream *stream, const struct event *event,
			 const struct field *field, struct value value)
{
	if (value.kind == VALUE_POINTER) {
		append_pointer(text, stream, event, value.number);
		return;
	}
	value_append(text, value, TEXT_PLAIN);
	size_t plain_size = text->count;

	text_append_raw(text, " (");
	if (field && value_append_meaning(text, stream, event, field, value))
		vector_push(text, ')');
	else
		text->count = plain_size;
}

void grouping_set(struct grouping *grouping, const struct stream *stream, struct event *event)
{
	if (!grouping->operands.count)
		return;
	if (event->is_paired_exit) {
		event->group = event->call_note->group;
		return;
	}
	grouping->labels.count = 0;
	for (size_t index = 0; index < grouping->operands.count; index++) {
		const struct operand *operand = &grouping->operands.items[index];
		const struct field *field = operand_field(operand, stream, event);

		if (!field && operand->builtin == BUILTIN_NONE)
			continue;
		grouping->text.count = 0;
		append_value(&grouping->text, stream, event, field, operand_read(operand, stream, event));
		vector_push(&grouping->labels, {grouping->names.items[index],
						pool_add_bytes(stream->pool, vector_bytes(&grouping->text))});
	}
	event->group = intern(&stream->pool->groups, grouping->labels.items,
			      grouping->labels.count * sizeof(struct group_label));
	if (event->call_note)
		event->call_note->group = event->group;
}

void grouping_free(struct grouping *grouping)
{
	vector_for_each(operand, &grouping->operands)
		operand_free(operand);
	vector_free(&grouping->operands);
	vector_free(&grouping->names);
	vector_free(&grouping->text);
	vector_free(&grouping->labels);
}
