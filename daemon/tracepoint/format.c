#include "tracepoint/format.h"

#include "base/text.h"

#include <ctype.h>

enum { RECORD_SIZE_MAX = 65535 };

static const struct c_type {
	const char *names; /* each between bars */
	uint32_t width;
	enum field_type type;
} c_types[] = {
	{"|u8|__u8|unsigned char|uint8_t|bool|", 1, FIELD_UNSIGNED},
	{"|s8|__s8|signed char|int8_t|char|", 1, FIELD_SIGNED},
	{"|u16|__u16|unsigned short|uint16_t|umode_t|old_uid_t|old_gid_t|", 2, FIELD_UNSIGNED},
	{"|s16|__s16|short|int16_t|", 2, FIELD_SIGNED},
	{"|u32|__u32|unsigned|unsigned int|uint32_t|uint|uid_t|gid_t|qid_t|", 4, FIELD_UNSIGNED},
	{"|s32|__s32|int|int32_t|pid_t|clockid_t|timer_t|mqd_t|key_t|key_serial_t|rwf_t|", 4, FIELD_SIGNED},
	{"|u64|__u64|unsigned long|unsigned long long|uint64_t|size_t|cpumask_t|", 8, FIELD_UNSIGNED},
	{"|s64|__s64|long|long long|int64_t|ssize_t|off_t|loff_t|", 8, FIELD_SIGNED},
	{"|cap_user_header_t|cap_user_data_t|__sighandler_t|", 8, FIELD_POINTER},
};

static const char *without_const(const char *type)
{
	return string_starts_with(type, "const ") ? type + strlen("const ") : type;
}

/* Leaves the field as it is when the type is not known. */
static void apply_c_type(struct tracepoint_field *field)
{
	const char *type = without_const(field->c_type);
	AUTO_FREE char *name = string_format("|%s|", string_starts_with(type, "enum ") ? "int" : type);

	if (strchr(type, '*')) {
		field->width = sizeof(uint64_t);
		field->type = FIELD_POINTER;
	}
	for (size_t index = 0; index < ARRAY_LENGTH(c_types); index++) {
		if (strstr(c_types[index].names, name)) {
			field->width = c_types[index].width;
			field->type = c_types[index].type;
		}
	}
}

static bool is_integer_width(uint32_t width)
{
	return width == 1 || width == 2 || width == 4 || width == 8;
}

static void classify(struct tracepoint_field *field, uint32_t element_count, bool is_signed, bool is_syscall)
{
	uint32_t declared_width = field->size;

	if (field->storage != FIELD_SCALAR)
		declared_width = field->storage == FIELD_ARRAY && element_count ? field->size / element_count : 0;
	field->width = declared_width;
	field->type = is_signed ? FIELD_SIGNED : FIELD_UNSIGNED;
	if (is_syscall || !declared_width) {
		apply_c_type(field);
		if (declared_width)
			field->width = MIN(field->width, declared_width);
	} else if (strchr(field->c_type, '*')) {
		field->type = FIELD_POINTER;
	}
	if (field->storage != FIELD_SCALAR && !strcmp(without_const(field->c_type), "char")) {
		field->width = 1;
		field->type = FIELD_TEXT;
	} else if (!is_integer_width(field->width)) {
		/* A structure, or an array of a type that the format does not describe: show the bytes. */
		field->width = 1;
		field->type = FIELD_UNSIGNED;
		if (field->storage == FIELD_SCALAR)
			field->storage = FIELD_ARRAY;
	}
}

static void trim_end(char *text)
{
	for (size_t length = strlen(text); length && isspace((unsigned char)text[length - 1]);)
		text[--length] = '\0';
}

/* "char comm[16]", "__data_loc char[] name", "u32 * uaddr". Returns the stated number of elements, or 0. */
static uint32_t parse_declaration(char *text, struct tracepoint_field *field)
{
	uint32_t element_count = 0;

	trim_end(text);
	if (string_starts_with(text, "__data_loc ") || string_starts_with(text, "__rel_loc ")) {
		field->storage = text[2] == 'd' ? FIELD_DATA_LOC : FIELD_REL_LOC;
		text = strchr(text, ' ') + 1;
	}
	char *bracket = strchr(text, '[');

	if (bracket && string_ends_with(text, "]")) {
		char *end;

		element_count = strtoul(bracket + 1, &end, 0);
		if (*end != ']')
			element_count = 0;
		*bracket = '\0';
		if (field->storage == FIELD_SCALAR)
			field->storage = FIELD_ARRAY;
	}
	char *name = text + strlen(text);

	while (name > text && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
		name--;
	field->name = string_copy(name);
	*name = '\0';
	text[strcspn(text, "[")] = '\0';
	trim_end(text);
	field->c_type = string_copy(text);
	return element_count;
}

static bool parse_property(const char *line, const char *name, uint32_t *out)
{
	const char *found = strstr(line, name);
	unsigned long value = found ? strtoul(found + strlen(name), NULL, 10) : 0;

	*out = value;
	return found && value <= RECORD_SIZE_MAX;
}

static struct error *parse_field(char *line, bool is_in_syscall, bool keeps_copies, struct tracepoint_format *format)
{
	struct tracepoint_field field = {0};
	char *properties = strchr(line, ';');
	uint32_t is_signed;

	if (!properties || !parse_property(properties, "offset:", &field.offset) ||
	    !parse_property(properties, "size:", &field.size))
		return error_new("field '%s' has no usable offset and size", line);
	parse_property(properties, "signed:", &is_signed);
	*properties = '\0';
	uint32_t element_count = parse_declaration(line, &field);
	/* Before Linux 4.6, it had the name that some arguments have too. */
	bool is_number = !strcmp(field.name, "__syscall_nr") ||
			 (is_in_syscall && !format->is_syscall && !strcmp(field.name, "nr"));
	bool is_copy = format->is_syscall && field.storage != FIELD_SCALAR;

	format->is_syscall |= is_number;
	format->has_copies |= is_copy;
	if (is_number || string_starts_with(field.name, "common_") || (is_copy && !keeps_copies)) {
		free(field.name);
		free(field.c_type);
		return NULL;
	}
	classify(&field, element_count, is_signed, format->is_syscall);
	vector_push(&format->fields, field);
	return NULL;
}

static struct error *parse(const char *text, bool keeps_copies, struct tracepoint_format *out)
{
	bool is_syscall = string_starts_with(text, "name: sys_enter_") || string_starts_with(text, "name: sys_exit_");
	AUTO_FREE char *copy = string_copy(text);
	char *rest = copy;
	bool has_fields = false;

	*out = (struct tracepoint_format){0};
	for (char *line; (line = strsep(&rest, "\n")) && !string_starts_with(line, "print fmt:");) {
		line += strspn(line, " \t");
		if (!string_starts_with(line, "field:"))
			continue;
		struct error *error = parse_field(line + strlen("field:"), is_syscall, keeps_copies, out);

		if (error) {
			tracepoint_format_free(out);
			return error;
		}
		has_fields = true;
	}
	return has_fields ? NULL : error_new("the format lists no fields");
}

struct error *tracepoint_format_parse(const char *text, struct tracepoint_format *out)
{
	return parse(text, false, out);
}

struct error *tracepoint_format_parse_whole(const char *text, struct tracepoint_format *out)
{
	return parse(text, true, out);
}

uint32_t tracepoint_format_fixed_size(const struct tracepoint_format *format)
{
	uint32_t size = TRACEPOINT_COMMON_SIZE + (format->is_syscall ? sizeof(uint64_t) : 0);

	vector_for_each(field, &format->fields)
		size = MAX(size, field->offset + field->size);
	return size;
}

void tracepoint_format_free(struct tracepoint_format *format)
{
	vector_for_each(field, &format->fields) {
		free(field->name);
		free(field->c_type);
	}
	vector_free(&format->fields);
}
