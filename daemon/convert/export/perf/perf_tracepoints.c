#include "convert/export/perf/perf_tracepoints.h"

#include "convert/model/perf_format.h"
#include "convert/model/values.h"

#include <ctype.h>

enum { SLOT_SIZE = 8, PAYLOAD_SIZE_MAX = 48 << 10 };

static const char common_fields[] = "format:\n"
				    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
				    "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
				    "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
				    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n";

/* perf's parser takes only what C would. */
static char *make_identifier(struct bytes name)
{
	char *identifier =
		string_format("%s%.*s", name.size && !isdigit(*name.data) ? "" : "_", (int)name.size, name.data);

	for (char *next = identifier; *next; next++)
		*next = isalnum((unsigned char)*next) ? *next : '_';
	return identifier;
}

char *perf_tracepoint_system(const struct schema *schema)
{
	const char *colon = strchr(schema->name, ':');

	return make_identifier(colon ? (struct bytes){(const uint8_t *)schema->name, colon - schema->name}
				     : bytes_of_string("tracectl"));
}

static const char *kernel_fields(const struct schema *schema)
{
	return schema->kernel_format && strstr(schema->kernel_format, "common_type")
		       ? strstr(schema->kernel_format, "format:")
		       : NULL;
}

/* A system call's arguments are printed as the kernel prints them. */
static void append_field(byte_vector *out, byte_vector *form, byte_vector *arguments, const struct schema *schema,
			 const struct field *field)
{
	AUTO_FREE char *name = make_identifier(bytes_of_string(field->name));
	size_t index = field - schema->fields.items;
	bool is_text = field->kind >= VALUE_TEXT, is_signed = field->kind == VALUE_SIGNED;
	bool is_hex = schema->call || field->kind == VALUE_POINTER || field->kind == VALUE_HEX;

	text_append_format(out, "\tfield:%s %s;\toffset:%zu;\tsize:%d;\tsigned:%d;\n",
			   is_text     ? "__data_loc char[]"
			   : is_signed ? "s64"
				       : "u64",
			   name, PERF_COMMON_SIZE + index * SLOT_SIZE, is_text ? 4 : SLOT_SIZE, is_signed);
	text_append_format(form, "%s%s%s%s",
			   !index	  ? ""
			   : schema->call ? ", "
					  : " ",
			   name, schema->call ? ": " : "=",
			   is_text	  ? "\\\"%s\\\""
			   : schema->call ? "0x%08llx"
			   : is_hex	  ? "0x%llx"
			   : is_signed	  ? "%lld"
					  : "%llu");
	text_append_format(arguments, is_text ? ", __get_str(%s)" : ", REC->%s", name);
}

void perf_tracepoint_append_format(byte_vector *out, const struct schema *schema, uint16_t id)
{
	const char *colon = strchr(schema->name, ':');
	AUTO_FREE char *name = make_identifier(bytes_of_string(colon ? colon + 1 : schema->name));
	AUTO_VECTOR byte_vector form = {0}, arguments = {0};

	text_append_format(out, "name: %s\nID: %u\n%s", name, id, kernel_fields(schema) ?: common_fields);
	if (kernel_fields(schema))
		return;
	vector_for_each(field, &schema->fields)
		if (!field->is_result)
			append_field(out, &form, &arguments, schema, field);
	text_append_format(out, "\nprint fmt: \"%s\"%s\n", text_terminate(&form), text_terminate(&arguments));
}

static bool append_fields(byte_vector *out, size_t start, const struct schema *schema, const struct event *event)
{
	size_t count = schema->fields.count - (schema->role == ROLE_CALL_ENTER);
	bool fits = true;

	vector_extend(out, count * SLOT_SIZE);
	for (size_t index = 0; index < count; index++) {
		struct value value = schema_read(schema, event, index);
		size_t offset = out->count - start;

		if (schema->fields.items[index].kind >= VALUE_TEXT) {
			if (value.kind)
				value_append(out, value, TEXT_PLAIN);
			fits &= out->count - start <= PAYLOAD_SIZE_MAX;
			out->count = MIN(out->count, start + MAX(offset, PAYLOAD_SIZE_MAX));
			vector_push(out, '\0');
			value.number = (out->count - start - offset) << 16 | offset;
		}
		memcpy(out->items + start + PERF_COMMON_SIZE + index * SLOT_SIZE, &value.number, SLOT_SIZE);
	}
	return fits;
}

bool perf_tracepoint_append_payload(byte_vector *out, const struct schema *schema, uint16_t id,
				    const struct event *event)
{
	uint32_t common[] = {id, event->tid};
	size_t start = out->count;

	byte_vector_append(out, common, sizeof(common));
	if (!kernel_fields(schema))
		return append_fields(out, start, schema, event);
	byte_vector_append(out, event->payload.data, MIN(event->payload.size, PAYLOAD_SIZE_MAX));
	return event->payload.size <= PAYLOAD_SIZE_MAX;
}
