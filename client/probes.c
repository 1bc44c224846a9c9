#include "client/probes.h"

#include "base/file.h"
#include "client/conversion.h"
#include "client/program.h"
#include "client/view_options.h"
#include "protocol/channel.h"

#include <sys/mman.h>
#include <sys/stat.h>

enum { PROBES_MAX = 24, STRING_FIELDS_MAX = 3 };

#define STRING_SUFFIX "=string"

bool probes_have_file(const char *name)
{
	AUTO_FREE char *path = program_find_file(name);
	struct stat status;

	return path && !stat(path, &status) && S_ISREG(status.st_mode);
}

/* Takes the parameters, and gives the open file. */
static struct error *search(const struct invocation *invocation, const char *file, json_t *parameters,
			    int_vector *descriptors, struct conversion *conversion, int *fd)
{
	AUTO_JSON json_t *job = parameters;
	AUTO_FREE char *path = program_find_file(file);

	*fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	if (*fd < 0)
		return error_errno("cannot open %s", file);
	json_object_set_new(job, "path", json_text(path));
	TRY(view_options_parse(invocation, &conversion->view));
	TRY(debug_downloads_open(&conversion->downloads, invocation));
	return conversion_run_job(conversion, "FindProbe", TAKE(job), descriptors, *fd);
}

/* Cuts each :FIELD=string off the event. */
static void take_string_fields(char *event, string_vector *out)
{
	for (char *colon;
	     (colon = strrchr(event, ':')) && strchr(colon, '=') && !strcasecmp(strrchr(colon, '='), STRING_SUFFIX);
	     *colon = '\0')
		vector_push(out, memory_copy(colon + 1, strlen(colon + 1) - strlen(STRING_SUFFIX)));
}

static struct error *read_as_string(json_t *fields, const char *name)
{
	AUTO_VECTOR byte_vector names = {0};
	size_t index;
	json_t *field;

	json_array_foreach(fields, index, field) {
		if (!strcasecmp(json_get_string(field, "name", ""), name)) {
			json_set_string(field, "type", "string");
			return NULL;
		}
		text_append_listed(&names, json_get_string(field, "name", ""), index, SIZE_MAX);
	}
	return error_usage("it has no field '%s' to read as a string; it has %s", name,
			   names.count ? text_terminate(&names) : "none");
}

/* Those that were asked for come before those that are strings by their type. */
static struct error *choose_strings(json_t *fields, const string_vector *wanted)
{
	size_t unasked_count = 0;

	if (wanted->count > STRING_FIELDS_MAX)
		return error_usage("at most %d fields can be read as strings", STRING_FIELDS_MAX);
	json_for_each(field, fields)
		if (!strcmp(json_get_string(field, "type", ""), "string") &&
		    ++unasked_count + wanted->count > STRING_FIELDS_MAX)
			json_set_string(field, "type", "pointer");
	vector_for_each(name, wanted)
		TRY(read_as_string(fields, *name));
	return NULL;
}

struct error *probes_describe(const struct invocation *invocation, const char *event, json_t *probes,
			      int_vector *descriptors)
{
	AUTO_FREE char *plain_event = string_copy(event);
	AUTO_STRINGS string_vector string_fields = {0};

	take_string_fields(plain_event, &string_fields);
	AUTO_FREE char *copy = string_copy(plain_event);
	char *name = copy;
	const char *kind = string_lower(strsep(&name, ":")), *file = strsep(&name, ":");
	const char *provider = !strcmp(kind, "usdt") ? strsep(&name, ":") : NULL;
	AUTO_CONVERSION struct conversion found = {0};
	AUTO_VECTOR int_vector none = {0};
	AUTO_CLOSE int fd = -1;

	if (!name || !*name || !*file)
		return error_usage("'%s' is not %s:PATH:%s", event, kind,
				   !strcmp(kind, "usdt") ? "PROVIDER:NAME" : "SYMBOL");
	if (json_array_size(probes) == PROBES_MAX)
		return error_usage("a session takes at most %d probes", PROBES_MAX);
	struct error *error =
		search(invocation, file,
		       json_pack("{s:o, s:o*, s:b}", "name", json_text(name), "provider",
				 provider ? json_text(provider) : NULL, "is_timed", !strcmp(kind, "call")),
		       &none, &found, &fd);

	if (error)
		return fd < 0 ? error_wrap(error, "%s", event) : error;
	TRY_WRAP(choose_strings(json_object_get(found.description, "fields"), &string_fields), "%s", plain_event);
	json_set_string(found.description, "name", plain_event);
	json_object_set_new(found.description, "file", descriptors_add(descriptors, take_fd(&fd)));
	json_array_append(probes, found.description);
	return NULL;
}

struct error *probes_list(const struct invocation *invocation, const char *file, const char *pattern, json_t **out)
{
	CLEANUP(descriptors_close) int_vector descriptors = {0};
	AUTO_CLOSE int list = memfd_create("probes", MFD_CLOEXEC), fd = -1;
	AUTO_CONVERSION struct conversion found = {0};
	CLEANUP(file_unmap) struct bytes lines = {0};

	if (list < 0)
		return error_errno("cannot make a file for the list of probes");
	TRY(search(invocation, file,
		   json_pack("{s:o, s:o}", "name", json_text(pattern), "list",
			     descriptors_add(&descriptors, fcntl(list, F_DUPFD_CLOEXEC, 0))),
		   &descriptors, &found, &fd));
	TRY(file_map(list, &lines));
	*out = json_array();
	for (struct cursor in = cursor_over(lines); in.left;) {
		struct bytes kind = cursor_until(&in, ' '), name = cursor_until(&in, '\n');
		AUTO_FREE char *event =
			string_format("%.*s:%s:%.*s", (int)kind.size, kind.data, file, (int)name.size, name.data);

		json_array_append_new(*out,
				      json_pack("{s:o, s:s%}", "name", json_text(event), "kind", kind.data, kind.size));
	}
	return NULL;
}
