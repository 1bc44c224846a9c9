#include "capture/tracer/tracer.h"

#include "base/clock.h"
#include "base/log.h"
#include "capture/tracer/rings.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { BATCH_SIZE = 1 << 20 };

static bool has_calls_or_probes(const capture_event_vector *events)
{
	return capture_events_have(events, SOURCE_SYSCALL_ENTER) || capture_events_have(events, SOURCE_SYSCALL_EXIT) ||
	       capture_events_have(events, SOURCE_PROBE);
}

unsigned tracer_rings_per_cpu(const capture_event_vector *events)
{
	return has_calls_or_probes(events) + capture_events_have(events, SOURCE_TRACEPOINT) +
	       capture_events_have(events, SOURCE_DISK) + capture_events_have(events, SOURCE_OFF_CPU);
}

static int forward_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_WARN && getenv("TRACECTL_DEBUG") ? vfprintf(stderr, format, arguments) : 0;
}

static __attribute__((constructor)) void silence_libbpf(void)
{
	libbpf_set_print(forward_warning);
}

static int ignore_ring(void *context, void *data, size_t size)
{
	return 0;
}

static void configure_rings(struct tracer *tracer, const struct tracer_plan *plan, size_t ring_size)
{
	struct tracer_settings *settings = tracer->bpf->settings;

	settings->ring_size = ring_size;
	settings->wakeup_size = MIN(ring_size / 4, BATCH_SIZE);
	settings->rings_per_cpu = plan->sampled_event ? 1 : tracer_rings_per_cpu(plan->events);
	settings->tracepoint_ring = has_calls_or_probes(plan->events);
	settings->disk_ring = settings->tracepoint_ring + capture_events_have(plan->events, SOURCE_TRACEPOINT);
	settings->wait_ring = settings->rings_per_cpu - 1;
	/* Only what is reduced can be this large without filling the disk. */
	settings->stack_copy_size =
		settings->stacks == STACKS_AUTO ? MIN(ring_size / 4, STACK_COPY_MAX) : STACK_COPY_USUAL;
	settings->stack_copy_size = plan->request->options.stack_size ?: settings->stack_copy_size;
	tracer->ring_count = (size_t)libbpf_num_possible_cpus() * settings->rings_per_cpu;
	tracer->ring_stride = roundup(sizeof(struct ring) + RING_SCRATCH_SIZE + ring_size + RING_SPARE_SIZE +
					      settings->stack_copy_size,
				      getpagesize());
	bpf_map__set_value_size(tracer->bpf->maps.rings, tracer->ring_stride);
	bpf_map__set_max_entries(tracer->bpf->maps.rings, tracer->ring_count);
}

struct error *tracer_open(const struct tracer_plan *plan, size_t ring_size, struct tracer **out)
{
	struct tracer *tracer = *out = NEW(struct tracer);

	tracer->event_count = plan->sampled_event ?: plan->events->count;
	tracer->wait_period = wait_period_start(&plan->request->options, clock_now_ns());
	tracer->bpf = tracer_bpf_open();
	if (!tracer->bpf)
		return error_errno("cannot open the BPF programs");
	TRY(tracer_configure(tracer->bpf, plan));
	configure_rings(tracer, plan, ring_size);
	if (tracer_bpf_load(tracer->bpf)) {
		struct error *error = error_errno("cannot load the BPF programs");

		if (error->system_code == EPERM)
			return error;
		error->kind = ERROR_FAILED;
		return error_advise(
			error, "%s",
			error->system_code == ENOMEM
				? "try a smaller --buffer-size"
				: "tracepoints need Linux 6.1 or later with BTF and the BPF JIT, and TRACECTL_DEBUG=1 "
				  "makes the daemon print the details");
	}
	void *rings = mmap(NULL, tracer->ring_count * tracer->ring_stride, PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_map__fd(tracer->bpf->maps.rings), 0);

	if (rings == MAP_FAILED)
		return error_errno("cannot map the buffers");
	tracer->ring_memory = rings;
	tracer->open_records = open_records_new(bpf_map__fd(tracer->bpf->maps.endings), plan->filter);
	if (!tracer->open_records)
		return error_errno("cannot map the buffer of endings");
	tracer->rings =
		rings_new(rings, tracer->ring_count, tracer->ring_stride, tracer->bpf->settings, tracer->open_records);
	tracer->doorbell = ring_buffer__new(bpf_map__fd(tracer->bpf->maps.doorbell), ignore_ring, NULL, NULL);
	if (!tracer->doorbell)
		return error_errno("cannot map the doorbell");
	return tracer_attach(tracer, plan);
}

static void sweep(const struct bpf_program *program)
{
	if (bpf_program__autoload(program))
		log_error(tracer_visit_tasks(bpf_program__fd(program)));
}

void tracer_set_recording(struct tracer *tracer, bool recording)
{
	struct tracer_bpf *bpf = tracer->bpf;

	bpf->shared->swept_epoch = tracer->last_epoch += recording;
	if (!recording)
		__atomic_store_n(&bpf->shared->epoch, 0, __ATOMIC_SEQ_CST);
	bpf->shared->is_opening = recording;
	sweep(bpf->progs.save_sleepers);
	if (recording)
		__atomic_store_n(&bpf->shared->epoch, tracer->last_epoch, __ATOMIC_SEQ_CST);
	sweep(recording ? bpf->progs.open_waits : bpf->progs.close_waits);
	bpf->shared->is_opening = false;
}

bool tracer_note_open_waits(struct tracer *tracer, bool is_first_part)
{
	struct tracer_bpf *bpf = tracer->bpf;

	bpf->shared->note_sweep += is_first_part;
	bpf->shared->is_sweep_unfinished = false;
	if (is_first_part)
		sweep(bpf->progs.save_sleepers);
	sweep(bpf->progs.note_waits);
	return bpf->shared->is_sweep_unfinished;
}

void tracer_adjust_wait_period(struct tracer *tracer, uint64_t now_ns)
{
	if (!tracer->wait_period.asked_ns)
		return;
	wait_period_adjust(&tracer->wait_period,
			   __atomic_exchange_n(&tracer->bpf->shared->kept_waits, 0, __ATOMIC_RELAXED), now_ns);
	__atomic_store_n(&tracer->bpf->shared->wait_period_ns, tracer->wait_period.period_ns, __ATOMIC_RELAXED);
}

void tracer_set_python(struct tracer *tracer, int pid, const struct python_process *process)
{
	int map = bpf_map__fd(tracer->bpf->maps.python_processes);

	if (!process)
		tracer->bpf->shared->python_process_count -= !bpf_map_delete_elem(map, &pid);
	else if (!bpf_map_update_elem(map, &pid, process, BPF_NOEXIST))
		tracer->bpf->shared->python_process_count++;
	else
		bpf_map_update_elem(map, &pid, process, BPF_EXIST);
}

int tracer_python_codes_fd(const struct tracer *tracer)
{
	return bpf_map__fd(tracer->bpf->maps.python_codes);
}

int tracer_sample_program_fd(const struct tracer *tracer)
{
	return bpf_program__fd(tracer->bpf->progs.python_sample);
}

void tracer_expect_repeated_samples(struct tracer *tracer)
{
	tracer->bpf->shared->samples_may_repeat = true;
}

int tracer_wakeup_fd(const struct tracer *tracer)
{
	return bpf_map__fd(tracer->bpf->maps.doorbell);
}

void tracer_clear_wakeup(struct tracer *tracer)
{
	ring_buffer__consume(tracer->doorbell);
}

uint64_t tracer_drain(struct tracer *tracer, uint64_t before_ns, struct processes *processes,
		      struct spool_writer *writer)
{
	return rings_drain(tracer->rings, before_ns, processes, writer);
}

uint64_t tracer_discard(struct tracer *tracer, size_t event_count, uint64_t *first_ns)
{
	uint64_t count = rings_discard(tracer->rings, event_count, first_ns), lost = 0;

	for (size_t event = 0; event < event_count; event++)
		lost += __atomic_exchange_n(&tracer->bpf->shared->lost[event], 0, __ATOMIC_RELAXED);
	/* A record that found its ring full has passed the filter. One that found it busy has not been judged, and must
	 * not count by itself. */
	return count ? count + lost : 0;
}

static uint64_t skipped_runs(const struct bpf_program *program)
{
	struct bpf_prog_info information = {0};
	uint32_t size = sizeof(information);

	if (bpf_program__autoload(program))
		bpf_obj_get_info_by_fd(bpf_program__fd(program), &information, &size);
	return information.recursion_misses;
}

static void take_count(struct spool_writer *writer, enum counter_kind kind, uint32_t event, __u64 *count)
{
	if (__atomic_load_n(count, __ATOMIC_RELAXED))
		spool_writer_count(writer, kind, event, __atomic_exchange_n(count, 0, __ATOMIC_RELAXED));
}

void tracer_count_losses(struct tracer *tracer, struct spool_writer *writer)
{
	struct tracer_bpf *bpf = tracer->bpf;
	uint64_t skipped = skipped_runs(bpf->progs.syscall_enter) + skipped_runs(bpf->progs.syscall_exit) +
			   skipped_runs(bpf->progs.any_tracepoint) + skipped_runs(bpf->progs.task_switch) +
			   skipped_runs(bpf->progs.any_probe) + skipped_runs(bpf->progs.disk_request);
	uint64_t filtered = rings_count_filtered(tracer->rings);

	spool_writer_count(writer, COUNTER_FILTERED, 0, filtered - tracer->reported_filtered);
	tracer->reported_filtered = filtered;
	take_count(writer, COUNTER_FILTERED, 0, &bpf->shared->filtered_exits);

	for (uint32_t event = 0; event < tracer->event_count; event++)
		take_count(writer, COUNTER_LOST, event, &bpf->shared->lost[event]);
	take_count(writer, COUNTER_SHED_STACKS, 0, &bpf->shared->shed_wakes);
	take_count(writer, COUNTER_WITHHELD, 0, &bpf->shared->withheld);
	take_count(writer, COUNTER_STRINGS_UNREAD, 0, &bpf->shared->strings_unread);
	take_count(writer, COUNTER_STRINGS_RECOVERED, 0, &bpf->shared->strings_recovered);
	spool_writer_count(writer, COUNTER_SKIPPED, 0, skipped - tracer->reported_skipped);
	tracer->reported_skipped = skipped;
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	rings_free(tracer->rings);
	open_records_free(tracer->open_records);
	if (tracer->ring_memory)
		munmap(tracer->ring_memory, tracer->ring_count * tracer->ring_stride);
	ring_buffer__free(tracer->doorbell);
	vector_for_each(fd, &tracer->attachments)
		close(*fd);
	vector_free(&tracer->attachments);
	uprobes_close(&tracer->uprobes);
	tracer_bpf_free(tracer->bpf);
	free(tracer);
}
