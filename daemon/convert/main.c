/* tracectl-convert: runs one job. docs/reference/protocol.md describes the channel on which it gets the job and
 * answers. */
#include "base/log.h"
#include "base/quantity.h"
#include "cache/cache.h"
#include "convert/findings/findings.h"
#include "convert/import/archive/ctf.h"
#include "convert/inspect/inspector.h"
#include "convert/job.h"
#include "convert/model/workers.h"
#include "convert/sandbox.h"
#include "convert/sql/export.h"
#include "convert/sql/query.h"
#include "protocol/endpoint.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>

/* Events pass the stages on one thread, which a few workers are enough to keep busy. */
enum { DEFAULT_THREADS_MAX = 4, THREADS_MAX = 16 };

struct arguments {
	bool has_scratch, has_cache, is_without_ctf, is_inspector;
};

static struct error *convert(const struct job *job, json_t **out)
{
	if (job->view.query)
		return sql_query_run(job, out);
	TRY(sql_export_is_wanted(job) ? sql_export_run(job, out) : pipeline_run(job, out));
	return findings_append(job, *out);
}

static const struct {
	const char *name;
	struct error *(*run)(const struct job *job, json_t **out);
} methods[] = {{"Run", convert}, {"Compare", compare_run}, {"FindProbe", probe_search_run}};

static struct error *count_threads(int64_t *out)
{
	const char *asked = getenv("TRACECTL_THREADS");
	cpu_set_t usable;

	*out = sched_getaffinity(0, sizeof(usable), &usable) ? DEFAULT_THREADS_MAX
							     : MIN(CPU_COUNT(&usable), DEFAULT_THREADS_MAX);
	if (asked && *asked)
		TRY_WRAP(integer_parse(asked, 1, THREADS_MAX, out), "TRACECTL_THREADS");
	return NULL;
}

/* Another build of the converter may lay out its entries differently, or come to other results. */
static void connect_cache(void)
{
	struct stat status;

	if (stat("/proc/self/exe", &status))
		return;
	const int64_t identity[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};

	cache_connect(CONVERTER_CACHE_FD, fingerprint_of(bytes_of_object(&identity)));
}

static void ask_for_ctf_plugins(void)
{
	_exit(CONVERTER_STATUS_NEEDS_CTF);
}

static struct error *confine(struct arguments arguments)
{
	int64_t thread_count;

	TRY(count_threads(&thread_count));
	if (arguments.has_cache)
		connect_cache();
	if (arguments.is_without_ctf)
		ctf_do_without_plugins(ask_for_ctf_plugins);
	else if (arguments.has_scratch)
		ctf_load_plugins();
	return sandbox_enter(
		(struct sandbox_descriptors){.channel = CONVERTER_CHANNEL_FD,
					     .source = CONVERTER_SOURCE_FD,
					     .scratch_folder = arguments.has_scratch ? CONVERTER_SCRATCH_FD : -1,
					     .cache = arguments.has_cache ? CONVERTER_CACHE_FD : -1},
		thread_count - 1);
}

static struct error *run(struct job *job, struct arguments arguments, json_t **reply)
{
	TRY(confine(arguments));
	TRY(channel_receive(&job->requester->channel, &job->message));
	TRY(view_read(json_object_get(message_parameters(&job->message), "view"), &job->view));
	job->range->request = job->view.time;
	if (!job->view.follow)
		TRY(sandbox_limit_cpu_time());
	requester_take_job(job->requester, message_parameters(&job->message), &job->view.symbol_folders_hex,
			   arguments.has_scratch ? CONVERTER_SCRATCH_FD : -1);
	for (size_t index = 0; index < ARRAY_LENGTH(methods); index++)
		if (!strcmp(message_method(&job->message), methods[index].name))
			return methods[index].run(job, reply);
	return error_of_kind(ERROR_NO_SUCH_METHOD, "the converter has no method '%s'",
			     json_get_string(job->message.body, "method", ""));
}

static int inspect(struct channel *channel)
{
	struct error *error = sandbox_enter(
		(struct sandbox_descriptors){
			.channel = CONVERTER_CHANNEL_FD, .source = -1, .scratch_folder = -1, .cache = -1},
		0);
	int status = error != NULL;

	if (!error)
		inspector_serve(channel);
	log_error(error);
	return status;
}

static struct arguments read_arguments(char **words)
{
	struct arguments arguments = {0};

	for (; *words; words++) {
		arguments.has_scratch |= !strcmp(*words, CONVERTER_SCRATCH_OPTION);
		arguments.has_cache |= !strcmp(*words, CONVERTER_CACHE_OPTION);
		arguments.is_without_ctf |= !strcmp(*words, CONVERTER_WITHOUT_CTF_OPTION);
		arguments.is_inspector |= !strcmp(*words, CONVERTER_INSPECT_OPTION);
	}
	return arguments;
}

int main(int word_count, char **words)
{
	struct arguments arguments = read_arguments(words);
	CLEANUP(requester_close) struct requester requester = {channel_over(CONVERTER_CHANNEL_FD)};
	CLEANUP(time_range_free) struct time_range range = {0};
	struct job job = {.source = CONVERTER_SOURCE_FD, .requester = &requester, .range = &range};
	json_t *reply = NULL;

	if (fcntl(CONVERTER_CHANNEL_FD, F_GETFD) < 0 ||
	    (!arguments.is_inspector && fcntl(CONVERTER_SOURCE_FD, F_GETFD) < 0)) {
		log_message("this program is started by tracectl and tracectld; use 'tracectl convert'");
		return 2;
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* The buffers of chunks come and go all the time, and should not go back to the kernel in between. */
	mallopt(M_MMAP_THRESHOLD, 4 << 20);
	mallopt(M_TRIM_THRESHOLD, 16 << 20);
	memory_exit_when_exhausted(CONVERTER_STATUS_NO_MEMORY);
	if (arguments.is_inspector)
		return inspect(&requester.channel);
	struct error *error = run(&job, arguments, &reply);

	error_free(channel_send(&requester.channel, message_reply(error, reply), NULL, 0));
	cache_disconnect();
	workers_stop();
	view_free(&job.view);
	message_free(&job.message);
	return 0;
}
