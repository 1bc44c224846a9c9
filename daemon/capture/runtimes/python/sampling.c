#include "capture/runtimes/python/sampling.h"

#include "base/log.h"

enum { RING_SIZE_MIN = 1 << 20, RING_SIZE_MAX = 8 << 20, USUAL_SAMPLE_SIZE = 4096 };

bool sampling_needs_twin(const struct sampler *sampler)
{
	return !sampler->is_spare && !sampler->tracer && sampler->stream.attributes.type != PERF_TYPE_TRACEPOINT;
}

struct error *sampling_open_tracer(const struct sources *sources, uint16_t event, struct tracer **out)
{
	const struct capture_request *request = sources->request;
	struct tracer_plan plan = {.events = &(capture_event_vector){0},
				   .request = request,
				   .filter = &sources->filter,
				   .sampled_event = event + 1};
	size_t ring_size = RING_SIZE_MIN;

	/* That is room for a second. */
	while (ring_size < RING_SIZE_MAX && ring_size < (size_t)request->options.frequency_hz * USUAL_SAMPLE_SIZE)
		ring_size *= 2;
	while (ring_size < (size_t)request->options.buffer_size)
		ring_size *= 2;
	return tracer_open(&plan, ring_size, out);
}

static void note_repeats(const struct sampler *twin)
{
	const struct perf_event_attr *attributes = &twin->stream.attributes;

	if (twin->stream.may_repeat && attributes->type == PERF_TYPE_SOFTWARE &&
	    attributes->config <= PERF_COUNT_SW_TASK_CLOCK)
		tracer_expect_repeated_samples(twin->tracer);
}

/* Any process of the target may yet start Python, so all get the event. */
static struct error *attach(struct runtimes *runtimes, struct perf_stream *stream)
{
	struct capture_request now = *runtimes->request;
	AUTO_VECTOR int_vector pids = {0};
	int cgroup = sources_target_cgroup(runtimes->sources);

	vector_for_each(entry, &runtimes->table->entries)
		if (entry->process->threads.count && process_is_described(entry->process))
			vector_push(&pids, entry->pid);
	/* A command that is yet to start is not described. */
	now.pids = pids.count || !now.options.from_exec ? pids : now.pids;
	TRY(perf_stream_open_rings(stream, getpagesize(), 0));
	TRY(perf_stream_attach(stream, &now));
	return now.target == TARGET_CGROUP && cgroup >= 0 ? perf_stream_attach_to_cpus(stream, cgroup, false) : NULL;
}

struct error *sampling_add_twin(struct runtimes *runtimes, uint16_t event, struct tracer *tracer)
{
	struct sources *sources = runtimes->sources;
	const struct capture_event *sampled = &sources->events.items[event];
	struct sampler twin = {.stream = {.name = sampled->name,
					  .attributes = perf_attributes(sampled->perf_type, sampled->perf_config),
					  .program_fd = tracer_sample_program_fd(tracer)},
			       .event = event,
			       .tracer = tracer};

	twin.stream.attributes.freq = 1;
	twin.stream.attributes.sample_freq = sources->request->options.frequency_hz;
	twin.stream.attributes.exclude_idle = sampled->perf_type == PERF_TYPE_SOFTWARE;
	struct error *error = attach(runtimes, &twin.stream);

	if (error) {
		sampler_close(&twin);
		tracer_free(tracer);
		return error;
	}
	note_repeats(&twin);
	pthread_mutex_lock(&sources->lock);
	perf_stream_enable(&twin.stream, sources->is_recording);
	vector_for_each(sampler, &sources->samplers)
		sampler->has_twin |= sampler->event == event;
	vector_push(&sources->samplers, twin);
	pthread_mutex_unlock(&sources->lock);
	return NULL;
}

void sampling_attach_late(struct sources *sources, int pid)
{
	pthread_mutex_lock(&sources->lock);
	vector_for_each(twin, &sources->samplers) {
		if (!twin->tracer || !twin->stream.attributes.inherit)
			continue;
		twin->stream.may_repeat = true;
		note_repeats(twin);
		log_error(perf_stream_attach_again(&twin->stream, pid, sources->is_recording));
	}
	pthread_mutex_unlock(&sources->lock);
}
