#include "capture/sources.h"

#include "base/log.h"
#include "base/quantity.h"
#include "capture/access.h"
#include "capture/processes/descendants.h"
#include "capture/processes/procfs.h"
#include "capture/target_warnings.h"

#include <sys/param.h>
#include <sys/sysinfo.h>

enum {
	/* For all rings of a session, unless that would leave one less than the minimum. */
	RING_BUDGET = 32 << 20,
	RING_SIZE_MIN = 1 << 20,
	RING_SIZE_MAX = 16 << 20,
	RING_SIZE_FOR_SAMPLED_WAITS = 4 << 20,
	/* A target that forks all the time never gives a search without a new process. */
	LATE_SEARCHES_MAX = 3,
};

struct error *sources_plan(struct sources *sources, const struct capture_request *request)
{
	const capture_event_vector *events = &sources->events;

	*sources = (struct sources){.request = request, .lock = PTHREAD_MUTEX_INITIALIZER, .unit = UNIT_WATCH_CLOSED};
	TRY(catalog_select(request, &request->options.events, &sources->events));
	TRY(access_check_request(request));
	struct error *error =
		request->options.filter ? filter_compile(&sources->filter, request->options.filter, events) : NULL;

	if (error)
		return error_wrap(error, "--filter");
	/* A file that changes the events of a configured session may have inherited its period. */
	if (request->options.wait_period_ns && !request->is_configured && !capture_events_have(events, SOURCE_OFF_CPU))
		return error_usage("--wait-period is for the event off-cpu; capture it, as with --events waits");
	sources->with_kernel_frames =
		!request->owner.is_restricted &&
		(capture_events_have(events, SOURCE_SAMPLED) ||
		 (request->stacks != STACKS_NONE &&
		  (capture_events_have(events, SOURCE_TRACEPOINT) || capture_events_have(events, SOURCE_DISK) ||
		   capture_events_have(events, SOURCE_OFF_CPU))));
	if (request->options.snapshot_on && (error = trigger_compile(&sources->trigger, request)))
		return error_wrap(error, "--snapshot-on");
	return NULL;
}

static size_t choose_ring_size(const struct sources *sources)
{
	size_t rings = tracer_rings_per_cpu(&sources->events), size = RING_SIZE_MAX;

	if (sources->request->options.buffer_size)
		return (size_t)1 << (64 - __builtin_clzll(sources->request->options.buffer_size - 1));
	vector_for_each(event, &sources->events)
		rings += event->source == SOURCE_SAMPLED;
	/* Each event has a ring to itself then, so that of the waits gets no more than their budget. */
	if (sources->request->options.wait_period_ns && rings == sources->events.count &&
	    tracer_rings_per_cpu(&sources->events) == 1)
		size = RING_SIZE_FOR_SAMPLED_WAITS;
	while (size > RING_SIZE_MIN && size * rings * get_nprocs_conf() > RING_BUDGET)
		size /= 2;
	return size;
}

static void drain_samplers(void *context, uint64_t before_ns)
{
	struct sources *sources = context;

	vector_for_each(sampler, &sources->samplers)
		sampler_drain(sampler, before_ns, sources->processes, sources->writer);
}

static void note_process(void *context, int pid, bool is_alive)
{
	struct sources *sources = context;

	if (sources->tracer)
		uprobes_note_process(&sources->tracer->uprobes, pid, is_alive);
	if (sources->trigger.tracer)
		uprobes_note_process(&sources->trigger.tracer->uprobes, pid, is_alive);
}

static struct error *attach_probes(struct sources *sources, int pid)
{
	if (sources->tracer)
		TRY(uprobes_attach(&sources->tracer->uprobes, pid));
	return sources->trigger.tracer ? uprobes_attach(&sources->trigger.tracer->uprobes, pid) : NULL;
}

int sources_target_cgroup(const struct sources *sources)
{
	return sources->request->options.unit ? sources->unit.cgroup : sources->request->cgroup_fd;
}

static struct error *attach_to_cgroup(struct sources *sources, int cgroup)
{
	TRY(perf_stream_attach_to_cpus(&sources->watcher.stream, cgroup, sources->is_watching));
	vector_for_each(sampler, &sources->samplers)
		TRY(perf_stream_attach_to_cpus(&sampler->stream, cgroup, sources->is_recording));
	if (sources->tracer)
		TRY(tracer_set_cgroup(sources->tracer, cgroup));
	return sources->trigger.tracer ? tracer_set_cgroup(sources->trigger.tracer, cgroup) : NULL;
}

static struct error *attach_to_unit(struct sources *sources)
{
	perf_stream_leave_cpus(&sources->watcher.stream);
	vector_for_each(sampler, &sources->samplers)
		perf_stream_leave_cpus(&sampler->stream);
	if (sources->unit.cgroup < 0)
		return NULL;
	struct error *error = attach_to_cgroup(sources, sources->unit.cgroup);

	/* The unit has stopped again, which its watch will tell. */
	if (error && !unit_watch_is_current(&sources->unit))
		error_free(TAKE(error));
	return error;
}

/* Adds the descendants that the target lacks so far to it, and to the list. */
static void adopt_descendants(struct sources *sources, int_vector *adopted)
{
	sources->forbidden_count = descendants_list(sources->request, adopted);
	vector_for_each(pid, adopted)
		vector_push(&sources->family.pids, *pid);
}

static void adopt_first_descendants(struct sources *sources)
{
	AUTO_VECTOR int_vector adopted = {0};

	sources->family = *sources->request;
	sources->family.pids = (int_vector){0};
	vector_for_each(pid, &sources->request->pids)
		vector_push(&sources->family.pids, *pid);
	sources->request = &sources->family;
	adopt_descendants(sources, &adopted);
}

/* A child that was born after the search, but before its parent was attached to, has inherited nothing. */
static struct error *attach_to_late_descendants(struct sources *sources)
{
	const struct user *owner = &sources->request->owner;

	for (int search = 0; search < LATE_SEARCHES_MAX; search++) {
		AUTO_VECTOR int_vector adopted = {0};

		adopt_descendants(sources, &adopted);
		if (!adopted.count)
			break;
		TRY(perf_stream_add_processes(&sources->watcher.stream, owner, &adopted));
		vector_for_each(sampler, &sources->samplers)
			TRY(perf_stream_add_processes(&sampler->stream, owner, &adopted));
		if (sources->tracer)
			TRY(tracer_add_processes(sources->tracer, &adopted));
		if (sources->trigger.tracer)
			TRY(tracer_add_processes(sources->trigger.tracer, &adopted));
		vector_for_each(pid, &adopted)
			TRY(attach_probes(sources, *pid));
	}
	return NULL;
}

static void list_warnings(struct sources *sources)
{
	const struct capture_request *request = sources->request;

	target_warn_of_events(request, &sources->events, sources->events.count, "--events", &sources->warnings);
	target_warn_of_events(request, &sources->trigger.events, sources->trigger.named_count, "--snapshot-on",
			      &sources->warnings);
	target_warn_of_filter(&sources->filter.expression, &sources->events, &sources->warnings);
	if (request->target == TARGET_PROCESSES && !request->options.from_exec && !request->options.children)
		target_warn_of_descendants(request, &sources->warnings);
}

static struct error *open_tracer(struct sources *sources, size_t ring_size)
{
	struct tracer_plan plan = {.events = &sources->events, .request = sources->request, .filter = &sources->filter};
	struct error *error = tracer_open(&plan, ring_size, &sources->tracer);

	if (!error || tracer_rings_per_cpu(&sources->events) > 1 ||
	    !capture_request_has_optional_waits(sources->request))
		return error;
	vector_push(&sources->warnings, string_format("it goes on without waits: %s", error->message));
	error_free(error);
	tracer_free(TAKE(sources->tracer));
	return NULL;
}

struct error *sources_open(struct sources *sources)
{
	size_t ring_size = choose_ring_size(sources);

	list_warnings(sources);
	if (sources->request->options.children)
		adopt_first_descendants(sources);
	const struct capture_request *request = sources->request;

	/* The watcher first: a child born meanwhile may be watched and not traced, but never the other way round. */
	TRY(watcher_open(&sources->watcher, request, sources->with_kernel_frames));
	/* A sample is then judged by the name that its thread had at the time. */
	if (sources->filter.reads_comm)
		sources->watcher.before_change = drain_samplers;
	sources->watcher.on_process = note_process;
	sources->watcher.context = sources;
	for (size_t index = 0; index < sources->events.count; index++) {
		if (sources->events.items[index].source != SOURCE_SAMPLED)
			continue;
		struct sampler *sampler = vector_slot(&sources->samplers, sources->samplers.count);

		TRY(sampler_open(sampler, &sources->events.items[index], index, request, ring_size));
		sampler->filter = &sources->filter;
		if (sampler_wants_spare(sampler))
			TRY(sampler_open_spare(vector_slot(&sources->samplers, sources->samplers.count) - 1, request));
	}
	if (tracer_rings_per_cpu(&sources->events))
		TRY(open_tracer(sources, ring_size));
	if (sources->tracer && sources->tracer->uprobes.warning)
		vector_push(&sources->warnings, string_copy(sources->tracer->uprobes.warning));
	if (request->options.snapshot_on)
		TRY(trigger_open(&sources->trigger, request));
	if (request->options.unit)
		return unit_watch_open(&sources->unit, request->options.unit, request->owner.uid)
			       ?: attach_to_unit(sources);
	if (request->target == TARGET_CGROUP)
		return attach_to_cgroup(sources, request->cgroup_fd);
	if (request->options.children)
		TRY(attach_to_late_descendants(sources));
	if (sources->forbidden_count)
		vector_push(
			&sources->warnings,
			string_format("--children leaves out %s of the target's descendants, for being another user's, "
				      "having privileges or forbidding inspection; " ACCESS_ADVICE,
				      count_text(sources->forbidden_count).text));
	/* The kernel ends events at a privileged exec only if they were there before it. */
	return access_check_request(request);
}

/* Says whether there are any. One that is moved into a cgroup later is read when its first record comes. */
static bool find_running_processes(struct sources *sources)
{
	const struct capture_request *request = sources->request;
	AUTO_VECTOR int_vector everyone = {0};
	const int_vector *pids = request->target == TARGET_PROCESSES ? &request->pids : &everyone;

	if (request->target == TARGET_SYSTEM)
		procfs_list_processes(&everyone);
	else if (request->target == TARGET_CGROUP)
		procfs_list_cgroup(sources_target_cgroup(sources), &everyone);
	vector_for_each(pid, pids)
		processes_require(sources->processes, *pid);
	return pids->count;
}

void sources_start(struct sources *sources)
{
	sources->awaits_unit = sources->request->options.unit && sources->unit.cgroup < 0;
	sources->is_watching = true;
	spool_writer_count(sources->writer, COUNTER_WITHHELD, 0, sources->forbidden_count);
	if (sources->request->options.from_exec)
		return;
	perf_stream_enable(&sources->watcher.stream, true);
	find_running_processes(sources);
}

static void list_rings(const struct perf_stream *stream, poll_vector *out)
{
	vector_for_each(ring, &stream->rings)
		vector_push(out, {.fd = ring->fd, .events = POLLIN});
}

void sources_list_wakeups(const struct sources *sources, poll_vector *out)
{
	vector_push(out, {.fd = sources->unit.wakeup_fd, .events = POLLIN});
	vector_push(out, {.fd = sources->tracer ? tracer_wakeup_fd(sources->tracer) : -1, .events = POLLIN});
	list_rings(&sources->watcher.stream, out);
	list_rings(&sources->watcher.kernel_code, out);
	vector_for_each(sampler, &sources->samplers) {
		if (sampler->tracer)
			vector_push(out, {.fd = tracer_wakeup_fd(sampler->tracer), .events = POLLIN});
		else
			list_rings(&sampler->stream, out);
	}
}

static void attach_again(void *context, int pid)
{
	struct sources *sources = context;

	pthread_mutex_lock(&sources->lock);
	log_error(perf_stream_attach_again(&sources->watcher.stream, pid, sources->is_watching));
	vector_for_each(sampler, &sources->samplers)
		log_error(perf_stream_attach_again(&sampler->stream, pid, sources->is_recording));
	log_error(attach_probes(sources, pid));
	pthread_mutex_unlock(&sources->lock);
}

/* Changes go first, so that every record finds its process known. What is newer than the round stays in its ring,
 * since what caused it may not have been read yet. */
uint64_t sources_drain(struct sources *sources, uint64_t before_ns)
{
	uint64_t watermark_ns = before_ns;

	watcher_drain(&sources->watcher, before_ns, sources->processes, sources->writer);
	processes_recover_detached(sources->processes, attach_again, sources);
	drain_samplers(sources, before_ns);
	if (sources->tracer)
		watermark_ns = tracer_drain(sources->tracer, before_ns, sources->processes, sources->writer);
	vector_for_each(sampler, &sources->samplers) {
		if (!sampler->tracer)
			continue;
		uint64_t own_ns = tracer_drain(sampler->tracer, before_ns, sources->processes, sources->writer);

		watermark_ns = MIN(watermark_ns, own_ns);
	}
	return MIN(watermark_ns, before_ns - WATERMARK_LAG_NS);
}

void sources_clear_wakeups(struct sources *sources)
{
	if (sources->tracer)
		tracer_clear_wakeup(sources->tracer);
	vector_for_each(sampler, &sources->samplers)
		if (sampler->tracer)
			tracer_clear_wakeup(sampler->tracer);
}

void sources_count_losses(struct sources *sources)
{
	if (sources->tracer)
		tracer_count_losses(sources->tracer, sources->writer);
	vector_for_each(sampler, &sources->samplers)
		if (sampler->tracer)
			tracer_count_losses(sampler->tracer, sources->writer);
}

void sources_set_recording(struct sources *sources, bool is_recording, bool is_first_time)
{
	pthread_mutex_lock(&sources->lock);
	sources->is_recording = is_recording;
	if (sources->tracer)
		tracer_set_recording(sources->tracer, is_recording);
	if (sources->trigger.tracer)
		tracer_set_recording(sources->trigger.tracer, is_recording);
	vector_for_each(sampler, &sources->samplers)
		if (!is_first_time || !sources->request->options.from_exec || sampler->tracer)
			perf_stream_enable(&sampler->stream, is_recording);
	pthread_mutex_unlock(&sources->lock);
}

bool sources_note_open_waits(struct sources *sources, bool is_first_part)
{
	pthread_mutex_lock(&sources->lock);
	bool has_more =
		sources->tracer && sources->is_recording && tracer_note_open_waits(sources->tracer, is_first_part);

	pthread_mutex_unlock(&sources->lock);
	return has_more;
}

void sources_stop_watching(struct sources *sources)
{
	pthread_mutex_lock(&sources->lock);
	sources->is_watching = false;
	perf_stream_enable(&sources->watcher.stream, false);
	pthread_mutex_unlock(&sources->lock);
}

static void follow_unit(struct sources *sources)
{
	if (!unit_watch_update(&sources->unit))
		return;
	pthread_mutex_lock(&sources->lock);
	log_error(attach_to_unit(sources));
	pthread_mutex_unlock(&sources->lock);
	if (find_running_processes(sources))
		spool_writer_count(sources->writer, COUNTER_LATE_ATTACHMENTS, 0, 1);
	sources->awaits_unit = sources->unit.cgroup < 0;
}

static void follow_cpus(struct sources *sources)
{
	pthread_mutex_lock(&sources->lock);
	size_t count = perf_stream_follow_cpus(&sources->watcher.stream, sources->is_watching);

	perf_stream_follow_cpus(&sources->watcher.kernel_code, true);
	vector_for_each(sampler, &sources->samplers)
		perf_stream_follow_cpus(&sampler->stream, sources->is_recording);
	pthread_mutex_unlock(&sources->lock);
	if (!count)
		return;
	spool_writer_count(sources->writer, COUNTER_LATE_ATTACHMENTS, 0, count);
	/* What they did on those CPUs meanwhile went unreported. */
	processes_note_loss(sources->processes, 0);
	processes_reread(sources->processes);
	find_running_processes(sources);
}

void sources_follow_target(struct sources *sources)
{
	if (sources->request->options.unit)
		follow_unit(sources);
	follow_cpus(sources);
}

void sources_free(struct sources *sources)
{
	watcher_close(&sources->watcher);
	vector_for_each(sampler, &sources->samplers) {
		sampler_close(sampler);
		tracer_free(sampler->tracer);
	}
	vector_free(&sources->samplers);
	tracer_free(sources->tracer);
	trigger_free(&sources->trigger);
	unit_watch_close(&sources->unit);
	capture_events_free(&sources->events);
	filter_free(&sources->filter);
	vector_free(&sources->family.pids);
	string_vector_free(&sources->warnings);
	pthread_mutex_destroy(&sources->lock);
}
