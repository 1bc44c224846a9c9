#include "convert/requester.h"

#include "base/clock.h"
#include "base/file.h"

#define PROGRESS_INTERVAL_NS (100 * NS_PER_MS)

/* A requester that has gone will not miss these. */
static void tell(struct requester *requester, const char *method, json_t *parameters)
{
	json_t *call = message_call(method, parameters);

	json_object_set_new(call, "oneway", json_true());
	error_free(channel_send(&requester->channel, call, NULL, 0));
}

void requester_tell_progress(struct requester *requester, uint64_t done, uint64_t total)
{
	if (!requester->wants_progress || clock_now_ns() < requester->progress_ns + PROGRESS_INTERVAL_NS)
		return;
	requester->progress_ns = clock_now_ns();
	tell(requester, "Progress", json_pack("{s:I, s:I}", "done", (json_int_t)done, "total", (json_int_t)total));
}

static void warn(struct requester *requester, const string_vector *messages)
{
	vector_for_each(message, messages) {
		uint32_t count = intern_count(&requester->warnings);

		if (intern(&requester->warnings, *message, strlen(*message)) == count)
			tell(requester, "Warn", json_pack("{s:o}", "message", json_text(*message)));
	}
}

void requester_warn(struct requester *requester, const struct trace *trace)
{
	warn(requester, &trace->gaps);
	warn(requester, &trace->warnings);
}

static struct bytes ask_for_file(struct requester *requester, const char *method, const char *key, const char *value)
{
	AUTO_MESSAGE struct message reply = {0};
	struct bytes content = {0};

	error_free(channel_call(&requester->channel, method, json_pack("{s:s}", key, value), NULL, &reply));
	int fd = message_descriptor(&reply, json_object_get(message_parameters(&reply), "file"));

	if (fd >= 0)
		error_free(file_map(fd, &content));
	if (content.size)
		vector_push(&requester->files, content);
	return content;
}

static struct bytes open_file(void *context, const char *path)
{
	AUTO_FREE char *hex = hex_encode(bytes_of_string(path));

	return ask_for_file(context, "OpenFile", "path_hex", hex);
}

static struct bytes download(void *context, const char *build_id)
{
	return ask_for_file(context, "DownloadDebugFile", "build_id", build_id);
}

struct file_finder requester_file_finder(struct requester *requester, const json_t *view)
{
	struct file_finder finder = {open_file, download, requester};
	AUTO_STRINGS string_vector folders = {0};

	json_get_strings(view, "symbol_folders_hex", &folders);
	vector_for_each(folder, &folders)
		vector_push(&finder.symbol_folders, hex_decode(*folder) ?: string_copy(*folder));
	return finder;
}

void requester_release_files(struct requester *requester)
{
	vector_for_each(file, &requester->files)
		file_unmap(file);
	vector_free(&requester->files);
}

void requester_close(struct requester *requester)
{
	requester_release_files(requester);
	intern_table_free(&requester->warnings);
	channel_close(&requester->channel);
}
