#include "convert/probe_search.h"

#include "base/file.h"
#include "convert/resolve/probes.h"

#define ATTACHMENT "binary"

struct search {
	struct trace trace;
	struct bytes content;
};

static struct error *read_attachment(const struct trace *trace, const char *name, struct bytes *out)
{
	*out = strcmp(name, ATTACHMENT) != 0 ? (struct bytes){0} : ((const struct search *)trace)->content;
	return NULL;
}

struct error *probe_search_run(int source, const struct message *job, struct requester *requester, json_t **out)
{
	const json_t *parameters = message_parameters(job);
	const char *path = json_get_string(parameters, "path", ""), *name = json_get_string(parameters, "name", "");
	struct search search;

	TRY(file_map(source, &search.content));
	trace_init(&search.trace);
	search.trace.read_attachment = read_attachment;
	search.trace.outside = &requester->outside;
	struct module_key key = {MODULE_BINARY, trace_add_string(&search.trace, path),
				 trace_add_string(&search.trace, ATTACHMENT)};
	struct binary *binary = binary_open(&search.trace, trace_add_module(&search.trace, key), true);
	struct error *error = binary ? NULL : error_of_kind(ERROR_NO_SUCH_EVENT, "it is not an ELF file");

	*out = json_pack("{s:[], s:[]}", "fields", "sites");
	if (binary && json_object_get(parameters, "provider"))
		error = probes_find_static(&search.trace, binary, json_get_string(parameters, "provider", ""), name,
					   *out);
	else if (binary)
		error = probes_find_function(&search.trace, binary, name, *out);
	if (!error)
		requester_warn(requester, &search.trace);
	binary_free(binary);
	trace_free(&search.trace);
	file_unmap(&search.content);
	return error ? error_wrap(error, "%s", path) : NULL;
}
