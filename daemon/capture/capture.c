#include "capture/capture.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/processor/processor.h"
#include "capture/reader_threads.h"
#include "capture/sources.h"

#include <errno.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>

enum { MARKS_MAX = 100000, CATCH_UP_ROUNDS_MAX = 3, SWEEP_PARTS_MAX = 1000 };

/* The first places among the drain thread's descriptors. */
enum { WAKEUP_ASKED, WAKEUP_CLOCK, WAKEUP_UNIT };

#define FLUSH_INTERVAL_NS (900 * NS_PER_MS)

struct capture {
	struct capture_home home;
	struct sources sources;
	struct copier *copier;
	struct processes processes;
	struct spool_writer *writer;
	int64_t start_unix_ns;
	pthread_t thread;
	bool is_draining;
	int wakeup_fd;

	/* The drain thread's own. */
	uint64_t flush_due_ns, segment_retry_ns, notes_due_ns;
	json_t *unwritten_marks;
	bool lacks_space;

	pthread_mutex_t lock; /* guards the members below */
	pthread_cond_t synced;
	uint64_t syncs_asked, syncs_done;
	uint64_t end_ns;
	bool is_paused, has_fired, wants_open_waits;
	json_t *marks; /* that the drain thread has not taken yet */
	size_t mark_count;
};

static void add_mark(json_t *marks, const char *kind, const char *name, uint64_t time_ns)
{
	json_array_append_new(
		marks, json_pack("{s:s, s:s*, s:I}", "kind", kind, "name", name, "time_ns", (json_int_t)time_ns));
}

static void write_marks(struct capture *capture)
{
	pthread_mutex_lock(&capture->lock);
	json_array_extend(capture->unwritten_marks, capture->marks);
	json_array_clear(capture->marks);
	pthread_mutex_unlock(&capture->lock);
	if (json_array_size(capture->unwritten_marks) &&
	    spool_writer_write_marks(capture->writer, capture->unwritten_marks))
		json_array_clear(capture->unwritten_marks);
}

static void flush(struct capture *capture, uint64_t now_ns)
{
	uint64_t fired_ns = trigger_check(&capture->sources.trigger, now_ns, capture->writer);

	if (fired_ns) {
		add_mark(capture->unwritten_marks, "mark", "trigger", fired_ns);
		spool_writer_tell_time(capture->writer);
	}
	write_marks(capture);
	sources_count_losses(&capture->sources);
	if (capture->sources.tracer)
		tracer_adjust_wait_period(capture->sources.tracer, now_ns);
	spool_writer_flush(capture->writer);
	capture->flush_due_ns = now_ns + FLUSH_INTERVAL_NS;
	bool lacks_space = spool_writer_take_failure(capture->writer);

	if (capture->lacks_space && !lacks_space)
		copier_note_space(capture->copier);
	capture->lacks_space = lacks_space;
	pthread_mutex_lock(&capture->lock);
	capture->has_fired |= fired_ns != 0;
	pthread_mutex_unlock(&capture->lock);
	if (fired_ns || lacks_space)
		capture->home.notify(capture->home.context);
}

static struct error *begin_segment(struct capture *capture, uint32_t *number)
{
	AUTO_VECTOR byte_vector snapshot = {0};

	process_table_describe_all(&capture->processes.table, &snapshot);
	runtimes_note_segment(&capture->processes.runtimes);
	return spool_writer_begin_segment(capture->writer, (struct bytes){snapshot.items, snapshot.count}, number);
}

/* Leaves the last of the notes in the rings. */
static void note_open_waits(struct capture *capture)
{
	for (int part = 0; part < SWEEP_PARTS_MAX && sources_note_open_waits(&capture->sources, !part); part++)
		spool_writer_advance(capture->writer, sources_drain(&capture->sources, clock_now_ns()));
}

/* A new segment opens with the processes as they were last read, which after a loss was later than the round's time.
 * The records from before that reading belong in the old segment. */
static void drain_up_to_newest_reading(struct capture *capture, uint64_t drained_ns)
{
	for (int round = 0; round < CATCH_UP_ROUNDS_MAX && capture->processes.newest_reading_ns > drained_ns; round++) {
		drained_ns = clock_now_ns();
		spool_writer_advance(capture->writer, sources_drain(&capture->sources, drained_ns));
		capture->processes.time_ns = drained_ns;
	}
}

static void switch_segment(struct capture *capture, uint64_t now_ns)
{
	uint32_t number;

	drain_up_to_newest_reading(capture, now_ns);
	struct error *error = begin_segment(capture, &number);

	/* If no new segment can be made, the old one goes on and its writes tell why. */
	if (error)
		capture->segment_retry_ns = now_ns + FLUSH_INTERVAL_NS;
	else
		copier_note_live_files(capture->copier, process_table_list_files(&capture->processes.table), number);
	error_free(error);
	capture->home.notify(capture->home.context);
}

static void wait_for_work(struct capture *capture, poll_vector *watched)
{
	uint64_t now_ns = clock_now_ns();
	uint64_t due_ns = MIN(capture->flush_due_ns,
			      MIN(capture->processes.next_due_ns, capture->processes.runtimes.next_due_ns));
	eventfd_t ignored;

	/* A runtime's follower may have added a sampler. */
	watched->count = WAKEUP_UNIT;
	sources_list_wakeups(&capture->sources, watched);
	poll(watched->items, watched->count, due_ns > now_ns ? (int)howmany(due_ns - now_ns, NS_PER_MS) : 0);
	if (watched->items[WAKEUP_ASKED].revents)
		eventfd_read(capture->wakeup_fd, &ignored);
	sources_clear_wakeups(&capture->sources);
	/* A chunk has one reading of the wall clock, so it must end where that clock is set. */
	if (watched->items[WAKEUP_CLOCK].revents && read(watched->items[WAKEUP_CLOCK].fd, &ignored, sizeof(ignored))) {
		spool_writer_tell_time(capture->writer);
		capture->flush_due_ns = 0;
	}
}

/* Readable once the wall clock has been set, or the machine has slept. */
static int watch_wall_clock(void)
{
	int fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);

	timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
			&(struct itimerspec){.it_value.tv_sec = INT64_MAX}, NULL);
	return fd;
}

static void answer_syncs(struct capture *capture, uint64_t asked)
{
	pthread_mutex_lock(&capture->lock);
	capture->syncs_done = asked;
	pthread_cond_broadcast(&capture->synced);
	pthread_mutex_unlock(&capture->lock);
}

/* Says whether the capture goes on. */
static bool drain_round(struct capture *capture, bool is_unit_stirring)
{
	pthread_mutex_lock(&capture->lock);
	uint64_t asked = capture->syncs_asked, now_ns = clock_now_ns();
	bool has_ended = capture->end_ns, is_sync = asked != capture->syncs_done;
	bool wants_open_waits = capture->wants_open_waits;

	capture->wants_open_waits = false;
	pthread_mutex_unlock(&capture->lock);
	if (has_ended)
		return false;
	if (wants_open_waits) {
		note_open_waits(capture);
		now_ns = clock_now_ns();
	}
	bool should_flush = is_sync || now_ns >= capture->flush_due_ns;
	uint64_t watermark_ns = sources_drain(&capture->sources, now_ns);

	capture->processes.time_ns = now_ns;
	if (should_flush || is_unit_stirring)
		sources_follow_target(&capture->sources);
	processes_maintain(&capture->processes, now_ns);
	runtimes_maintain(&capture->processes.runtimes, now_ns, is_sync);
	spool_writer_advance(capture->writer, watermark_ns);
	if (is_sync)
		spool_writer_tell_time(capture->writer);
	if (should_flush)
		flush(capture, now_ns);
	if (now_ns >= capture->segment_retry_ns && spool_writer_wants_segment(capture->writer))
		switch_segment(capture, now_ns);
	/* So a reader need not look far ahead for a long wait, and a crash leaves a trace of a hang. */
	if (now_ns >= capture->notes_due_ns) {
		note_open_waits(capture);
		capture->notes_due_ns = now_ns + WAIT_NOTE_INTERVAL_NS;
	}
	if (is_sync)
		answer_syncs(capture, asked);
	return true;
}

static void *drain(void *context)
{
	struct capture *capture = context;
	AUTO_VECTOR poll_vector watched = {0};
	AUTO_CLOSE int wall_clock = watch_wall_clock();

	log_set_session(capture->home.session_name);
	reader_raise_priority();
	vector_push(&watched, {.fd = capture->wakeup_fd, .events = POLLIN});
	vector_push(&watched, {.fd = wall_clock, .events = POLLIN});
	capture->flush_due_ns = clock_now_ns() + FLUSH_INTERVAL_NS;
	capture->notes_due_ns = clock_now_ns() + WAIT_NOTE_INTERVAL_NS;
	do
		wait_for_work(capture, &watched);
	while (drain_round(capture, watched.items[WAKEUP_UNIT].revents));
	sources_drain(&capture->sources, UINT64_MAX);
	runtimes_maintain(&capture->processes.runtimes, capture->end_ns, true);
	spool_writer_advance(capture->writer, capture->end_ns);
	flush(capture, capture->end_ns);
	answer_syncs(capture, UINT64_MAX);
	return NULL;
}

static json_t *describe_opening(const struct sources *sources)
{
	json_t *events = json_array();
	struct utsname system;

	uname(&system);
	vector_for_each(event, &sources->events) {
		json_t *described = capture_event_describe(event);

		if (event->source == SOURCE_OFF_CPU && capture_request_has_optional_waits(sources->request))
			json_object_set_new(described, "on_request", json_true());
		if (event->source == SOURCE_OFF_CPU &&
		    (sources->request->options.filter || sources->request->options.wait_min_ns))
			json_object_set_new(described, "filtered", json_true());
		json_array_append_new(events, described);
	}
	return json_pack("{s:i, s:s, s:i, s:o, s:s, s:I, s:o}", "version", SPOOL_VERSION, "processor",
			 PROCESSOR_NATIVE.name, "address_bits", processor_native_address_bits(), "kernel",
			 json_text(system.release), "stacks", stack_mode_name(sources->request->stacks), "frequency_hz",
			 (json_int_t)sources->request->options.frequency_hz, "events", events);
}

static struct error *open_spool(struct capture *capture)
{
	struct spool_position *position = &capture->home.destination.position;
	AUTO_JSON json_t *opening = describe_opening(&capture->sources);
	uint64_t start_ns = clock_now_ns();
	uint32_t number;

	if (!position->segment) {
		*position = spool_first_position();
		start_ns = position->origin_ns;
	}
	capture->sources.writer = capture->writer = spool_writer_new(&capture->home.destination, opening);
	capture->start_unix_ns = spool_writer_unix_ns(capture->writer, position->origin_ns);
	capture->sources.processes = &capture->processes;
	processes_init(&capture->processes, capture->sources.request, capture->writer, capture->copier, start_ns);
	capture->processes.runtimes.sources = &capture->sources;
	capture->processes.runtimes.inspector = inspector_new(capture->wakeup_fd);
	spool_writer_advance(capture->writer, start_ns);
	return begin_segment(capture, &number);
}

static struct error *start(struct capture *capture, const struct capture_request *request)
{
	struct sources *sources = &capture->sources;

	TRY(sources_plan(sources, request));
	/* The copier reads the kernel's symbols meanwhile, and is done before it could disturb the target. */
	TRY(copier_start(capture->home.session_name, &capture->home.destination, &request->owner,
			 sources->with_kernel_frames, &capture->copier));
	TRY(sources_open(sources));
	if (sources->with_kernel_frames)
		copier_sync(capture->copier);
	capture->wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (capture->wakeup_fd < 0)
		return error_errno("cannot make an eventfd");
	TRY(open_spool(capture));
	sources_start(sources);
	runtimes_expect(&capture->processes.runtimes);
	/* The runtimes that are running already then have their frames from the first record on. */
	runtimes_maintain(&capture->processes.runtimes, clock_now_ns(), true);
	vector_for_each(warning, &sources->warnings)
		if (!request->options.ends_with_client)
			log_about(LOG_LEVEL_WARNING, "target-warning", capture->home.session_name, "%s", *warning);
	capture->is_paused = request->is_paused;
	if (request->is_paused)
		add_mark(capture->marks, "pause", NULL, clock_now_ns());
	errno = pthread_create(&capture->thread, NULL, drain, capture);
	if (errno)
		return error_errno("cannot start the drain thread");
	pthread_setname_np(capture->thread, "drain");
	capture->is_draining = true;
	if (!request->is_paused)
		sources_set_recording(sources, true, true);
	return NULL;
}

/* For what the kernel has refused the daemon, and not what the daemon has refused the owner. */
static struct error *advise_on_privileges(struct error *error)
{
	if (!error || error->kind != ERROR_PERMISSION || !error->system_code)
		return error;
	return error_advise(error, "capturing needs root, or CAP_SYS_ADMIN and CAP_SYS_PTRACE for tracectld: try sudo");
}

struct error *capture_check(const struct capture_request *request)
{
	CLEANUP(sources_free) struct sources sources;

	return advise_on_privileges(sources_plan(&sources, request));
}

struct error *capture_start(const struct capture_request *request, const struct capture_home *home,
			    struct capture **out)
{
	struct capture *capture = *out = NEW(struct capture);

	capture->home = *home;
	capture->wakeup_fd = -1;
	capture->marks = json_array();
	capture->unwritten_marks = json_array();
	pthread_mutex_init(&capture->lock, NULL);
	pthread_cond_init(&capture->synced, NULL);
	struct error *error = start(capture, request);

	if (error)
		copier_free(TAKE(capture->copier));
	return advise_on_privileges(error);
}

int64_t capture_start_unix_ns(const struct capture *capture)
{
	return capture->start_unix_ns;
}

void capture_sync(struct capture *capture, bool with_open_waits)
{
	pthread_mutex_lock(&capture->lock);
	uint64_t ticket = ++capture->syncs_asked;

	capture->wants_open_waits |= with_open_waits;
	eventfd_write(capture->wakeup_fd, 1);
	while (capture->syncs_done < ticket)
		pthread_cond_wait(&capture->synced, &capture->lock);
	pthread_mutex_unlock(&capture->lock);
	copier_sync(capture->copier);
}

void capture_set_paused(struct capture *capture, bool is_paused)
{
	pthread_mutex_lock(&capture->lock);
	if (is_paused && !capture->is_paused) {
		sources_set_recording(&capture->sources, false, false);
		add_mark(capture->marks, "pause", NULL, clock_now_ns());
	} else if (!is_paused && capture->is_paused) {
		add_mark(capture->marks, "resume", NULL, clock_now_ns());
		sources_set_recording(&capture->sources, true, false);
	}
	capture->is_paused = is_paused;
	pthread_mutex_unlock(&capture->lock);
}

struct error *capture_mark(struct capture *capture, const char *name)
{
	pthread_mutex_lock(&capture->lock);
	bool has_room = ++capture->mark_count <= MARKS_MAX;

	if (has_room)
		add_mark(capture->marks, "mark", name, clock_now_ns());
	pthread_mutex_unlock(&capture->lock);
	return has_room ? NULL : error_of_kind(ERROR_LIMIT, "a session takes at most %d marks", MARKS_MAX);
}

bool capture_take_trigger(struct capture *capture)
{
	pthread_mutex_lock(&capture->lock);
	bool has_fired = capture->has_fired;

	capture->has_fired = false;
	pthread_mutex_unlock(&capture->lock);
	return has_fired;
}

struct error *capture_stop(struct capture *capture)
{
	pthread_mutex_lock(&capture->lock);
	if (!capture->is_paused)
		sources_set_recording(&capture->sources, false, false);
	sources_stop_watching(&capture->sources);
	capture->end_ns = clock_now_ns();
	pthread_mutex_unlock(&capture->lock);
	eventfd_write(capture->wakeup_fd, 1);
	pthread_join(capture->thread, NULL);
	capture->is_draining = false;
	copier_finish(capture->copier);
	return spool_writer_finish(capture->writer);
}

static void describe_warnings(const string_vector *warnings, json_t *description)
{
	AUTO_JSON json_t *list = json_array();

	vector_for_each(warning, warnings)
		json_array_append_new(list, json_text(*warning));
	if (warnings->count)
		json_object_set(description, "target_warnings", list);
	else
		json_object_del(description, "target_warnings");
}

void capture_describe(struct capture *capture, json_t *description)
{
	pthread_mutex_lock(&capture->lock);
	json_set_integer(description, "duration_ns",
			 (int64_t)(capture->end_ns ?: clock_now_ns()) - capture->home.destination.position.origin_ns);
	json_object_set_new(description, "paused", json_boolean(capture->is_paused && !capture->end_ns));
	if (!capture->end_ns && capture->sources.awaits_unit)
		json_object_set_new(description, "awaits_unit", json_true());
	else
		json_object_del(description, "awaits_unit");
	pthread_mutex_unlock(&capture->lock);
	describe_warnings(&capture->sources.warnings, description);
	spool_writer_describe(capture->writer, description);
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	if (capture->is_draining)
		error_free(capture_stop(capture));
	copier_free(capture->copier);
	processes_free(&capture->processes);
	spool_writer_free(capture->writer);
	sources_free(&capture->sources);
	json_decref(capture->marks);
	json_decref(capture->unwritten_marks);
	cleanup_close(&capture->wakeup_fd);
	pthread_cond_destroy(&capture->synced);
	pthread_mutex_destroy(&capture->lock);
	free(capture);
}
