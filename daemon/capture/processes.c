#include "capture/processes.h"

#include "base/clock.h"
#include "base/intern.h"
#include "base/range_map.h"
#include "capture/procfs.h"

#include <limits.h>
#include <sys/param.h>

enum { COMMAND_LINE_SIZE_MAX = 8192 };

/* A task still has a few events after its exit is reported. */
#define LINGER_NS NS_PER_SECOND
/* An exec is reported before the arguments are in place, and a forked child may rewrite its own, as Chrome's do. */
static const uint64_t command_line_delays_ns[] = {2 * NS_PER_MS, 20 * NS_PER_MS, 200 * NS_PER_MS, 2 * NS_PER_SECOND};

struct thread {
	int tid;
	char name[RECORD_COMM_SIZE];
};

struct process {
	int pid, parent_pid;
	bool is_own, awaits_executable;
	char name[RECORD_COMM_SIZE];
	uint32_t executable; /* in `texts` */
	byte_vector command_line;
	VECTOR(struct thread) threads; /* by tid */
	range_map mappings;	       /* ids are in `files` */
	uint64_t exec_ns, ended_ns, command_line_due_ns;
	size_t command_line_reads;
};

struct mapped_file {
	struct file_identity identity;
	uint64_t path; /* in `texts` */
};

struct process_entry {
	int pid;
	struct process *process;
};

struct processes {
	struct spool_writer *writer;
	struct keeper *keeper;
	bool leave_own_out;
	uint64_t time_ns, next_due_ns, next_sweep_ns;
	VECTOR(struct process_entry) entries; /* by pid */
	struct process *recent;
	int_vector detached;
	range_map kernel_code; /* ids are in `texts` */
	struct intern_table texts, files;
	byte_vector scratch;
};

struct processes *processes_new(struct spool_writer *writer, struct keeper *keeper, bool leave_own_out)
{
	struct processes *processes = NEW(struct processes);

	processes->writer = writer;
	processes->keeper = keeper;
	processes->leave_own_out = leave_own_out;
	processes->next_due_ns = UINT64_MAX;
	intern(&processes->texts, "", 0);
	return processes;
}

void processes_set_time(struct processes *processes, uint64_t time_ns)
{
	processes->time_ns = time_ns;
}

/* Opens a gap in a sorted vector. */
#define INSERT_AT(vector, index)                                                     \
	({                                                                           \
		vector_extend(vector, 1);                                            \
		memmove((vector)->items + (index) + 1, (vector)->items + (index),    \
			((vector)->count - 1 - (index)) * sizeof(*(vector)->items)); \
		(vector)->items + (index);                                           \
	})

static struct process *find(const struct processes *processes, int pid)
{
	size_t count = vector_count_up_to(&processes->entries, pid, pid);

	return count && processes->entries.items[count - 1].pid == pid ? processes->entries.items[count - 1].process
								       : NULL;
}

static void clear(struct process *process)
{
	vector_free(&process->command_line);
	vector_free(&process->threads);
	vector_free(&process->mappings);
}

/* An empty process under this pid, in place of any earlier one. */
static struct process *renew(struct processes *processes, int pid, int parent_pid)
{
	struct process *process = find(processes, pid);

	if (!process) {
		size_t index = vector_count_up_to(&processes->entries, pid, pid);

		process = NEW(struct process);
		*INSERT_AT(&processes->entries, index) = (struct process_entry){pid, process};
	}
	clear(process);
	*process = (struct process){.pid = pid, .parent_pid = parent_pid, .command_line_due_ns = UINT64_MAX};
	process->is_own = processes->leave_own_out && (pid == getpid() || parent_pid == getpid());
	return process;
}

static struct thread *find_thread(const struct process *process, int tid)
{
	size_t count = vector_count_up_to(&process->threads, tid, tid);

	return count && process->threads.items[count - 1].tid == tid ? &process->threads.items[count - 1] : NULL;
}

const char *processes_thread_name(const struct processes *processes, int pid, int tid)
{
	const struct process *process = find(processes, pid);
	const struct thread *thread = process ? find_thread(process, tid) : NULL;

	return thread ? thread->name : process ? process->name : "";
}

static void name_thread(struct process *process, int tid, const char *name)
{
	struct thread named = {.tid = tid}, *thread = find_thread(process, tid);
	size_t index = vector_count_up_to(&process->threads, tid, tid);

	memcpy(named.name, name, strnlen(name, sizeof(named.name) - 1));
	*(thread ?: INSERT_AT(&process->threads, index)) = named;
	if (tid == process->pid)
		memcpy(process->name, named.name, sizeof(process->name));
}

static void schedule_command_line(struct processes *processes, struct process *process, uint64_t from_ns)
{
	bool is_done = process->is_own || process->command_line_reads == ARRAY_LENGTH(command_line_delays_ns);

	process->command_line_due_ns =
		is_done ? UINT64_MAX : from_ns + command_line_delays_ns[process->command_line_reads++];
	processes->next_due_ns = MIN(processes->next_due_ns, process->command_line_due_ns);
}

static void record(struct processes *processes, struct change_record change, struct bytes text)
{
	processes->scratch.count = 0;
	change_record_append(&processes->scratch, change, text);
	spool_writer_add_change(processes->writer, (struct bytes){processes->scratch.items, processes->scratch.count});
}

static void add_mapping(struct processes *processes, struct process *process, struct change_record change,
			const char *path)
{
	struct mapped_file file = {change.file, intern(&processes->texts, path, strlen(path))};

	range_map_insert(&process->mappings,
			 (struct range){change.start, change.end, change.file_offset, change.mapped_ns,
					intern(&processes->files, &file, sizeof(file))});
	change.parent_pid = process->parent_pid;
	keeper_note_mapping(processes->keeper, &change, path);
}

static struct bytes text_of(const struct processes *processes, uint32_t id)
{
	return processes->texts.keys.items[id];
}

/* Says whether it changed. */
static bool read_command_line(struct process *process, int tid)
{
	AUTO_VECTOR byte_vector text = {0};

	procfs_read(tid, "cmdline", &text);
	text.count = MIN(text.count, COMMAND_LINE_SIZE_MAX);
	if (!text.count ||
	    (text.count == process->command_line.count && !memcmp(text.items, process->command_line.items, text.count)))
		return false;
	process->command_line.count = 0;
	byte_vector_append(&process->command_line, text.items, text.count);
	return true;
}

static void describe(const struct processes *processes, const struct process *process, uint64_t time_ns,
		     byte_vector *out)
{
	struct change_record base = {.time_ns = time_ns, .pid = process->pid, .tid = process->pid}, change = base;

	change.kind = CHANGE_FOUND;
	change.parent_pid = process->parent_pid;
	change_record_append(out, change, bytes_of_string(process->name));
	base.kind = CHANGE_EXECUTABLE;
	change_record_append(out, base, text_of(processes, process->executable));
	base.kind = CHANGE_COMMAND_LINE;
	change_record_append(out, base, (struct bytes){process->command_line.items, process->command_line.count});
	vector_for_each(thread, &process->threads) {
		change = base;
		change.kind = CHANGE_NAME;
		change.tid = thread->tid;
		change_record_append(out, change, bytes_of_string(thread->name));
	}
	vector_for_each(mapping, &process->mappings) {
		const struct mapped_file *file = intern_key(&processes->files, mapping->id);

		base.kind = CHANGE_MAP;
		base.start = mapping->start;
		base.end = mapping->end;
		base.file_offset = mapping->offset;
		base.mapped_ns = mapping->time_ns;
		base.file = file->identity;
		change_record_append(out, base, text_of(processes, file->path));
	}
}

/* Through a thread, since a main thread that has ended shows no memory. Says whether this one did. */
static bool read_memory(struct processes *processes, struct process *process, int tid)
{
	AUTO_VECTOR byte_vector maps = {0};
	AUTO_FREE char *link = string_format("/proc/%d/exe", tid);
	struct change_record change = {
		.time_ns = processes->time_ns, .pid = process->pid, .tid = tid, .mapped_ns = clock_now_ns()};
	struct procfs_mapping mapping;
	char executable[PATH_MAX] = "";

	for (char *text = procfs_read(tid, "maps", &maps); procfs_next_mapping(&text, &mapping);) {
		change.start = mapping.start;
		change.end = mapping.end;
		change.file_offset = mapping.file_offset;
		change.file = mapping.file;
		if (mapping.is_executable)
			add_mapping(processes, process, change, mapping.path);
	}
	if (readlink(link, executable, sizeof(executable) - 1) > 0)
		procfs_trim_path(executable);
	process->executable = intern(&processes->texts, executable, strlen(executable));
	read_command_line(process, tid);
	return maps.count > 0;
}

static struct process *read_process(struct processes *processes, int pid)
{
	struct process *process = renew(processes, pid, (int)MAX(0, procfs_status_number(pid, "PPid:")));
	AUTO_VECTOR int_vector tids = {0};
	AUTO_VECTOR byte_vector text = {0};
	bool has_memory = process->is_own;

	procfs_list_threads(pid, &tids);
	vector_for_each(tid, &tids) {
		char *name = procfs_read(*tid, "comm", &text);

		if (!text.count)
			continue;
		name[text.count - 1] = '\0';
		name_thread(process, *tid, name);
		has_memory = has_memory || read_memory(processes, process, *tid);
	}
	if (!process->threads.count)
		process->ended_ns = processes->time_ns;
	if (process->is_own || !process->threads.count)
		return process;
	text.count = 0;
	describe(processes, process, processes->time_ns, &text);
	for (struct cursor in = cursor_over((struct bytes){text.items, text.count}); in.left;) {
		struct cursor size = in;

		spool_writer_add_change(processes->writer, cursor_take(&in, cursor_u32(&size)));
	}
	return process;
}

static __attribute__((returns_nonnull)) struct process *require(struct processes *processes, int pid)
{
	if (!processes->recent || processes->recent->pid != pid)
		processes->recent = find(processes, pid) ?: read_process(processes, pid);
	return processes->recent;
}

bool processes_require(struct processes *processes, int pid)
{
	return pid <= 0 || !require(processes, pid)->is_own;
}

/* A child goes on generating code in its parent's memory, and names it in a map of its own. */
static void note_inherited_code(struct processes *processes, const struct process *process, uint64_t time_ns)
{
	vector_for_each(mapping, &process->mappings) {
		const struct mapped_file *file = intern_key(&processes->files, mapping->id);
		const char *path = intern_key(&processes->texts, file->path);

		if (!file->identity.inode && *path != '[') {
			keeper_note_mapping(
				processes->keeper,
				&(struct change_record){.time_ns = time_ns, .pid = process->pid, .tid = process->pid},
				path);
			return;
		}
	}
}

static struct process *apply_fork(struct processes *processes, const struct change_record *change)
{
	bool is_thread = change->pid != change->tid;
	int creator_pid = is_thread ? change->pid : change->parent_pid;
	const struct process *parent = creator_pid > 0 ? require(processes, creator_pid) : NULL;
	struct process *process =
		is_thread ? require(processes, change->pid) : renew(processes, change->pid, change->parent_pid);
	const struct thread *creator = parent ? find_thread(parent, change->parent_tid) : NULL;

	name_thread(process, change->tid, creator ? creator->name : "");
	process->ended_ns = 0;
	if (!is_thread && parent) {
		process->executable = parent->executable;
		byte_vector_append(&process->command_line, parent->command_line.items, parent->command_line.count);
		range_map_assign(&process->mappings, &parent->mappings);
		schedule_command_line(processes, process, change->time_ns);
		note_inherited_code(processes, process, change->time_ns);
	}
	return process;
}

static struct process *apply_exec(struct processes *processes, const struct change_record *change, const char *name)
{
	const struct process *before = find(processes, change->pid);
	struct process *process = renew(processes, change->pid, before ? before->parent_pid : 0);

	keeper_note_end(processes->keeper, change->pid, change->time_ns);
	name_thread(process, change->tid, name);
	process->awaits_executable = true;
	process->exec_ns = change->time_ns;
	schedule_command_line(processes, process, change->time_ns);
	return process;
}

static struct process *apply_exit(struct processes *processes, const struct change_record *change)
{
	struct process *process = find(processes, change->pid);
	struct thread *thread = process ? find_thread(process, change->tid) : NULL;

	if (!thread)
		return NULL;
	/* No exit: the kernel has taken its perf events from a task that runs a setuid program, or one with
	 * capabilities. */
	if (process->awaits_executable) {
		processes->time_ns = change->time_ns;
		vector_push(&processes->detached, change->pid);
		return NULL;
	}
	memmove(thread, thread + 1, (process->threads.items + --process->threads.count - thread) * sizeof(*thread));
	if (!process->threads.count) {
		process->ended_ns = change->time_ns;
		keeper_note_end(processes->keeper, change->pid, change->time_ns);
	}
	return process;
}

static struct process *apply_map(struct processes *processes, const struct change_record *change, const char *path)
{
	struct process *process = require(processes, change->pid);

	if (process->is_own)
		return process;
	/* The kernel maps the program before anything else. */
	if (process->awaits_executable && change->file.inode) {
		process->awaits_executable = false;
		process->executable = intern(&processes->texts, path, strlen(path));
		record(processes,
		       (struct change_record){.kind = CHANGE_EXECUTABLE,
					      .time_ns = change->time_ns,
					      .pid = change->pid,
					      .tid = change->tid},
		       bytes_of_string(path));
	}
	add_mapping(processes, process, *change, path);
	return process;
}

void processes_apply(struct processes *processes, struct change_record change, const char *text)
{
	struct process *process = NULL;

	if (change.kind == CHANGE_KERNEL_CODE) {
		range_map_insert(
			&processes->kernel_code,
			(struct range){change.start, change.end, .id = intern(&processes->texts, text, strlen(text))});
		record(processes, change, bytes_of_string(text));
	} else if (change.pid <= 0) {
		/* Outside the daemon's pid namespace. */
	} else if (change.kind == CHANGE_FORK) {
		process = apply_fork(processes, &change);
	} else if (change.kind == CHANGE_EXEC) {
		process = apply_exec(processes, &change, text);
	} else if (change.kind == CHANGE_EXIT) {
		process = apply_exit(processes, &change);
	} else if (change.kind == CHANGE_MAP) {
		process = apply_map(processes, &change, text);
	} else {
		process = require(processes, change.pid);
		name_thread(process, change.tid, text);
	}
	if (process && !process->is_own)
		record(processes, change, bytes_of_string(text));
}

void processes_recover_detached(struct processes *processes, void (*attach)(void *context, int pid), void *context)
{
	vector_for_each(pid, &processes->detached) {
		attach(context, *pid);
		read_process(processes, *pid);
	}
	spool_writer_count(processes->writer, COUNTER_CHANGES_LOST, 0, processes->detached.count);
	processes->detached.count = 0;
}

void processes_reread(struct processes *processes)
{
	vector_for_each(entry, &processes->entries)
		if (!entry->process->ended_ns)
			read_process(processes, entry->pid);
}

static void check_command_line(struct processes *processes, struct process *process, uint64_t now_ns)
{
	/* What the first look finds was there from the exec on, and the spool can still be told so. */
	uint64_t time_ns = process->command_line.count ? now_ns : MAX(process->exec_ns, now_ns - WATERMARK_LAG_NS);

	if (read_command_line(process, process->threads.items[0].tid))
		record(processes,
		       (struct change_record){.kind = CHANGE_COMMAND_LINE,
					      .time_ns = time_ns,
					      .pid = process->pid,
					      .tid = process->pid},
		       (struct bytes){process->command_line.items, process->command_line.count});
	schedule_command_line(processes, process, now_ns);
}

void processes_maintain(struct processes *processes, uint64_t now_ns)
{
	size_t kept = 0;

	if (now_ns < MIN(processes->next_due_ns, processes->next_sweep_ns))
		return;
	processes->next_due_ns = UINT64_MAX;
	processes->next_sweep_ns = now_ns + LINGER_NS;
	processes->recent = NULL;
	vector_for_each(entry, &processes->entries) {
		struct process *process = entry->process;

		if (process->ended_ns && process->ended_ns + LINGER_NS < now_ns) {
			clear(process);
			free(process);
			continue;
		}
		processes->entries.items[kept++] = *entry;
		if (process->threads.count && process->command_line_due_ns <= now_ns)
			check_command_line(processes, process, now_ns);
		if (process->threads.count)
			processes->next_due_ns = MIN(processes->next_due_ns, process->command_line_due_ns);
	}
	processes->entries.count = kept;
}

uint64_t processes_next_due_ns(const struct processes *processes)
{
	return processes->next_due_ns;
}

void processes_snapshot(const struct processes *processes, byte_vector *out)
{
	vector_for_each(entry, &processes->entries)
		if (!entry->process->is_own)
			describe(processes, entry->process, 0, out);
	vector_for_each(code, &processes->kernel_code)
		change_record_append(
			out, (struct change_record){.kind = CHANGE_KERNEL_CODE, .start = code->start, .end = code->end},
			text_of(processes, code->id));
}

void processes_free(struct processes *processes)
{
	if (!processes)
		return;
	vector_for_each(entry, &processes->entries) {
		clear(entry->process);
		free(entry->process);
	}
	vector_free(&processes->entries);
	vector_free(&processes->kernel_code);
	vector_free(&processes->detached);
	vector_free(&processes->scratch);
	intern_table_free(&processes->texts);
	intern_table_free(&processes->files);
	free(processes);
}
