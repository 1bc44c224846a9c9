#include "capture/capture.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/processor/processor.h"
#include "capture/procfs.h"
#include "capture/sampler.h"
#include "capture/tracer.h"
#include "capture/watcher.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

enum {
	/* For all rings of a session, unless that would leave one less than the minimum. */
	RING_BUDGET = 32 << 20,
	RING_SIZE_MIN = 1 << 20,
	RING_SIZE_MAX = 16 << 20,
	/* A reader at normal priority loses records as soon as the targets outnumber the CPUs. */
	DRAIN_NICENESS = -20,
	MARKS_MAX = 100000,
};

#define FLUSH_INTERVAL_NS (900 * NS_PER_MS)

struct capture {
	capture_event_vector events;
	struct filter filter;
	struct watcher watcher;
	VECTOR(struct sampler) samplers;
	struct tracer *tracer;
	struct keeper *keeper;
	struct processes *processes;
	struct spool_writer *writer;
	uint64_t origin_ns;
	int64_t start_unix_ns;
	pthread_t thread;
	bool is_draining;
	int wakeup_fd;

	pthread_mutex_t lock; /* guards the streams' lists of events, and the members below */
	pthread_cond_t synced;
	uint64_t syncs_asked, syncs_done;
	uint64_t end_ns;
	bool is_paused;
	json_t *marks; /* that are not yet in the spool */
	size_t mark_count;
};

static void attach_again(void *context, int pid)
{
	struct capture *capture = context;

	pthread_mutex_lock(&capture->lock);
	log_error(perf_stream_attach_again(&capture->watcher.stream, pid, !capture->end_ns));
	vector_for_each(sampler, &capture->samplers)
		log_error(perf_stream_attach_again(&sampler->stream, pid, !capture->end_ns && !capture->is_paused));
	pthread_mutex_unlock(&capture->lock);
}

static void drain_samplers(void *context, uint64_t before_ns)
{
	struct capture *capture = context;

	vector_for_each(sampler, &capture->samplers)
		sampler_drain(sampler, before_ns, capture->processes, capture->writer);
}

/* Changes go first, so that every record finds its process known. What is newer than the round stays in its ring,
 * since what caused it may not have been read yet. */
static void drain_round(struct capture *capture, uint64_t before_ns)
{
	uint64_t watermark_ns = before_ns;

	watcher_drain(&capture->watcher, before_ns, capture->processes, capture->writer);
	processes_recover_detached(capture->processes, attach_again, capture);
	drain_samplers(capture, before_ns);
	if (capture->tracer)
		watermark_ns = tracer_drain(capture->tracer, before_ns, capture->processes, capture->writer);
	if (before_ns == UINT64_MAX)
		return;
	processes_set_time(capture->processes, before_ns);
	processes_maintain(capture->processes, before_ns);
	spool_writer_advance(capture->writer, MIN(watermark_ns, before_ns - WATERMARK_LAG_NS));
}

static void flush(struct capture *capture)
{
	pthread_mutex_lock(&capture->lock);
	AUTO_JSON json_t *marks = TAKE(capture->marks);

	pthread_mutex_unlock(&capture->lock);
	if (marks)
		spool_writer_write_marks(capture->writer, marks);
	if (capture->tracer)
		tracer_count_losses(capture->tracer, capture->writer);
	spool_writer_flush(capture->writer);
}

static struct error *begin_segment(struct capture *capture)
{
	AUTO_VECTOR byte_vector snapshot = {0};

	processes_snapshot(capture->processes, &snapshot);
	return spool_writer_begin_segment(capture->writer, (struct bytes){snapshot.items, snapshot.count});
}

typedef VECTOR(struct pollfd) poll_vector;

static void watch_rings(poll_vector *watched, const struct perf_stream *stream)
{
	vector_for_each(ring, &stream->rings)
		vector_push(watched, {.fd = ring->fd, .events = POLLIN});
}

static void wait_for_work(struct capture *capture, poll_vector *watched, uint64_t flush_ns)
{
	uint64_t now_ns = clock_now_ns(), due_ns = MIN(flush_ns, processes_next_due_ns(capture->processes));
	eventfd_t ignored;

	poll(watched->items, watched->count, due_ns > now_ns ? (int)howmany(due_ns - now_ns, NS_PER_MS) : 0);
	if (watched->items[0].revents)
		eventfd_read(capture->wakeup_fd, &ignored);
}

static void *drain(void *context)
{
	struct capture *capture = context;
	AUTO_VECTOR poll_vector watched = {0};
	uint64_t flush_ns = clock_now_ns() + FLUSH_INTERVAL_NS;

	setpriority(PRIO_PROCESS, gettid(), DRAIN_NICENESS);
	vector_push(&watched, {.fd = capture->wakeup_fd, .events = POLLIN});
	vector_push(&watched, {.fd = capture->tracer ? tracer_wakeup_fd(capture->tracer) : -1, .events = POLLIN});
	watch_rings(&watched, &capture->watcher.stream);
	watch_rings(&watched, &capture->watcher.kernel_code);
	vector_for_each(sampler, &capture->samplers)
		watch_rings(&watched, &sampler->stream);
	for (bool is_last = false; !is_last;) {
		wait_for_work(capture, &watched, flush_ns);
		pthread_mutex_lock(&capture->lock);
		uint64_t asked = capture->syncs_asked, now_ns = clock_now_ns();

		is_last = capture->end_ns != 0;
		pthread_mutex_unlock(&capture->lock);
		drain_round(capture, is_last ? UINT64_MAX : now_ns);
		if (!is_last && asked == capture->syncs_done && now_ns < flush_ns)
			continue;
		flush(capture);
		flush_ns = now_ns + FLUSH_INTERVAL_NS;
		/* If no new segment can be made, the old one goes on and its writes tell why. */
		if (!is_last && spool_writer_wants_segment(capture->writer))
			error_free(begin_segment(capture));
		pthread_mutex_lock(&capture->lock);
		capture->syncs_done = is_last ? UINT64_MAX : asked;
		pthread_cond_broadcast(&capture->synced);
		pthread_mutex_unlock(&capture->lock);
	}
	return NULL;
}

static size_t choose_ring_size(const struct capture *capture, const struct capture_request *request)
{
	size_t rings = tracer_rings_per_cpu(&capture->events), size = RING_SIZE_MAX;

	if (request->buffer_size)
		return (size_t)1 << (64 - __builtin_clzll(request->buffer_size - 1));
	vector_for_each(event, &capture->events)
		rings += event->source == SOURCE_SAMPLED;
	while (size > RING_SIZE_MIN && size * rings * get_nprocs_conf() > RING_BUDGET)
		size /= 2;
	return size;
}

static json_t *describe_opening(const struct capture *capture, const struct capture_request *request)
{
	AUTO_VECTOR byte_vector boot_id = {0};
	json_t *events = json_array();
	struct utsname system;

	uname(&system);
	error_free(file_read(AT_FDCWD, "/proc/sys/kernel/random/boot_id", &boot_id));
	boot_id.count = strcspn(text_terminate(&boot_id), "\n");
	vector_for_each(event, &capture->events)
		json_array_append_new(events, capture_event_describe(event));
	return json_pack("{s:s, s:s, s:o, s:I, s:s, s:I, s:o}", "boot_id", text_terminate(&boot_id), "processor",
			 PROCESSOR_NATIVE.name, "kernel", json_text(system.release), "origin_ns",
			 (json_int_t)capture->origin_ns, "stacks", stack_mode_name(request->stacks), "frequency_hz",
			 (json_int_t)request->frequency_hz, "events", events);
}

static struct error *open_sources(struct capture *capture, const struct capture_request *request,
				  bool with_kernel_frames)
{
	size_t ring_size = choose_ring_size(capture, request);

	/* The watcher first: a child born meanwhile may be watched and not traced, but never the other way round. */
	TRY(watcher_open(&capture->watcher, request, with_kernel_frames));
	/* A sample is then judged by the name that its thread had at the time. */
	if (capture->filter.reads_comm) {
		capture->watcher.before_change = drain_samplers;
		capture->watcher.context = capture;
	}
	for (size_t index = 0; index < capture->events.count; index++) {
		if (capture->events.items[index].source != SOURCE_SAMPLED)
			continue;
		struct sampler *sampler = vector_slot(&capture->samplers, capture->samplers.count);

		TRY(sampler_open(sampler, &capture->events.items[index], index, request, ring_size));
		sampler->filter = &capture->filter;
	}
	if (tracer_rings_per_cpu(&capture->events))
		TRY(tracer_open(&(struct tracer_plan){&capture->events, request, &capture->filter}, ring_size,
				&capture->tracer));
	return NULL;
}

static struct error *open_spool(struct capture *capture, const struct capture_request *request, int folder)
{
	capture->origin_ns = clock_now_ns();
	capture->start_unix_ns = clock_read_ns(CLOCK_REALTIME);
	AUTO_JSON json_t *opening = describe_opening(capture, request);

	capture->writer = spool_writer_new(folder, opening);
	capture->processes = processes_new(capture->writer, capture->keeper, request->target != TARGET_PROCESSES);
	processes_set_time(capture->processes, capture->origin_ns);
	return begin_segment(capture);
}

/* One that is moved into a cgroup later is read when its first record comes. */
static void find_running_processes(struct capture *capture, const struct capture_request *request)
{
	AUTO_VECTOR int_vector everyone = {0};

	if (request->target == TARGET_SYSTEM)
		procfs_list_processes(&everyone);
	else if (request->target == TARGET_CGROUP)
		procfs_list_cgroup(request->cgroup_fd, &everyone);
	vector_for_each(pid, request->target == TARGET_PROCESSES ? &request->pids : &everyone)
		processes_require(capture->processes, *pid);
}

/* These two need the lock. */
static void add_mark(struct capture *capture, const char *kind, const char *name)
{
	capture->marks = capture->marks ?: json_array();
	json_array_append_new(capture->marks, json_pack("{s:s, s:s*, s:I}", "kind", kind, "name", name, "time_ns",
							(json_int_t)clock_now_ns()));
}

static void set_recording(struct capture *capture, bool recording, bool with_samplers)
{
	if (capture->tracer)
		tracer_set_recording(capture->tracer, recording);
	vector_for_each(sampler, &capture->samplers)
		if (with_samplers)
			perf_stream_enable(&sampler->stream, recording);
}

static struct error *start(struct capture *capture, const struct capture_request *request, int session_folder,
			   int store_folder)
{
	TRY(catalog_select(request, &capture->events));
	if (request->filter)
		TRY(filter_compile(&capture->filter, request->filter, &capture->events));
	bool with_kernel_frames =
		capture_events_have(&capture->events, SOURCE_SAMPLED) ||
		(request->stacks != STACKS_NONE && (capture_events_have(&capture->events, SOURCE_TRACEPOINT) ||
						    capture_events_have(&capture->events, SOURCE_OFF_CPU)));

	/* The keeper reads the kernel's symbols meanwhile, and is done before it could disturb the target. */
	TRY(keeper_start(session_folder, store_folder, with_kernel_frames, &capture->keeper));
	TRY(open_sources(capture, request, with_kernel_frames));
	if (with_kernel_frames)
		keeper_sync(capture->keeper);
	TRY(open_spool(capture, request, session_folder));
	if (!request->from_exec) {
		perf_stream_enable(&capture->watcher.stream, true);
		find_running_processes(capture, request);
	}
	capture->wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (capture->wakeup_fd < 0 || (errno = pthread_create(&capture->thread, NULL, drain, capture)))
		return error_errno("cannot start the drain thread");
	pthread_setname_np(capture->thread, "drain");
	capture->is_draining = true;
	pthread_mutex_lock(&capture->lock);
	capture->is_paused = request->is_paused;
	if (request->is_paused)
		add_mark(capture, "pause", NULL);
	else
		set_recording(capture, true, !request->from_exec);
	pthread_mutex_unlock(&capture->lock);
	return NULL;
}

struct error *capture_start(const struct capture_request *request, int session_folder, int store_folder,
			    struct capture **out)
{
	struct capture *capture = *out = NEW(struct capture);

	capture->wakeup_fd = -1;
	pthread_mutex_init(&capture->lock, NULL);
	pthread_cond_init(&capture->synced, NULL);
	struct error *error = start(capture, request, session_folder, store_folder);

	if (error)
		keeper_free(TAKE(capture->keeper));
	if (error && error->kind == ERROR_PERMISSION)
		return error_advise(
			error, "capturing needs root, or CAP_SYS_ADMIN and CAP_SYS_PTRACE for tracectld: try sudo");
	return error;
}

int64_t capture_start_unix_ns(const struct capture *capture)
{
	return capture->start_unix_ns;
}

void capture_sync(struct capture *capture)
{
	pthread_mutex_lock(&capture->lock);
	uint64_t ticket = ++capture->syncs_asked;

	eventfd_write(capture->wakeup_fd, 1);
	while (capture->syncs_done < ticket)
		pthread_cond_wait(&capture->synced, &capture->lock);
	pthread_mutex_unlock(&capture->lock);
	keeper_sync(capture->keeper);
}

void capture_set_paused(struct capture *capture, bool is_paused)
{
	pthread_mutex_lock(&capture->lock);
	if (is_paused && !capture->is_paused) {
		set_recording(capture, false, true);
		add_mark(capture, "pause", NULL);
	} else if (!is_paused && capture->is_paused) {
		add_mark(capture, "resume", NULL);
		set_recording(capture, true, true);
	}
	capture->is_paused = is_paused;
	pthread_mutex_unlock(&capture->lock);
}

struct error *capture_mark(struct capture *capture, const char *name)
{
	pthread_mutex_lock(&capture->lock);
	bool has_room = ++capture->mark_count <= MARKS_MAX;

	if (has_room)
		add_mark(capture, "mark", name);
	pthread_mutex_unlock(&capture->lock);
	return has_room ? NULL : error_of_kind(ERROR_LIMIT, "a session takes at most %d marks", MARKS_MAX);
}

struct error *capture_stop(struct capture *capture)
{
	pthread_mutex_lock(&capture->lock);
	if (!capture->is_paused)
		set_recording(capture, false, true);
	perf_stream_enable(&capture->watcher.stream, false);
	capture->end_ns = clock_now_ns();
	pthread_mutex_unlock(&capture->lock);
	eventfd_write(capture->wakeup_fd, 1);
	pthread_join(capture->thread, NULL);
	capture->is_draining = false;
	keeper_sync(capture->keeper);
	return spool_writer_finish(capture->writer);
}

void capture_describe(struct capture *capture, json_t *description)
{
	pthread_mutex_lock(&capture->lock);
	json_set_integer(description, "duration_ns",
			 (int64_t)((capture->end_ns ?: clock_now_ns()) - capture->origin_ns));
	json_object_set_new(description, "paused", json_boolean(capture->is_paused && !capture->end_ns));
	pthread_mutex_unlock(&capture->lock);
	spool_writer_describe(capture->writer, description);
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	if (capture->is_draining)
		error_free(capture_stop(capture));
	keeper_free(capture->keeper);
	processes_free(capture->processes);
	spool_writer_free(capture->writer);
	watcher_close(&capture->watcher);
	vector_for_each(sampler, &capture->samplers)
		sampler_close(sampler);
	vector_free(&capture->samplers);
	tracer_free(capture->tracer);
	capture_events_free(&capture->events);
	filter_free(&capture->filter);
	json_decref(capture->marks);
	cleanup_close(&capture->wakeup_fd);
	pthread_cond_destroy(&capture->synced);
	pthread_mutex_destroy(&capture->lock);
	free(capture);
}
