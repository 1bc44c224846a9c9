#include "capture/events/probe.h"

#include "base/processor/processor.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { FIRST_FIELD_OFFSET = 16 };

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static void append_field(byte_vector *format, size_t index, const char *name, const char *type)
{
	text_append_format(format, "\tfield:%s %s;\toffset:%zu;\tsize:8;\tsigned:%d;\n",
			   STRING_IS_ONE_OF(type, "pointer", "string") ? "void *" : "long", name,
			   FIRST_FIELD_OFFSET + index * sizeof(uint64_t), !strcmp(type, "signed"));
}

static void add_field(struct probe *probe, byte_vector *format, size_t index, const json_t *field)
{
	const char *name = json_get_string(field, "name", ""), *type = json_get_string(field, "type", "");
	bool is_plain = *name && !name[strspn(name, NAME_CHARACTERS)] && !string_starts_with(name, "common_") &&
			strcmp(name, "__syscall_nr") != 0 && !(probe->is_timed && !strcmp(name, "ret"));
	AUTO_FREE char *numbered = string_format("arg%zu", index);

	append_field(format, index, is_plain ? name : numbered, type);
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

static struct error *parse_argument(const json_t *described, struct probe_argument *out)
{
	*out = (struct probe_argument){
		json_get_integer(described, "offset"), .scale = json_get_integer(described, "scale"),
		.size = json_get_integer(described, "size"), .is_signed = json_get_boolean(described, "is_signed"),
		.is_memory = json_get_boolean(described, "is_memory")};
	TRY(parse_register(described, "base", &out->base));
	return parse_register(described, "index", &out->index);
}

static struct error *parse_timing(const json_t *description, const json_t *source, struct probe_site *site)
{
	static const char *const roles[] = {[SITE_NO_ROLE] = "",
					    [SITE_RETURN] = "return",
					    [SITE_AFTER_CALL] = "after-call",
					    [SITE_JUMP_AWAY] = "jump-away",
					    [SITE_JUMP_BACK] = "jump-back",
					    [SITE_NOT_BACK] = "not-back"};
	const char *role = json_get_string(source, "role", "");

	site->is_timed = true;
	site->is_go = json_get_boolean(description, "is_go");
	site->makes_record = json_object_get(source, "arguments") != NULL;
	site->has_result = json_object_get(description, "result") != NULL;
	while (site->role < ARRAY_LENGTH(roles) && strcmp(role, roles[site->role]) != 0)
		site->role++;
	if (site->role == ARRAY_LENGTH(roles))
		return error_usage("a site has no role '%s'", role);
	return parse_argument(json_object_get(description, "result"), &site->result);
}

static struct error *parse_site(struct probe *probe, const json_t *description, const json_t *source,
				uint64_t file_size)
{
	struct probe_place *place = vector_slot(&probe->places, probe->places.count);
	size_t field_count = json_array_size(json_object_get(description, "fields"));

	*place = (struct probe_place){json_get_integer(source, "offset"),
				      json_get_integer(source, "semaphore"),
				      {.makes_record = true, .argument_count = field_count}};
	if (place->offset >= file_size || place->semaphore_offset >= file_size || place->semaphore_offset > UINT32_MAX)
		return error_usage("a site lies outside its file");
	vector_for_each(field, &probe->string_fields)
		place->site.strings.arguments[place->site.strings.count++] = *field;
	for (size_t index = 0; index < field_count; index++)
		TRY(parse_argument(json_array_get(json_object_get(source, "arguments"), index),
				   &place->site.arguments[index]));
	return probe->is_timed ? parse_timing(description, source, &place->site) : NULL;
}

struct error *probe_parse(const json_t *description, int fd, struct probe *out)
{
	const json_t *fields = json_object_get(description, "fields"), *sites = json_object_get(description, "sites");
	byte_vector format = {0};
	struct stat status;

	*out = (struct probe){string_copy(json_get_string(description, "name", "")),
			      fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0), json_get_boolean(description, "is_timed")};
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
	if (out->is_timed && json_object_get(description, "result"))
		append_field(&format, json_array_size(fields), "ret",
			     json_get_string(json_object_get(description, "result"), "type", ""));
	out->format = text_terminate(&format);
	for (size_t index = 0; index < json_array_size(sites); index++)
		TRY(parse_site(out, description, json_array_get(sites, index), status.st_size));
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
