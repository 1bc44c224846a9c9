#include "convert/analyze/operands.h"

void operands_list_fields(const struct trace *trace, known_fields *out)
{
	/* A message lists the first few, and those with records are of more interest. */
	for (int has_records = 1; has_records >= 0; has_records--)
		vector_for_each(schema, &trace->schemas)
			for (size_t index = 0;
			     (schema->record_count > 0) == has_records && index < schema->fields.count; index++) {
				const struct field *field = &schema->fields.items[index];

				vector_push(out, {schema->name, field->name,
						  field->kind == VALUE_TEXT    ? NAME_TEXT
						  : field->kind >= VALUE_ARRAY ? NAME_OTHER
									       : NAME_NUMBER});
			}
}

struct operand operand_bind(const struct trace *trace, const char *name)
{
	struct operand operand = {name_builtin(name)};

	vector_for_each(schema, &trace->schemas) {
		uint32_t number = schema->fields.count;

		while (number && !name_is_field(name, schema->fields.items[number - 1].name))
			number--;
		vector_push(&operand.fields, number);
	}
	return operand;
}

const struct field *operand_field(const struct operand *operand, const struct trace *trace, const struct event *event)
{
	uint32_t number = operand->fields.items[event->schema];

	return number ? &trace->schemas.items[event->schema].fields.items[number - 1] : NULL;
}

static struct value id_value(int32_t id)
{
	return (struct value){id < 0 ? VALUE_NULL : VALUE_UNSIGNED, id};
}

struct value operand_read(const struct operand *operand, const struct trace *trace, const struct event *event)
{
	const struct schema *schema = &trace->schemas.items[event->schema];
	uint32_t number = operand->fields.items[event->schema];

	switch (operand->builtin) {
	case BUILTIN_PID:
		return id_value(event->pid);
	case BUILTIN_TID:
		return id_value(event->tid);
	case BUILTIN_CPU:
		return id_value(event->cpu);
	case BUILTIN_COMM:
		return (struct value){VALUE_TEXT,
				      .bytes = trace_bytes(trace, trace_task(trace, event->task)->thread_name)};
	case BUILTIN_EVENT:
		return (struct value){VALUE_TEXT, .bytes = bytes_of_string(schema->name)};
	case BUILTIN_DURATION:
		return (struct value){event->span.state ? VALUE_UNSIGNED : VALUE_NULL, event->span.duration_ns};
	default:
		return number ? schema_read(schema, event, number - 1) : (struct value){VALUE_NULL};
	}
}

struct error *operands_hide_fields(struct trace *trace, const json_t *view)
{
	AUTO_STRINGS string_vector names = {0};
	AUTO_VECTOR known_fields fields = {0};

	json_get_strings(view, "fields", &names);
	operands_list_fields(trace, &fields);
	vector_for_each(name, &names) {
		struct error *error = strcmp(*name, "time_ns") != 0 ? name_check(*name, &fields) : NULL;

		if (error)
			return error_wrap(error, "--fields");
	}
	vector_for_each(schema, &trace->schemas) {
		vector_for_each(field, &schema->fields) {
			field->is_hidden = names.count;
			vector_for_each(name, &names)
				field->is_hidden &=
					!name_is_field(*name, field->name) && strcasecmp(*name, field->name) != 0;
		}
	}
	return NULL;
}
