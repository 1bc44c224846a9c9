#include "convert/requester.h"

#include "base/clock.h"
#include "base/file.h"
#include "cache/cache.h"
#include "protocol/endpoint.h"

#include <sys/stat.h>

#define PROGRESS_INTERVAL_NS (100 * NS_PER_MS)

/* A requester that has gone will not miss these. */
static void tell(struct requester *requester, const char *method, json_t *parameters)
{
	json_t *call = message_call(method, parameters);

	json_object_set_new(call, "oneway", json_true());
	error_free(channel_send(&requester->channel, call, NULL, 0));
}

static void tell_progress(void *context, uint64_t done, uint64_t total)
{
	struct requester *requester = context;

	if (!requester->wants_progress || clock_now_ns() < requester->progress_ns + PROGRESS_INTERVAL_NS)
		return;
	requester->progress_ns = clock_now_ns();
	tell(requester, "Progress", json_pack("{s:I, s:I}", "done", (json_int_t)done, "total", (json_int_t)total));
}

static void warn(struct requester *requester, const string_vector *messages)
{
	vector_for_each(message, messages)
		if (intern_insert(&requester->warnings, *message, strlen(*message)))
			tell(requester, "Warn", json_pack("{s:o}", "message", json_text(*message)));
}

void requester_warn(struct requester *requester, const struct diagnostics *diagnostics)
{
	warn(requester, &diagnostics->gaps);
	warn(requester, &diagnostics->warnings);
}

static struct bytes map_file(struct requester *requester, const struct message *reply)
{
	int fd = message_descriptor(reply, json_object_get(message_parameters(reply), "file"));
	struct bytes content = {0};

	if (fd >= 0)
		error_free(file_map(fd, &content));
	if (content.size)
		vector_push(&requester->files, content);
	return content;
}

/* Consumes the parameters. */
static struct bytes ask_for_file(struct requester *requester, const char *method, json_t *parameters)
{
	AUTO_MESSAGE struct message reply = {0};

	error_free(channel_call(&requester->channel, method, parameters, NULL, &reply));
	return map_file(requester, &reply);
}

static struct source_code open_source_code(void *context, const char *path, const char *binary_path)
{
	struct requester *requester = context;
	AUTO_FREE char *hex = hex_encode(bytes_of_string(path)), *binary_hex = hex_encode(bytes_of_string(binary_path));
	AUTO_MESSAGE struct message reply = {0};

	error_free(channel_call(&requester->channel, "OpenSourceCode",
				json_pack("{s:s, s:s}", "path_hex", hex, "binary_path_hex", binary_hex), NULL, &reply));
	return (struct source_code){
		.content = map_file(requester, &reply),
		.modified_unix_ns = json_get_integer(message_parameters(&reply), "modified_unix_ns"),
		.binary_modified_unix_ns = json_get_integer(message_parameters(&reply), "binary_modified_unix_ns")};
}

/* The kernel takes a tenth of a second to list its symbols. The list changes as modules and BPF programs come and go,
 * so a copy is used again only for the same file in the same boot: it is then closer in time to the recording than a
 * new one would be. What came through a pipe is in a file without a name, and will not be met again. */
static struct bytes open_kernel_symbols(struct requester *requester, const char *build_id)
{
	AUTO_MESSAGE struct message reply = {0};
	struct cache_key key = {0};
	struct stat source;

	if (*requester->boot_id && !fstat(CONVERTER_SOURCE_FD, &source) && source.st_nlink) {
		AUTO_FREE char *identity = string_format("%s %s %ju %ju %jd.%ld", requester->boot_id, build_id,
							 (uintmax_t)source.st_dev, (uintmax_t)source.st_ino,
							 (intmax_t)source.st_ctim.tv_sec, source.st_ctim.tv_nsec);

		key = cache_key_of("kallsyms", bytes_of_string(identity));
	}
	struct bytes text = cache_map(key);

	if (text.size) {
		vector_push(&requester->cached_files, text);
		return text;
	}
	error_free(channel_call(&requester->channel, "OpenKernelSymbols", json_pack("{s:s}", "build_id", build_id),
				NULL, &reply));
	text = map_file(requester, &reply);
	if (json_get_boolean(message_parameters(&reply), "running"))
		cache_keep(key, text);
	return text;
}

static struct bytes open_file(void *context, struct file_query query)
{
	AUTO_FREE char *hex = hex_encode(bytes_of_string(query.name));

	if (query.kind == FILE_KERNEL_SYMBOLS)
		return open_kernel_symbols(context, query.name);
	if (query.kind == FILE_PERF_MAP)
		return ask_for_file(context, "OpenPerfMap", json_pack("{s:I}", "pid", strtoll(query.name, NULL, 10)));
	return ask_for_file(context,
			    query.kind == FILE_JITDUMP ? "OpenJitdump"
			    : query.kind == FILE_PDB   ? "OpenPdb"
						       : "OpenFile",
			    json_pack("{s:s, s:I, s:I}", "path_hex", hex, "inode", (json_int_t)query.inode,
				      "generation", (json_int_t)query.generation));
}

static struct error *create_file(void *context, const char *name, int *out)
{
	AUTO_MESSAGE struct message reply = {0};

	TRY(channel_call(&((struct requester *)context)->channel, "CreateFile", json_pack("{s:s*}", "name", name), NULL,
			 &reply));
	*out = fcntl(message_descriptor(&reply, json_object_get(message_parameters(&reply), "file")), F_DUPFD_CLOEXEC,
		     0);
	return *out < 0 ? error_errno("cannot get a file to unpack into") : NULL;
}

static struct bytes download(void *context, const char *build_id)
{
	return ask_for_file(context, "DownloadDebugFile", json_pack("{s:s}", "build_id", build_id));
}

void requester_take_job(struct requester *requester, const json_t *parameters, const string_vector *symbol_folders_hex,
			int scratch_folder)
{
	const json_t *host = json_object_get(parameters, "host");

	requester->wants_progress = json_get_boolean(parameters, "progress");
	requester->boot_id = json_get_string(host, "boot_id", "");
	requester->host = (struct host){
		.open = open_file,
		.download = download,
		.open_source_code = open_source_code,
		.create = create_file,
		.tell_progress = tell_progress,
		.context = requester,
		.scratch_folder = scratch_folder,
		.perf_cache = hex_decode(json_get_string(host, "perf_cache_hex", "none")),
		.host_name = json_get_string(host, "name", "?"),
		.kernel_release = json_get_string(host, "release", "?"),
	};
	vector_for_each(folder, symbol_folders_hex)
		vector_push(&requester->host.symbol_folders, hex_decode(*folder) ?: string_copy(*folder));
}

void requester_release_files(struct requester *requester)
{
	vector_for_each(file, &requester->files)
		file_unmap(file);
	vector_free(&requester->files);
	vector_for_each(file, &requester->cached_files)
		cache_unmap(file);
	vector_free(&requester->cached_files);
}

void requester_close(struct requester *requester)
{
	requester_release_files(requester);
	intern_table_free(&requester->warnings);
	string_vector_free(&requester->host.symbol_folders);
	free(requester->host.perf_cache);
	channel_close(&requester->channel);
}
