#include "capture/tracer.h"

#include "base/log.h"
#include "capture/perf_event.h"
#include "tracer.skel.h"

#include <bpf/bpf.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

/* The kernel gives its first pid namespace this inode. */
#define ROOT_PID_NAMESPACE_INODE 0xEFFFFFFCU

enum { BATCH_SIZE = 1 << 20 };

struct tracer {
	struct tracer_bpf *bpf;
	int_vector attachments;
	struct ring_buffer *doorbell;
	uint8_t *rings;
	size_t ring_count, ring_stride, ring_size;
	uint64_t *ring_watermarks_ns;
	size_t event_count;
	uint64_t reported_skipped;
};

unsigned tracer_rings_per_cpu(const capture_event_vector *events)
{
	return (capture_events_have(events, SOURCE_SYSCALL_ENTER) || capture_events_have(events, SOURCE_SYSCALL_EXIT)) +
	       capture_events_have(events, SOURCE_TRACEPOINT);
}

static int forward_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_WARN && getenv("TRACECTL_DEBUG") ? vfprintf(stderr, format, arguments) : 0;
}

static __attribute__((constructor)) void silence_libbpf(void)
{
	libbpf_set_print(forward_warning);
}

static void configure_syscall(struct syscall_settings *call, const struct capture_event *event, size_t index)
{
	if (event->source == SOURCE_SYSCALL_EXIT) {
		call->exit_event = index + 1;
		return;
	}
	call->enter_event = index + 1;
	call->argument_count = event->format.fields.count;
	vector_for_each(field, &event->string_fields)
		call->string_arguments[call->string_count++] = *field;
	if (string_ends_with(event->name, "_execve"))
		call->exec_kind = EXEC_BY_PATH;
	if (string_ends_with(event->name, "_execveat"))
		call->exec_kind = EXEC_BY_DESCRIPTOR;
}

static struct error *configure_tracepoint(struct tracepoint_settings *tracepoint, const struct capture_event *event)
{
	size_t locator_count = 0, subject_count = 0;

	tracepoint->fixed_size = tracepoint_format_fixed_size(&event->format);
	/* A system call's way into the kernel is always the same. */
	tracepoint->has_kernel_stack = !event->format.is_syscall && !string_starts_with(event->name, "raw_syscalls:");
	vector_for_each(field, &event->format.fields) {
		if (field->storage == FIELD_DATA_LOC || field->storage == FIELD_REL_LOC) {
			if (locator_count == TRACEPOINT_LOCATORS_MAX)
				return error_of_kind(ERROR_LIMIT, "%s has more than %d fields of varying length",
						     event->name, TRACEPOINT_LOCATORS_MAX);
			tracepoint->locators[locator_count++] =
				field->offset | (field->storage == FIELD_REL_LOC ? LOCATOR_RELATIVE : 0);
		}
		if (string_starts_with(event->name, "sched:") && subject_count < TRACEPOINT_SUBJECTS_MAX &&
		    STRING_IS_ONE_OF(field->name, "pid", "next_pid", "src_pid", "dst_pid"))
			tracepoint->subjects[subject_count++] = field->offset;
	}
	return NULL;
}

static void configure_target(struct tracer_settings *settings, const struct capture_request *request)
{
	struct stat status;

	settings->target = request->target;
	settings->from_exec = request->from_exec;
	settings->in_root_namespace = !stat("/proc/self/ns/pid", &status) && status.st_ino == ROOT_PID_NAMESPACE_INODE;
	vector_for_each(pid, &request->pids)
		settings->pids[settings->pid_count++] = *pid;
	if (request->target == TARGET_CGROUP && !fstat(request->cgroup_fd, &status))
		settings->cgroup_id = status.st_ino;
}

static struct error *configure(struct tracer *tracer, const capture_event_vector *events,
			       const struct capture_request *request)
{
	struct tracer_bpf *bpf = tracer->bpf;
	struct tracer_settings *settings = &bpf->rodata->settings;
	bool has_strings = false;

	for (size_t index = 0; index < events->count; index++) {
		const struct capture_event *event = &events->items[index];

		if (event->source == SOURCE_TRACEPOINT)
			TRY(configure_tracepoint(&bpf->rodata->tracepoints[index], event));
		else if (event->source != SOURCE_SAMPLED)
			configure_syscall(&bpf->rodata->syscalls[event->syscall_number], event, index);
		has_strings |= event->string_fields.count > 0;
	}
	configure_target(settings, request);
	settings->stacks = request->stacks;
	settings->stack_copy_size = request->stack_copy_size;
	settings->ring_size = tracer->ring_size;
	settings->wakeup_size = MIN(tracer->ring_size / 4, BATCH_SIZE);
	settings->record_size_max =
		RECORD_SIZE_WITHOUT_COPY_MAX + (request->stacks == STACKS_DWARF ? request->stack_copy_size : 0);
	settings->rings_per_cpu = tracer_rings_per_cpu(events);

	tracer->ring_count = (size_t)libbpf_num_possible_cpus() * settings->rings_per_cpu;
	tracer->ring_stride = roundup(sizeof(struct ring) + tracer->ring_size + RING_SPARE_SIZE, getpagesize());
	bpf_map__set_value_size(bpf->maps.rings, tracer->ring_stride);
	bpf_map__set_max_entries(bpf->maps.rings, tracer->ring_count);
	bpf_program__set_autoload(bpf->progs.syscall_enter, capture_events_have(events, SOURCE_SYSCALL_ENTER));
	bpf_program__set_autoload(bpf->progs.syscall_exit,
				  has_strings || capture_events_have(events, SOURCE_SYSCALL_EXIT));
	bpf_program__set_autoload(bpf->progs.any_tracepoint, capture_events_have(events, SOURCE_TRACEPOINT));
	bpf_program__set_autoload(bpf->progs.follow_exec, request->from_exec);
	return NULL;
}

static struct error *keep_attachment(struct tracer *tracer, int fd, const char *name)
{
	if (fd < 0 && errno == E2BIG)
		return error_of_kind(ERROR_LIMIT,
				     "%s already has as many BPF programs as the kernel allows; stop another capture",
				     name);
	if (fd < 0)
		return error_errno("cannot attach to %s", name);
	vector_push(&tracer->attachments, fd);
	return NULL;
}

static struct error *attach_hook(struct tracer *tracer, const struct bpf_program *program)
{
	if (!bpf_program__autoload(program))
		return NULL;
	return keep_attachment(tracer, bpf_raw_tracepoint_open(NULL, bpf_program__fd(program)),
			       bpf_program__section_name(program));
}

/* The program runs for the tracepoint on every CPU and in every task, although its perf event is never enabled. */
static struct error *attach_tracepoint(struct tracer *tracer, const struct capture_event *event, size_t index)
{
	struct perf_event_attr attributes = perf_attributes(event->perf_type, event->perf_config);
	AUTO_CLOSE int fd = perf_event_open(&attributes, getpid(), -1, 0);
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = index);

	if (fd < 0)
		return error_errno("cannot open %s", event->name);
	return keep_attachment(
		tracer,
		bpf_link_create(bpf_program__fd(tracer->bpf->progs.any_tracepoint), fd, BPF_PERF_EVENT, &options),
		event->name);
}

static struct error *seed_targets(struct tracer *tracer)
{
	AUTO_CLOSE int link =
		bpf_link_create(bpf_program__fd(tracer->bpf->progs.seed_targets), 0, BPF_TRACE_ITER, NULL);
	AUTO_CLOSE int iterator = link < 0 ? -1 : bpf_iter_create(link);
	char nothing;
	ssize_t size = -1;

	/* The kernel pauses an iterator that has printed nothing for a million tasks. */
	while (iterator >= 0 && (size = read(iterator, &nothing, 1)) < 0 && (errno == EAGAIN || errno == EINTR))
		continue;
	return size ? error_errno("cannot find the target's threads") : NULL;
}

static int ignore_ring(void *context, void *data, size_t size)
{
	return 0;
}

static struct error *attach(struct tracer *tracer, const capture_event_vector *events,
			    const struct capture_request *request)
{
	struct tracer_bpf *bpf = tracer->bpf;

	if (request->target == TARGET_CGROUP &&
	    bpf_map_update_elem(bpf_map__fd(bpf->maps.target_cgroup), &(uint32_t){0}, &request->cgroup_fd, BPF_ANY))
		return error_errno("cannot use the cgroup");
	TRY(attach_hook(tracer, bpf->progs.follow_new_task));
	TRY(attach_hook(tracer, bpf->progs.follow_fork));
	TRY(seed_targets(tracer));
	TRY(attach_hook(tracer, bpf->progs.follow_exec));
	TRY(attach_hook(tracer, bpf->progs.syscall_enter));
	TRY(attach_hook(tracer, bpf->progs.syscall_exit));
	for (size_t index = 0; index < events->count; index++)
		if (events->items[index].source == SOURCE_TRACEPOINT)
			TRY(attach_tracepoint(tracer, &events->items[index], index));
	return NULL;
}

struct error *tracer_open(const capture_event_vector *events, const struct capture_request *request, size_t ring_size,
			  struct tracer **out)
{
	struct tracer *tracer = *out = NEW(struct tracer);

	tracer->ring_size = ring_size;
	tracer->event_count = events->count;
	tracer->bpf = tracer_bpf__open();
	if (!tracer->bpf)
		return error_errno("cannot open the BPF programs");
	TRY(configure(tracer, events, request));
	if (tracer_bpf__load(tracer->bpf)) {
		struct error *error = error_errno("cannot load the BPF programs");

		if (error->system_code == EPERM)
			return error;
		error->kind = ERROR_FAILED;
		return error_advise(error, "%s",
				    error->system_code == ENOMEM
					    ? "try a smaller --buffer-size"
					    : "tracepoints need Linux 6.1 or later with BTF, and TRACECTL_DEBUG=1 "
					      "makes the daemon print the details");
	}
	void *rings = mmap(NULL, tracer->ring_count * tracer->ring_stride, PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_map__fd(tracer->bpf->maps.rings), 0);

	if (rings == MAP_FAILED)
		return error_errno("cannot map the buffers");
	tracer->rings = rings;
	tracer->ring_watermarks_ns = memory_allocate(tracer->ring_count, sizeof(uint64_t));
	tracer->doorbell = ring_buffer__new(bpf_map__fd(tracer->bpf->maps.doorbell), ignore_ring, NULL, NULL);
	if (!tracer->doorbell)
		return error_errno("cannot map the doorbell");
	return attach(tracer, events, request);
}

void tracer_set_recording(struct tracer *tracer, bool recording)
{
	__atomic_store_n(&tracer->bpf->bss->recording, recording, __ATOMIC_SEQ_CST);
}

int tracer_wakeup_fd(const struct tracer *tracer)
{
	return bpf_map__fd(tracer->bpf->maps.doorbell);
}

static void drain_ring(struct tracer *tracer, size_t index, uint64_t before_ns, struct processes *processes,
		       struct spool_writer *writer)
{
	struct ring *ring = (struct ring *)(tracer->rings + index * tracer->ring_stride);
	uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE), tail = ring->tail, released = tail;
	uint64_t *watermark_ns = &tracer->ring_watermarks_ns[index];
	bool is_complete = !(head & RING_BUSY);

	while (tail < (head & ~(uint64_t)RING_BUSY)) {
		const struct event_record *record =
			(const struct event_record *)(ring->data + (tail & (tracer->ring_size - 1)));

		if (record->time_ns >= before_ns) {
			is_complete = true;
			break;
		}
		if (!(record->flags & RECORD_FOREIGN))
			processes_require(processes, record->pid);
		spool_writer_add_event(writer, record);
		*watermark_ns = MAX(*watermark_ns, record->time_ns);
		tail += record->size;
		/* Seldom, since each store takes the cache line from the writer. */
		if (tail - released >= tracer->ring_size / 16)
			__atomic_store_n(&ring->tail, released = tail, __ATOMIC_RELEASE);
	}
	if (tail != released)
		__atomic_store_n(&ring->tail, tail, __ATOMIC_RELEASE);
	/* A record that is being written may have any time since the one before it. */
	if (is_complete)
		*watermark_ns = before_ns;
}

uint64_t tracer_drain(struct tracer *tracer, uint64_t before_ns, struct processes *processes,
		      struct spool_writer *writer)
{
	uint64_t watermark_ns = before_ns;

	ring_buffer__consume(tracer->doorbell);
	for (size_t index = 0; index < tracer->ring_count; index++) {
		drain_ring(tracer, index, before_ns, processes, writer);
		watermark_ns = MIN(watermark_ns, tracer->ring_watermarks_ns[index]);
	}
	return watermark_ns;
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
			   skipped_runs(bpf->progs.any_tracepoint);

	for (uint32_t event = 0; event < tracer->event_count; event++)
		take_count(writer, COUNTER_LOST, event, &bpf->bss->lost[event]);
	take_count(writer, COUNTER_STRINGS_UNREAD, 0, &bpf->bss->strings_unread);
	take_count(writer, COUNTER_STRINGS_RECOVERED, 0, &bpf->bss->strings_recovered);
	spool_writer_count(writer, COUNTER_SKIPPED, 0, skipped - tracer->reported_skipped);
	tracer->reported_skipped = skipped;
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	if (tracer->rings)
		munmap(tracer->rings, tracer->ring_count * tracer->ring_stride);
	ring_buffer__free(tracer->doorbell);
	vector_for_each(fd, &tracer->attachments)
		close(*fd);
	vector_free(&tracer->attachments);
	tracer_bpf__destroy(tracer->bpf);
	free(tracer->ring_watermarks_ns);
	free(tracer);
}
