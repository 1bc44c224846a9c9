#include "client/converter_service.h"

#include "base/clock.h"
#include "base/log.h"
#include "client/host_files.h"

/* A job that ends sooner shows no progress. */
#define QUIET_NS (300 * NS_PER_MS)

struct progress {
	uint64_t start_ns;
	bool is_shown;
};

static void show_progress(struct progress *progress, const json_t *parameters)
{
	double done = (double)json_get_integer(parameters, "done"),
	       total = (double)json_get_integer(parameters, "total");

	if (clock_now_ns() < progress->start_ns + QUIET_NS || total <= 0)
		return;
	fprintf(stderr, "\rtracectl: converting, %3.0f%%", 100 * done / total);
	progress->is_shown = true;
}

static void hide_progress(struct progress *progress)
{
	if (progress->is_shown)
		fputs("\r\033[K", stderr);
	progress->is_shown = false;
}

static void hand_over(struct channel *channel, int fd)
{
	error_free(channel_send(channel, message_reply(NULL, fd >= 0 ? json_pack("{s:i}", "file", 0) : NULL), &fd,
				fd >= 0));
	cleanup_close(&fd);
}

static void create_file(struct channel *channel, const struct scratch *scratch, const json_t *parameters)
{
	int fd = -1;
	struct error *error = scratch_create_file(scratch, json_get_string(parameters, "name", NULL), &fd);

	if (error)
		error_free(channel_send(channel, message_reply(error, NULL), NULL, 0));
	else
		hand_over(channel, fd);
}

static void hand_over_source_code(struct channel *channel, const struct source_search *search, const json_t *parameters)
{
	json_t *reply = json_object();
	AUTO_CLOSE int fd = source_code_open(search, parameters, reply);

	if (fd >= 0)
		json_set_integer(reply, "file", 0);
	error_free(channel_send(channel, message_reply(NULL, reply), &fd, fd >= 0));
}

static void hand_over_kernel_symbols(struct channel *channel, const json_t *parameters)
{
	bool is_running = false;
	AUTO_CLOSE int fd = host_open_kernel_symbols(parameters, &is_running);
	json_t *reply = fd >= 0 ? json_pack("{s:i, s:b}", "file", 0, "running", is_running) : NULL;

	error_free(channel_send(channel, message_reply(NULL, reply), &fd, fd >= 0));
}

struct error *converter_serve(struct channel *channel, struct debug_downloads *downloads, const struct scratch *scratch,
			      const struct source_search *source_search, bool is_quiet, json_t **out)
{
	CLEANUP(hide_progress) struct progress progress = {clock_now_ns()};

	for (;;) {
		AUTO_MESSAGE struct message message = {0};

		TRY(channel_receive(channel, &message));
		const char *method = message_method(&message);
		json_t *parameters = message_parameters(&message);

		if (!strcmp(method, "Progress")) {
			show_progress(&progress, parameters);
		} else if (!strcmp(method, "OpenFile")) {
			hand_over(channel, host_open_elf_file(parameters));
		} else if (scratch && !strcmp(method, "OpenJitdump")) {
			hand_over(channel, host_open_jitdump(parameters));
		} else if (scratch && !strcmp(method, "OpenPdb")) {
			hand_over(channel, host_open_pdb(parameters));
		} else if (scratch && !strcmp(method, "OpenPerfMap")) {
			hand_over(channel, host_open_perf_map(parameters));
		} else if (scratch && !strcmp(method, "OpenKernelSymbols")) {
			hand_over_kernel_symbols(channel, parameters);
		} else if (!strcmp(method, "CreateFile")) {
			create_file(channel, scratch ?: &(struct scratch)NO_SCRATCH, parameters);
		} else if (source_search && !strcmp(method, "OpenSourceCode")) {
			hand_over_source_code(channel, source_search, parameters);
		} else if (!strcmp(method, "DownloadDebugFile")) {
			hand_over(channel,
				  debug_downloads_fetch(downloads, json_get_string(parameters, "build_id", "")));
		} else if (!strcmp(method, "Warn")) {
			hide_progress(&progress);
			if (!is_quiet)
				log_message("warning: %s", json_get_string(parameters, "message", ""));
		} else if (*method && !json_get_boolean(message.body, "oneway")) {
			error_free(channel_send(
				channel,
				message_reply(error_of_kind(ERROR_NO_SUCH_METHOD, "no method '%s'", method), NULL),
				NULL, 0));
		} else if (!*method) {
			TRY(message_error(&message));
			*out = json_incref(parameters);
			return NULL;
		}
	}
}
