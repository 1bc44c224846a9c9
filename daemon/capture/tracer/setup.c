#include "capture/tracer/setup.h"

#include "base/file.h"
#include "capture/perf/stream.h"

#include <bpf/bpf.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* The kernel gives its first pid namespace this inode. */
#define ROOT_PID_NAMESPACE_INODE 0xEFFFFFFCU

static void configure_syscall(struct syscall_settings *call, const struct capture_event *event, size_t index)
{
	if (event->source == SOURCE_SYSCALL_EXIT) {
		call->exit_event = index + 1;
		return;
	}
	call->enter_event = index + 1;
	call->argument_count = event->format.fields.count;
	vector_for_each(field, &event->string_fields)
		call->strings.arguments[call->strings.count++] = *field;
	vector_for_each(field, &event->file_fields)
		call->file_arguments[call->file_count++] = *field;
	if (string_ends_with(event->name, "_futex_waitv"))
		call->strings = (struct string_settings){.count = 1, .are_waiters = true};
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
	tracepoint->is_wakeup =
		STRING_IS_ONE_OF(event->name, "sched:sched_waking", "sched:sched_wakeup", "sched:sched_wakeup_new");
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
	settings->from_exec = request->options.from_exec;
	settings->in_root_namespace = !stat("/proc/self/ns/pid", &status) && status.st_ino == ROOT_PID_NAMESPACE_INODE;
	settings->is_restricted = request->owner.is_restricted;
	settings->owner_uid = request->owner.uid;
}

/* Those that end an interrupt come first. They are attached in this order, so that none is seen to begin and not end.
 */
#define INTERRUPT_PROGRAMS(bpf)                                                                           \
	{                                                                                                 \
		(bpf)->progs.leave_handler, (bpf)->progs.leave_timer, (bpf)->progs.leave_softirq,         \
			(bpf)->progs.enter_handler, (bpf)->progs.enter_timer, (bpf)->progs.enter_softirq, \
			(bpf)->progs.note_sender                                                          \
	}

static void configure_waits(struct tracer_bpf *bpf, const struct tracer_plan *plan)
{
	static const uint32_t syncing_calls[SYNCING_CALLS] = {SYS_fsync,  SYS_fdatasync, SYS_sync,
							      SYS_syncfs, SYS_msync,	 SYS_sync_file_range};
	struct tracer_settings *settings = bpf->settings;
	struct bpf_program *interrupt_programs[] = INTERRUPT_PROGRAMS(bpf);
	bool has_wakeups = false;

	settings->wait_min_ns = plan->request->options.wait_min_ns;
	settings->wait_period_min_ns = plan->request->options.wait_period_ns;
	settings->samples_waits = plan->request->options.wait_period_ns > 0;
	settings->follows_wakes = settings->wait_event && !plan->only_counts;
	settings->sees_returns = settings->wait_event && settings->stacks >= STACKS_AUTO &&
				 libbpf_find_vmlinux_btf_id("sched_exit_tp", BPF_TRACE_RAW_TP) > 0;
	settings->futex_number = SYS_futex;
	bpf->shared->wait_period_ns = plan->request->options.wait_period_ns;
	if (!settings->wait_event || settings->samples_waits)
		bpf_map__set_max_entries(bpf->maps.known_kernel_stacks, 1);
	memcpy(bpf->tables->syncing_calls, syncing_calls, sizeof(syncing_calls));
	for (size_t index = 0; index < plan->events->count; index++)
		has_wakeups |= bpf->tables->tracepoints[index].is_wakeup && !plan->only_counts;
	for (size_t index = 0; index < ARRAY_LENGTH(interrupt_programs); index++)
		bpf_program__set_autoload(interrupt_programs[index], settings->follows_wakes || has_wakeups);
	bpf_program__set_autoload(bpf->progs.task_switch, settings->pairs_calls || settings->wait_event);
	bpf_program__set_autoload(bpf->progs.task_return, settings->sees_returns);
	bpf_program__set_autoload(bpf->progs.task_waking, settings->follows_wakes);
	bpf_program__set_autoload(bpf->progs.task_birth, settings->follows_wakes);
	bpf_program__set_autoload(bpf->progs.task_exec, settings->follows_wakes && settings->from_exec);
	bpf_program__set_autoload(bpf->progs.save_sleepers, settings->wait_event && settings->stacks >= STACKS_AUTO);
	bpf_program__set_autoload(bpf->progs.open_waits, settings->wait_event);
	bpf_program__set_autoload(bpf->progs.close_waits, settings->wait_event);
	bpf_program__set_autoload(bpf->progs.note_waits, settings->follows_wakes);
}

static void configure_operations(struct tracer_bpf *bpf, const capture_event_vector *events)
{
	bool has_requests = capture_events_have(events, SOURCE_DISK), has_calls = false;

	vector_for_each(event, events) {
		has_calls |= event->probe && event->probe->is_timed;
		if (event->source == SOURCE_DISK)
			bpf->settings->disk_event = event - events->items;
	}
	bpf_program__set_autoload(bpf->progs.disk_request, has_requests);
	bpf_program__set_autoload(bpf->progs.disk_completion, has_requests);
	if (!has_requests)
		bpf_map__set_max_entries(bpf->maps.open_requests, 1);
	if (!has_calls)
		bpf_map__set_max_entries(bpf->maps.open_calls, 1);
	if (!has_requests && !has_calls)
		bpf_map__set_max_entries(bpf->maps.endings, getpagesize());
}

static struct error *configure_events(struct tracer_bpf *bpf, const struct tracer_plan *plan)
{
	struct tracer_settings *settings = bpf->settings;
	uint32_t site_count = 0;
	bool needs_exits = false;

	for (size_t index = 0; index < plan->events->count; index++) {
		const struct capture_event *event = &plan->events->items[index];

		if (capture_event_is_syscall(event)) {
			struct syscall_settings *call = &bpf->tables->syscalls[event->syscall_number];

			configure_syscall(call, event, index);
			/* These have no exit, at which the filter could decide. */
			call->awaits_result |=
				filter_awaits_result(plan->filter, index) &&
				!STRING_IS_ONE_OF(event->name, "syscalls:sys_enter_exit",
						  "syscalls:sys_enter_exit_group", "syscalls:sys_enter_rt_sigreturn");
			needs_exits |= call->exit_event || call->strings.count;
		}
		if (event->source == SOURCE_TRACEPOINT)
			TRY(configure_tracepoint(&bpf->tables->tracepoints[index], event));
		if (event->source == SOURCE_OFF_CPU)
			settings->wait_event = index + 1;
		settings->pairs_calls |= event->is_paired;
		site_count += event->probe ? event->probe->places.count : 0;
	}
	bpf_map__set_max_entries(bpf->maps.probe_sites, site_count ?: 1);
	bpf_program__set_autoload(bpf->progs.syscall_enter, capture_events_have(plan->events, SOURCE_SYSCALL_ENTER));
	bpf_program__set_autoload(bpf->progs.syscall_exit, needs_exits);
	bpf_program__set_autoload(bpf->progs.any_tracepoint, capture_events_have(plan->events, SOURCE_TRACEPOINT));
	bpf_program__set_autoload(bpf->progs.any_probe, site_count);
	configure_operations(bpf, plan->events);
	configure_waits(bpf, plan);
	return NULL;
}

/* The processes that it is told of are its whole target, so it marks no tasks. */
static void configure_sampling(struct tracer_bpf *bpf, const struct tracer_plan *plan)
{
	bpf_program__set_autoload(bpf->progs.python_sample, plan->sampled_event);
	if (!plan->sampled_event)
		return;
	bpf->settings->sample_event = plan->sampled_event - 1;
	bpf_program__set_autoload(bpf->progs.follow_new_task, false);
	bpf_program__set_autoload(bpf->progs.follow_fork, false);
	bpf_program__set_autoload(bpf->progs.follow_exec, false);
	bpf_program__set_autoload(bpf->progs.guard_exec, false);
	bpf_map__set_max_entries(bpf->maps.marks, 1);
}

struct error *tracer_configure(struct tracer_bpf *bpf, const struct tracer_plan *plan)
{
	struct tracer_settings *settings = bpf->settings;

	configure_target(settings, plan->request);
	bpf_program__set_autoload(bpf->progs.follow_exec, plan->request->options.from_exec);
	bpf_program__set_autoload(bpf->progs.guard_exec, settings->is_restricted);
	settings->execve_number = SYS_execve;
	settings->execveat_number = SYS_execveat;
	settings->stacks = plan->request->stacks;
	settings->comparison_count = plan->filter->comparisons.count;
	settings->filter_reads_strings = plan->filter->reads_strings;
	filter_fill_verdicts(plan->filter, bpf->tables->filter_verdicts);
	bpf_map__set_max_entries(bpf->maps.comparisons, plan->filter->comparisons.count ?: 1);
	bpf_map__set_max_entries(bpf->maps.operands, plan->filter->operands.count ?: 1);
	configure_sampling(bpf, plan);
	return configure_events(bpf, plan);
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

static struct error *attach_to_event(struct tracer *tracer, const struct bpf_program *program, int event_fd,
				     uint64_t cookie, const char *name)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);

	return keep_attachment(tracer, bpf_link_create(bpf_program__fd(program), event_fd, BPF_PERF_EVENT, &options),
			       name);
}

/* The program runs for the tracepoint on every CPU and in every task, although its perf event is never enabled. */
static struct error *attach_tracepoint(struct tracer *tracer, const struct capture_event *event, size_t index)
{
	struct perf_event_attr attributes = perf_attributes(event->perf_type, event->perf_config);
	AUTO_CLOSE int fd = perf_event_open(&attributes, getpid(), -1, 0);

	return fd < 0 ? error_errno("cannot open %s", event->name)
		      : attach_to_event(tracer, tracer->bpf->progs.any_tracepoint, fd, index, event->name);
}

static struct error *set_entry(const struct bpf_map *map, uint32_t key, const void *value)
{
	return bpf_map_update_elem(bpf_map__fd(map), &key, value, BPF_ANY)
		       ? error_errno("cannot fill the table %s", bpf_map__name(map))
		       : NULL;
}

static struct error *attach_probes(struct tracer *tracer, const struct tracer_plan *plan)
{
	AUTO_VECTOR VECTOR(const struct probe *) probes = {0};

	vector_for_each(event, plan->events)
		if (event->probe)
			vector_push(&probes, event->probe);
	TRY(uprobes_open(&tracer->uprobes, plan->request, probes.items, probes.count));
	vector_for_each(uprobe, &tracer->uprobes.list) {
		struct probe_site site = *uprobe->site;
		uint32_t index = uprobe - tracer->uprobes.list.items;

		while (plan->events->items[site.event].probe != uprobe->probe)
			site.event++;
		TRY(set_entry(tracer->bpf->maps.probe_sites, index, &site));
		TRY(attach_to_event(tracer, tracer->bpf->progs.any_probe, uprobe->fd, index, uprobe->probe->name));
	}
	return NULL;
}

struct error *tracer_visit_tasks(int program_fd)
{
	AUTO_CLOSE int link = bpf_link_create(program_fd, 0, BPF_TRACE_ITER, NULL);
	AUTO_CLOSE int iterator = link < 0 ? -1 : bpf_iter_create(link);
	char nothing;
	ssize_t size = -1;

	/* The kernel pauses an iterator that has printed nothing for a million tasks. */
	while (iterator >= 0 && (size = read(iterator, &nothing, 1)) < 0 && (errno == EAGAIN || errno == EINTR))
		continue;
	return size ? error_errno("cannot go over the target's threads") : NULL;
}

struct error *tracer_set_cgroup(struct tracer *tracer, int cgroup_fd)
{
	struct stat status;

	if (fstat(cgroup_fd, &status))
		return error_errno("cannot inspect the cgroup");
	TRY(set_entry(tracer->bpf->maps.target_cgroup, 0, &cgroup_fd));
	tracer->bpf->shared->cgroup_id = status.st_ino;
	return tracer_visit_tasks(bpf_program__fd(tracer->bpf->progs.seed_targets));
}

struct error *tracer_add_processes(struct tracer *tracer, const int_vector *pids)
{
	size_t next = 0;

	do {
		for (tracer->bpf->shared->listed_count = 0;
		     next < pids->count && tracer->bpf->shared->listed_count < TRACER_PIDS_MAX; next++)
			tracer->bpf->shared->listed_pids[tracer->bpf->shared->listed_count++] = pids->items[next];
		TRY(tracer_visit_tasks(bpf_program__fd(tracer->bpf->progs.seed_targets)));
	} while (next < pids->count);
	return NULL;
}

struct error *tracer_attach(struct tracer *tracer, const struct tracer_plan *plan)
{
	struct bpf_program *interrupt_programs[] = INTERRUPT_PROGRAMS(tracer->bpf);

	for (uint32_t index = 0; index < plan->filter->comparisons.count; index++)
		TRY(set_entry(tracer->bpf->maps.comparisons, index, &plan->filter->comparisons.items[index]));
	for (uint32_t index = 0; index < plan->filter->operands.count; index++)
		TRY(set_entry(tracer->bpf->maps.operands, index, &plan->filter->operands.items[index]));
	TRY(attach_hook(tracer, tracer->bpf->progs.follow_new_task));
	TRY(attach_hook(tracer, tracer->bpf->progs.follow_fork));
	TRY(attach_hook(tracer, tracer->bpf->progs.guard_exec));
	TRY(tracer_add_processes(tracer, &plan->request->pids));
	TRY(attach_hook(tracer, tracer->bpf->progs.follow_exec));
	for (size_t index = 0; index < ARRAY_LENGTH(interrupt_programs); index++)
		TRY(attach_hook(tracer, interrupt_programs[index]));
	TRY(attach_hook(tracer, tracer->bpf->progs.task_exec));
	TRY(attach_hook(tracer, tracer->bpf->progs.task_birth));
	TRY(attach_hook(tracer, tracer->bpf->progs.task_waking));
	TRY(attach_hook(tracer, tracer->bpf->progs.task_return));
	TRY(attach_hook(tracer, tracer->bpf->progs.task_switch));
	TRY(attach_hook(tracer, tracer->bpf->progs.syscall_enter));
	TRY(attach_hook(tracer, tracer->bpf->progs.syscall_exit));
	TRY(attach_hook(tracer, tracer->bpf->progs.disk_completion));
	TRY(attach_hook(tracer, tracer->bpf->progs.disk_request));
	for (size_t index = 0; index < plan->events->count; index++) {
		const struct capture_event *event = &plan->events->items[index];

		if (event->source == SOURCE_TRACEPOINT)
			TRY(attach_tracepoint(tracer, event, index));
	}
	return attach_probes(tracer, plan);
}
