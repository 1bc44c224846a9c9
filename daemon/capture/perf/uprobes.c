#include "capture/perf/uprobes.h"

#include "base/file.h"
#include "base/intern.h"
#include "base/log.h"
#include "capture/events/tracefs.h"
#include "capture/perf/stream.h"
#include "capture/processes/procfs.h"

#include <sys/file.h>
#include <sys/random.h>

enum { SEMAPHORE_SHIFT = 32 };

struct process_events {
	int pid;
	int_vector events;
};

static struct error *open_everywhere(struct uprobes *uprobes, const struct probe *probe)
{
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", probe->fd);
	AUTO_VECTOR byte_vector type = {0};

	TRY_WRAP(file_read(AT_FDCWD, "/sys/bus/event_source/devices/uprobe/type", &type),
		 "%s: this kernel has no uprobes", probe->name);
	vector_for_each(place, &probe->places) {
		struct perf_event_attr attributes = perf_attributes(strtoul((char *)type.items, NULL, 10),
								    place->semaphore_offset << SEMAPHORE_SHIFT);

		attributes.uprobe_path = (uintptr_t)path;
		attributes.probe_offset = place->offset;
		int fd = perf_event_open(&attributes, -1, 0, 0);

		if (fd < 0)
			return error_errno("cannot set %s", probe->name);
		vector_push(&uprobes->list, {probe, &place->site, fd});
	}
	return NULL;
}

/* Holds a lock, so that no other capture takes a definition for a leftover before that has been opened. Opening the
 * file with O_TRUNC would remove everyone's probes. */
static struct error *open_definitions(int *tracefs, int *out)
{
	TRY(tracefs_open(tracefs));
	*out = openat(*tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
	return *out < 0 || flock(*out, LOCK_EX) ? error_errno("cannot write to tracefs's uprobe_events") : NULL;
}

/* The kernel refuses to remove those that are in use. */
static void remove_unused_definitions(int tracefs, int definitions)
{
	AUTO_VECTOR byte_vector text = {0};

	error_free(file_read(tracefs, "uprobe_events", &text));
	for (struct cursor in = cursor_over(vector_bytes(&text)); in.left;) {
		struct cursor line = cursor_over(cursor_until(&in, '\n'));
		struct bytes name = cursor_until(&line, ' ');

		if (bytes_start_with(name, "p:" TRACEFS_OWN_PREFIX))
			dprintf(definitions, "-%.*s\n", (int)name.size - 1, name.data + 1);
	}
}

static struct error *define(struct uprobes *uprobes, const struct probe *probe, int tracefs, int definitions)
{
	CLEANUP(intern_table_free) struct intern_table sites = {0};
	size_t first = uprobes->list.count;

	vector_for_each(place, &probe->places) {
		size_t index = first + intern(&sites, &place->site, sizeof(place->site));

		if (index == uprobes->list.count)
			vector_push(&uprobes->list, {probe, &place->site, -1});
		if (dprintf(definitions, "p:%s/site%zu /proc/self/fd/%d:0x%llx(0x%llx)\n", uprobes->system, index,
			    probe->fd, (unsigned long long)place->offset,
			    (unsigned long long)place->semaphore_offset) < 0)
			return error_errno("cannot set %s", probe->name);
	}
	for (size_t index = first; index < uprobes->list.count; index++) {
		AUTO_FREE char *name = string_format("%s:site%zu", uprobes->system, index), *format = NULL;

		TRY(tracefs_read_format(tracefs, name, &format, &uprobes->list.items[index].id));
	}
	return NULL;
}

/* The events are never enabled: the kernel sets the breakpoints, and runs the BPF program, all the same. */
static struct error *open_on_thread(const struct uprobes *uprobes, int tid, bool is_inherited, int_vector *out)
{
	vector_for_each(uprobe, &uprobes->list) {
		struct perf_event_attr attributes = perf_attributes(PERF_TYPE_TRACEPOINT, uprobe->id);

		attributes.inherit = is_inherited;
		int fd = perf_event_open(&attributes, tid, -1, 0);

		if (fd < 0)
			return errno == ESRCH ? NULL : error_errno("cannot set %s", uprobe->probe->name);
		vector_push(out, fd);
	}
	return NULL;
}

static void close_events(int_vector *events)
{
	vector_for_each(fd, events)
		close(*fd);
	vector_free(events);
}

/* When it switches between two tasks that have inherited all their events, the kernel swaps the events. The end of one
 * would then take the breakpoints from the other. An event that is not inherited stops those swaps, and keeps the
 * breakpoints in its process. */
void uprobes_note_process(struct uprobes *uprobes, int pid, bool is_alive)
{
	struct process_events process = {.pid = pid};

	vector_for_each(earlier, &uprobes->processes) {
		if (earlier->pid == pid) {
			close_events(&earlier->events);
			*earlier = uprobes->processes.items[--uprobes->processes.count];
		}
	}
	if (!is_alive || !uprobes->system)
		return;
	log_error(open_on_thread(uprobes, pid, false, &process.events));
	vector_push(&uprobes->processes, process);
}

struct error *uprobes_attach(struct uprobes *uprobes, int pid)
{
	AUTO_VECTOR int_vector tids = {0};

	if (uprobes->system)
		procfs_list_threads(pid, &tids);
	vector_for_each(tid, &tids)
		TRY(open_on_thread(uprobes, *tid, true, &uprobes->events));
	uprobes_note_process(uprobes, pid, true);
	return NULL;
}

static struct error *open_in_target(struct uprobes *uprobes, const struct capture_request *request)
{
	vector_for_each(pid, &request->pids)
		TRY(uprobes_attach(uprobes, *pid));
	/* The program goes on events that are not inherited, since the end of a child's copy would detach it. They
	 * serve all threads, also when their own has ended. */
	vector_for_each(process, &uprobes->processes) {
		if (process->events.count < uprobes->list.count)
			continue;
		for (size_t index = 0; index < uprobes->list.count; index++)
			uprobes->list.items[index].fd = fcntl(process->events.items[index], F_DUPFD_CLOEXEC, 0);
		return NULL;
	}
	return error_of_kind(ERROR_NO_SUCH_TARGET, "cannot set the probes, since the target's main thread has ended");
}

struct error *uprobes_open(struct uprobes *uprobes, const struct capture_request *request,
			   const struct probe *const *probes, size_t count)
{
	AUTO_CLOSE int tracefs = -1, definitions = -1;
	bool is_scoped = count && request->target == TARGET_PROCESSES;
	struct error *obstacle = is_scoped ? open_definitions(&tracefs, &definitions) : NULL;
	unsigned long long serial = 0;

	if (obstacle)
		uprobes->warning =
			string_format("the probes slow every process that maps their file: %s", obstacle->message);
	error_free(obstacle);
	if (!is_scoped || uprobes->warning) {
		for (size_t index = 0; index < count; index++)
			TRY(open_everywhere(uprobes, probes[index]));
		return NULL;
	}
	remove_unused_definitions(tracefs, definitions);
	if (getrandom(&serial, sizeof(serial), 0) < 0)
		return error_errno("cannot name the probes");
	uprobes->system = string_format(TRACEFS_OWN_PREFIX "%016llx", serial);
	for (size_t index = 0; index < count; index++)
		TRY(define(uprobes, probes[index], tracefs, definitions));
	return open_in_target(uprobes, request);
}

void uprobes_close(struct uprobes *uprobes)
{
	AUTO_CLOSE int tracefs = -1, definitions = -1;

	vector_for_each(uprobe, &uprobes->list)
		cleanup_close(&uprobe->fd);
	vector_for_each(process, &uprobes->processes)
		close_events(&process->events);
	close_events(&uprobes->events);
	if (uprobes->system)
		log_error(open_definitions(&tracefs, &definitions));
	if (definitions >= 0)
		remove_unused_definitions(tracefs, definitions);
	vector_free(&uprobes->list);
	vector_free(&uprobes->processes);
	free(uprobes->system);
	free(uprobes->warning);
}
