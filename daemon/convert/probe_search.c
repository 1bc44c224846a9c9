/* The job FindProbe: where in a binary a probe goes, and where its arguments are; or which probes it has. */
#include "base/file.h"
#include "convert/job.h"
#include "convert/probes/probes.h"

#include <fnmatch.h>

#define ATTACHMENT "binary"

static struct error *read_attachment(void *content, const char *name, struct bytes *out)
{
	*out = strcmp(name, ATTACHMENT) != 0 ? (struct bytes){0} : *(const struct bytes *)content;
	return NULL;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Gives the number of those that match. */
static size_t write_names(FILE *file, const char *kind, string_vector *names, const char *pattern)
{
	size_t count = 0;

	vector_sort(names, compare_names);
	vector_for_each(name, names) {
		if ((name > names->items && !strcmp(*name, name[-1])) || fnmatch(pattern, *name, FNM_CASEFOLD))
			continue;
		AUTO_FREE char *line = text_clean(bytes_of_string(*name), TEXT_TERMINAL);

		fprintf(file, "%s %s\n", kind, line);
		count++;
	}
	return count;
}

/* A large program has more of them than a reply could hold, so they go to a file. */
static struct error *list_probes(const struct job *job, struct binary *binary, json_t *out)
{
	const json_t *parameters = message_parameters(&job->message);
	const char *pattern = json_get_string(parameters, "name", "*");
	int fd = message_descriptor(&job->message, json_object_get(parameters, "list"));
	FILE *file = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "w");
	AUTO_STRINGS string_vector statics = {0};
	AUTO_STRINGS string_vector functions = {0};

	if (!file)
		return error_errno("cannot write the list of probes");
	probes_list_static(binary, &statics);
	probes_list_functions(binary, &functions);
	size_t count = write_names(file, "usdt", &statics, pattern);

	json_set_integer(out, "count", (int64_t)(count + write_names(file, "uprobe", &functions, pattern)));
	return fclose(file) ? error_errno("cannot write the list of probes") : NULL;
}

struct error *probe_search_run(const struct job *job, json_t **out)
{
	const json_t *parameters = message_parameters(&job->message);
	const char *path = json_get_string(parameters, "path", ""), *name = json_get_string(parameters, "name", "");
	CLEANUP(file_unmap) struct bytes content;
	CLEANUP(diagnostics_free) struct diagnostics diagnostics = {0};
	struct file_finder finder = {.attachments = {read_attachment, &content},
				     .host = &job->requester->host,
				     .seeks_names = true,
				     .processor = &PROCESSOR_NATIVE,
				     .diagnostics = &diagnostics};

	TRY(file_map(job->source, &content));
	struct binary *binary = binary_open(&(struct code_file){&finder, .path = path, .attachment = ATTACHMENT});
	struct error *error = binary ? NULL : error_of_kind(ERROR_NO_SUCH_EVENT, "it is not an ELF file");

	*out = json_pack("{s:[], s:[]}", "fields", "sites");
	if (binary && json_object_get(parameters, "list"))
		error = list_probes(job, binary, *out);
	else if (binary && json_object_get(parameters, "provider"))
		error = probes_find_static(&finder, binary, json_get_string(parameters, "provider", ""), name, *out);
	else if (binary)
		error = probes_find_function(&finder, binary, name, json_get_boolean(parameters, "is_timed"), *out);
	if (!error)
		requester_warn(job->requester, &diagnostics);
	binary_free(binary);
	return error ? error_wrap(error, "%s", path) : NULL;
}
