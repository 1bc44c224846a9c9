/* The job FindProbe: where in a binary a probe goes, and where its arguments are. */
#include "base/file.h"
#include "convert/job.h"
#include "convert/probes/probes.h"

#define ATTACHMENT "binary"

static struct error *read_attachment(void *content, const char *name, struct bytes *out)
{
	*out = strcmp(name, ATTACHMENT) != 0 ? (struct bytes){0} : *(const struct bytes *)content;
	return NULL;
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
	if (binary && json_object_get(parameters, "provider"))
		error = probes_find_static(&finder, binary, json_get_string(parameters, "provider", ""), name, *out);
	else if (binary)
		error = probes_find_function(&finder, binary, name, *out);
	if (!error)
		requester_warn(job->requester, &diagnostics);
	binary_free(binary);
	return error ? error_wrap(error, "%s", path) : NULL;
}
