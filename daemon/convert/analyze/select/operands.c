#include "convert/analyze/select/operands.h"

#include "base/json.h"
#include "convert/model/value_list.h"

struct member_reader {
	char *name;
	json_t *parsed; /* which the last value's text lies in */
	byte_vector text;
};

void operands_list_fields(const struct stream *stream, known_fields *out)
{
	bool is_of_rows = stream_is_of_rows(stream);

	/* A message lists the first few, and those with records are of more interest. */
	for (int has_records = 1; has_records >= 0; has_records--)
		vector_for_each(schema, &stream->schemas)
			for (size_t index = 0; (schema->record_count > 0) == has_records &&
					       (schema->role == ROLE_ROW) == is_of_rows && index < schema->fields.count;
			     index++) {
				const struct field *field = &schema->fields.items[index];

				vector_push(out, {schema->name, field->name,
						  field->kind == VALUE_TEXT    ? NAME_TEXT
						  : field->kind == VALUE_JSON  ? NAME_STRUCTURE
						  : field->kind == VALUE_ARRAY ? NAME_OTHER
									       : NAME_NUMBER});
			}
}

struct operand operand_bind(const struct stream *stream, const char *name)
{
	struct operand operand = {name_builtin(name)};

	vector_for_each(schema, &stream->schemas) {
		uint32_t number = schema->fields.count;

		while (number && !name_is_field(name, schema->fields.items[number - 1].name))
			number--;
		for (uint32_t index = 0; !number && index < schema->fields.count; index++) {
			if (schema->fields.items[index].kind != VALUE_JSON ||
			    !name_member(name, schema->fields.items[index].name))
				continue;
			number = index + 1;
			if (!operand.members)
				(operand.members = NEW(struct member_reader))->name = string_copy(name);
		}
		vector_push(&operand.fields, number);
	}
	return operand;
}

const struct field *operand_field(const struct operand *operand, const struct stream *stream, const struct event *event)
{
	uint32_t number = operand->fields.items[event->schema];

	return number ? &stream->schemas.items[event->schema].fields.items[number - 1] : NULL;
}

/* A member's own name may have dots. */
static json_t *find_member(json_t *object, const char *path)
{
	json_t *found = json_object_get(object, path);

	for (const char *dot = path; !found && (dot = strchr(dot, '.')); dot++)
		if (json_object_getn(object, path, dot - path))
			found = find_member(json_object_getn(object, path, dot - path), dot + 1);
	return found;
}

static struct value read_member(struct member_reader *reader, const struct field *field, struct value whole)
{
	const char *path = name_member(reader->name, field->name);

	if (!path || whole.kind != VALUE_JSON)
		return path ? (struct value){VALUE_NULL} : whole;
	json_decref(reader->parsed);
	reader->parsed = json_loadb((const char *)whole.bytes.data, whole.bytes.size, JSON_ALLOW_NUL, NULL);
	json_t *member = find_member(reader->parsed, path);

	if (!member || json_is_null(member))
		return (struct value){VALUE_NULL};
	if (json_is_string(member))
		return (struct value){
			VALUE_TEXT, .bytes = {(const uint8_t *)json_string_value(member), json_string_length(member)}};
	if (json_is_integer(member) || json_is_boolean(member))
		return (struct value){json_is_integer(member) ? VALUE_SIGNED : VALUE_BOOLEAN,
				      json_integer_value(member) + json_is_true(member)};
	AUTO_FREE char *text = json_is_real(member) ? NULL : json_dumps(member, JSON_COMPACT);

	reader->text.count = 0;
	if (json_is_real(member))
		json_append_real(&reader->text, json_real_value(member), false);
	else
		text_append_raw(&reader->text, text ?: "null");
	return (struct value){VALUE_JSON, .bytes = vector_bytes(&reader->text)};
}

struct value operand_read(const struct operand *operand, const struct stream *stream, const struct event *event)
{
	const struct schema *schema = stream_schema(stream, event);
	uint32_t number = operand->fields.items[event->schema];

	switch (operand->builtin) {
	case BUILTIN_PID:
		return value_of_id(event->pid);
	case BUILTIN_TID:
		return value_of_id(event->tid);
	case BUILTIN_CPU:
		return value_of_id(event->cpu);
	case BUILTIN_COMM:
		return (struct value){
			VALUE_TEXT,
			.bytes = pool_bytes(stream->pool, pool_task(stream->pool, event->task)->thread_name)};
	case BUILTIN_EVENT:
		return (struct value){VALUE_TEXT, .bytes = bytes_of_string(schema->name)};
	case BUILTIN_DURATION:
		return value_if(event->span.state, VALUE_UNSIGNED, event->span.duration_ns);
	default:
		if (number && operand->members)
			return read_member(operand->members, &schema->fields.items[number - 1],
					   schema_read(schema, event, number - 1));
		return number ? schema_read(schema, event, number - 1) : (struct value){VALUE_NULL};
	}
}

void operand_free(struct operand *operand)
{
	vector_free(&operand->fields);
	if (!operand->members)
		return;
	free(operand->members->name);
	json_decref(operand->members->parsed);
	vector_free(&operand->members->text);
	free(operand->members);
}

struct error *operands_hide_fields(struct stream *stream, const string_vector *names)
{
	AUTO_VECTOR known_fields fields = {0};

	operands_list_fields(stream, &fields);
	vector_for_each(name, names)
		if (strcmp(*name, "time_ns") != 0)
			TRY_WRAP(name_check(*name, &fields), "--fields");
	vector_for_each(schema, &stream->schemas) {
		vector_for_each(field, &schema->fields) {
			field->is_hidden = names->count;
			vector_for_each(name, names)
				field->is_hidden &= !name_is_field(*name, field->name) &&
						    strcasecmp(*name, field->name) != 0 &&
						    !name_member(*name, field->name);
		}
	}
	return NULL;
}
