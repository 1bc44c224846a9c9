#include "capture/events/probe.h"

#include "base/processor/processor.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { FIRST_FIELD_OFFSET = 16 };

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static void add_field(struct probe *probe, byte_vector *format, size_t index, const json_t *field)
{
	const char *name = json_get_string(field, "name", ""), *type = json_get_string(field, "type", "");
	bool is_plain = *name && !name[strspn(name, NAME_CHARACTERS)] && !string_starts_with(name, "common_") &&
			strcmp(name, "__syscall_nr") != 0;
	AUTO_FREE char *numbered = string_format("arg%zu", index);

	text_append_format(format, "\tfield:%s %s;\toffset:%zu;\tsize:8;\tsigned:%d;\n",
			   STRING_IS_ONE_OF(type, "pointer", "string") ? "void *" : "long", is_plain ? name : numbered,
			   FIRST_FIELD_OFFSET + index * sizeof(uint64_t), !strcmp(type, "signed"));
	if (!strcmp(type, "string") && probe->string_fields.count < STRINGS_MAX)
		vector_push(&probe->string_fields, index);
}

static struct error *parse_register(const json_t *argument, const char *key, __u8 *out)
{
	uint64_t number = json_get_integer(argument, key);

	if (number >= PROCESSOR_NATIVE.register_count)
		return error_usage("this processor has no register %llu", (unsigned long long)number);
	*out = json_object_get(argument, key) ? PROCESSOR_NATIVE.saved_words[number] : PROBE_NO_REGISTER;
	return NULL;
}

static struct error *parse_site(struct probe *probe, const json_t *source, size_t field_count, uint64_t file_size)
{
	struct probe_place *place = vector_slot(&probe->places, probe->places.count);

	*place = (struct probe_place){json_get_integer(source, "offset"),
				      json_get_integer(source, "semaphore"),
				      {.argument_count = field_count}};
	if (place->offset >= file_size || place->semaphore_offset >= file_size || place->semaphore_offset > UINT32_MAX)
		return error_usage("a site lies outside its file");
	vector_for_each(field, &probe->string_fields)
		place->site.strings.arguments[place->site.strings.count++] = *field;
	for (size_t index = 0; index < field_count; index++) {
		const json_t *described = json_array_get(json_object_get(source, "arguments"), index);
		struct probe_argument *argument = &place->site.arguments[index];

		*argument = (struct probe_argument){json_get_integer(described, "offset"),
						    .scale = json_get_integer(described, "scale"),
						    .size = json_get_integer(described, "size"),
						    .is_signed = json_get_boolean(described, "is_signed"),
						    .is_memory = json_get_boolean(described, "is_memory")};
		TRY(parse_register(described, "base", &argument->base));
		TRY(parse_register(described, "index", &argument->index));
	}
	return NULL;
}

struct error *probe_parse(const json_t *description, int fd, struct probe *out)
{
	const json_t *fields = json_object_get(description, "fields"), *sites = json_object_get(description, "sites");
	byte_vector format = {0};
	struct stat status;

	*out = (struct probe){string_copy(json_get_string(description, "name", "")),
			      fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0)};
	if (out->fd < 0 || fstat(out->fd, &status) || !S_ISREG(status.st_mode))
		return error_usage("%s: file must be the index of a regular file's descriptor that was sent along",
				   out->name);
	if (json_array_size(fields) > PROBE_ARGUMENTS_MAX || !json_array_size(sites) ||
	    json_array_size(sites) > PROBE_SITES_MAX)
		return error_of_kind(ERROR_LIMIT, "%s has %zu sites; a probe takes 1 to %d, and up to %d fields",
				     out->name, json_array_size(sites), PROBE_SITES_MAX, PROBE_ARGUMENTS_MAX);
	text_append_raw(&format, "format:\n\tfield:long common_header;\toffset:0;\tsize:8;\tsigned:0;\n");
	for (size_t index = 0; index < json_array_size(fields); index++)
		add_field(out, &format, index, json_array_get(fields, index));
	out->format = text_terminate(&format);
	for (size_t index = 0; index < json_array_size(sites); index++)
		TRY(parse_site(out, json_array_get(sites, index), json_array_size(fields), status.st_size));
	return NULL;
}

void probe_free(struct probe *probe)
{
	free(probe->name);
	free(probe->format);
	cleanup_close(&probe->fd);
	vector_free(&probe->string_fields);
	vector_free(&probe->places);
}
