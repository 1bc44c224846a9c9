#include "convert/resolve/processes.h"

#include "base/clock.h"

/* A task still has a few events after its exit is reported. */
#define LINGER_NS (10 * NS_PER_SECOND)

struct thread {
	uint32_t serial, process_serial;
	uint32_t name;
	bool has_ended;
	uint32_t last_task; /* that an event of it had, plus one */
};

struct ended_process {
	int32_t pid;
	uint32_t serial;
	int64_t time_ns;
};

void processes_renew_generation(struct processes *processes, struct process *process)
{
	process->generation = ++processes->last_generation;
	process->methods_until_ns = INT64_MAX;
	processes->stale_size += process->known_size;
	process->known_size = 0;
}

static void forget_memory(struct processes *processes, struct process *process)
{
	vector_free(&process->mappings);
	jit_free(&process->jit);
	runtime_notes_free(&process->notes);
	processes_renew_generation(processes, process);
}

static void renew(struct processes *processes, struct process *process, int32_t pid, int64_t time_ns)
{
	forget_memory(processes, process);
	*process = (struct process){.serial = ++processes->last_serial,
				    .pid = pid,
				    .image_ns = time_ns,
				    .generation = process->generation,
				    .methods_until_ns = INT64_MAX};
}

/* Moves the others when the pid is new. */
static struct process *process_of(struct processes *processes, int32_t pid)
{
	struct process *process = vector_slot(&processes->processes, intern(&processes->pids, &pid, sizeof(pid)));

	if (!process->serial)
		renew(processes, process, pid, TIME_BEFORE_ALL);
	return process;
}

const struct process *processes_find(struct processes *processes, int32_t pid)
{
	return process_of(processes, pid);
}

static void start_thread(struct processes *processes, struct process *process, struct thread *thread, uint32_t name)
{
	*thread = (struct thread){++processes->last_serial, process->serial, name};
	process->thread_count++;
}

static struct thread *thread_of(struct processes *processes, struct process *process, int32_t tid)
{
	struct thread *thread = vector_slot(&processes->threads, intern(&processes->tids, &tid, sizeof(tid)));

	if (thread->process_serial != process->serial)
		start_thread(processes, process, thread, process->name);
	return thread;
}

/* The kernel cuts a name to 15 bytes; the file's name has the rest. */
static void name_process(const struct naming *naming, struct process *process, uint32_t name)
{
	const char *file = basename(pool_string(naming->pool, process->executable));
	bool is_cut = pool_bytes(naming->pool, name).size == COMM_LENGTH_MAX &&
		      string_starts_with(file, pool_string(naming->pool, name));

	process->name = is_cut ? pool_add_string(naming->pool, file) : name;
}

static void name_thread(struct processes *processes, struct process *process, int32_t tid, uint32_t name)
{
	thread_of(processes, process, tid)->name = name;
	if (tid == process->pid)
		name_process(processes->naming, process, name);
}

static void apply_fork(struct processes *processes, const struct process_change *change)
{
	process_of(processes, change->pid);
	struct process *parent = process_of(processes, change->parent_pid),
		       *process = process_of(processes, change->pid);
	uint32_t name = thread_of(processes, parent, change->parent_tid)->name;

	if (change->pid == change->tid && process != parent) {
		renew(processes, process, change->pid, change->time_ns);
		process->executable = parent->executable;
		process->command_line = parent->command_line;
		process->cgroup = parent->cgroup;
		range_map_assign(&process->mappings, &parent->mappings);
		process->has_unconfirmed_mappings = parent->has_unconfirmed_mappings;
		if (jit_advance(&parent->jit, processes->naming, parent->pid, parent->image_ns, change->time_ns))
			processes_renew_generation(processes, parent);
		jit_inherit(&process->jit, &parent->jit);
	}
	struct thread *thread = thread_of(processes, process, change->tid);

	if (thread->has_ended)
		start_thread(processes, process, thread, name);
	name_thread(processes, process, change->tid, name);
}

static void apply_exec(struct processes *processes, struct process *process, const struct process_change *change)
{
	forget_memory(processes, process);
	process->executable = process->command_line = 0;
	process->image_ns = change->time_ns;
	process->is_in_exec = true;
	name_thread(processes, process, change->tid, pool_add_bytes(processes->naming->pool, change->text));
	thread_of(processes, process, change->tid)->has_ended = false;
	process->thread_count = 1;
}

static void apply_exit(struct processes *processes, struct process *process, const struct process_change *change)
{
	struct thread *thread = thread_of(processes, process, change->tid);

	if (!thread->has_ended && !--process->thread_count)
		vector_push(&processes->ended, {process->pid, process->serial, change->time_ns});
	thread->has_ended = true;
	for (; processes->forgotten_count < processes->ended.count; processes->forgotten_count++) {
		const struct ended_process *ended = &processes->ended.items[processes->forgotten_count];

		if (change->time_ns < ended->time_ns || (uint64_t)change->time_ns - ended->time_ns < LINGER_NS)
			break;
		process = process_of(processes, ended->pid);
		if (process->serial == ended->serial && !process->thread_count)
			forget_memory(processes, process);
	}
}

bool mappings_add(range_map *mappings, const struct process_change *change)
{
	const struct range *old = range_map_find(mappings, change->start);

	if (old && old->start == change->start && old->end == change->end && old->offset == change->file_offset &&
	    old->id == change->module && !old->is_unconfirmed)
		return false;
	range_map_insert(mappings,
			 (struct range){change->start, change->end, change->file_offset, .id = change->module});
	return true;
}

/* A snapshot of the live processes has no time, and is whole. */
bool processes_lack_reports(const struct processes *processes, int64_t time_ns)
{
	return processes->has_lost_reports && time_ns != TIME_BEFORE_ALL && time_ns <= processes->lost_until_ns;
}

static void mark_unconfirmed(struct process *process, uint64_t start, uint64_t end)
{
	vector_for_each(mapping, &process->mappings)
		mapping->is_unconfirmed |= mapping->start < end && mapping->end > start;
	process->has_unconfirmed_mappings = true;
}

static void apply_loss(struct processes *processes, const struct process_change *change)
{
	if (!processes->has_lost_reports || change->until_ns > processes->lost_until_ns)
		processes->lost_until_ns = change->until_ns;
	processes->has_lost_reports = true;
	vector_for_each(process, &processes->processes)
		mark_unconfirmed(process, 0, UINT64_MAX);
}

void processes_apply(struct processes *processes, const struct process_change *change)
{
	if (change->kind == PROCESS_REPORTS_LOST) {
		apply_loss(processes, change);
		return;
	}
	struct process *process = process_of(processes, change->pid);
	const struct naming *naming = processes->naming;

	switch (change->kind) {
	case PROCESS_FOUND:
		renew(processes, process, change->pid, TIME_BEFORE_ALL);
		process->name = pool_add_bytes(naming->pool, change->text);
		break;
	case PROCESS_FORK:
		apply_fork(processes, change);
		break;
	case PROCESS_EXEC:
		apply_exec(processes, process, change);
		break;
	case PROCESS_THREAD_NAME:
		name_thread(processes, process, change->tid, pool_add_bytes(naming->pool, change->text));
		break;
	case PROCESS_THREAD_EXIT:
		apply_exit(processes, process, change);
		break;
	case PROCESS_MAP:
		if (mappings_add(&process->mappings, change))
			processes_renew_generation(processes, process);
		if (processes_lack_reports(processes, change->time_ns))
			mark_unconfirmed(process, change->start, change->end);
		process->jit.may_have_new_files = true;
		/* A recording does not say which file a process runs, but that is the first that it maps. */
		if (!process->executable && naming->pool->modules.items[change->module].key.is_on_host) {
			process->executable = naming->pool->modules.items[change->module].key.path;
			name_process(naming, process, process->name);
		}
		break;
	case PROCESS_EXECUTABLE:
		process->executable = pool_add_bytes(naming->pool, change->text);
		name_process(naming, process, process->name);
		break;
	case PROCESS_COMMAND_LINE:
		process->command_line = pool_add_bytes(naming->pool, change->text);
		break;
	case PROCESS_CGROUP:
		process->cgroup = pool_add_bytes(naming->pool, change->text);
		break;
	case PROCESS_RUNTIME_NOTE:
		if (runtime_notes_apply(&process->notes, change))
			processes_renew_generation(processes, process);
		break;
	default:
		break;
	}
}

struct process *processes_identify(struct processes *processes, struct event *event)
{
	struct process *process = process_of(processes, event->pid);
	struct thread *thread = event->tid == ID_UNKNOWN ? &(struct thread){process->serial, .name = process->name}
							 : thread_of(processes, process, event->tid);
	const struct naming *naming = processes->naming;
	const struct task *last = thread->last_task ? pool_task(naming->pool, thread->last_task - 1) : NULL;
	uint32_t name = !event->comm.size ? thread->name
			: last && bytes_are_equal(event->comm, pool_bytes(naming->pool, last->thread_name))
				? last->thread_name
				: pool_add_bytes(naming->pool, event->comm);
	/* Threads that have no id are told apart by their names, as far as can be. */
	uint32_t serial = event->tid == ID_UNKNOWN && event->comm.size ? ~name : thread->serial;
	struct task task = {process->serial,	   serial, event->pid,		event->tid,
			    process->name ?: name, name,   process->executable, process->command_line,
			    process->cgroup};

	if (!last || !intern_are_equal(last, &task, sizeof(task)))
		thread->last_task = intern(&naming->pool->tasks, &task, sizeof(task)) + 1;
	event->task = thread->last_task - 1;
	return process;
}

void processes_forget(struct processes *processes)
{
	processes_free(processes);
	*processes = (struct processes){processes->naming, .last_serial = processes->last_serial,
					.last_generation = processes->last_generation};
}

void processes_free(struct processes *processes)
{
	vector_for_each(process, &processes->processes)
		forget_memory(processes, process);
	vector_free(&processes->processes);
	vector_free(&processes->threads);
	vector_free(&processes->ended);
	intern_table_free(&processes->pids);
	intern_table_free(&processes->tids);
}
