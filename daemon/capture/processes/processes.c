#include "capture/processes/processes.h"

#include "base/clock.h"
#include "capture/access.h"
#include "capture/processes/procfs.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/param.h>

enum { COMMAND_LINE_SIZE_MAX = 8192 };

/* A task still has a few events after its exit is reported. */
#define LINGER_NS ((uint64_t)NS_PER_SECOND)
#define ROLL_CALL_INTERVAL_NS (10 * NS_PER_SECOND)
/* An exec is reported before the arguments are in place, and a forked child may rewrite its own, as Chrome's do. */
static const uint64_t command_line_delays_ns[] = {2 * NS_PER_MS, 20 * NS_PER_MS, 200 * NS_PER_MS, 2 * NS_PER_SECOND};

void processes_init(struct processes *processes, const struct capture_request *request, struct spool_writer *writer,
		    struct copier *copier, uint64_t start_ns)
{
	*processes = (struct processes){.request = request,
					.writer = writer,
					.copier = copier,
					.start_ns = start_ns,
					.time_ns = start_ns,
					.next_due_ns = UINT64_MAX,
					.next_roll_call_ns = start_ns + ROLL_CALL_INTERVAL_NS};
	process_table_init(&processes->table);
	processes->runtimes = (struct runtimes){
		.request = request, .writer = writer, .table = &processes->table, .next_due_ns = UINT64_MAX};
}

/* An empty process under this pid, in place of any earlier one. */
static struct process *renew(struct processes *processes, int pid, int parent_pid, uint64_t time_ns)
{
	struct process *process = process_table_find(&processes->table, pid);
	range_map earlier = {0};

	/* Records of the programs before may still be in their rings, unless those have been read since. */
	if (process) {
		range_map_assign(&earlier, &process->mappings);
		for (size_t index = 0;
		     process->known_ns >= processes->time_ns && index < process->earlier_mappings.count; index++)
			range_map_insert(&earlier, process->earlier_mappings.items[index]);
	}
	runtimes_note_end(&processes->runtimes, pid, time_ns);
	process = process_table_renew(&processes->table, pid);
	process->earlier_mappings = earlier;
	process->parent_pid = parent_pid;
	process->known_ns = process->seen_ns = time_ns;
	process->command_line_due_ns = process->withheld_ns = UINT64_MAX;
	process->is_own = processes->request->target != TARGET_PROCESSES && (pid == getpid() || parent_pid == getpid());
	return process;
}

static void withhold(struct processes *processes, struct process *process, uint64_t time_ns)
{
	if (!process_is_withheld(process))
		spool_writer_count(processes->writer, COUNTER_WITHHELD, 0, 1);
	process->withheld_ns = MIN(process->withheld_ns, time_ns);
	runtimes_note_end(&processes->runtimes, process->pid, time_ns);
}

static void note_end(struct processes *processes, struct process *process, uint64_t time_ns)
{
	process->threads.count = 0;
	process->ended_ns = time_ns;
	copier_note_end(processes->copier, process->pid, time_ns);
	runtimes_note_end(&processes->runtimes, process->pid, time_ns);
}

struct process_code processes_code(const struct processes *processes, int pid, uint64_t time_ns)
{
	const struct process *process = process_table_find(&processes->table, pid);

	if (!process)
		return (struct process_code){0};
	return (struct process_code){.mappings = &process->mappings,
				     .more_mappings = time_ns < process->known_ns ? &process->earlier_mappings : NULL,
				     .runtime_words = process->runtime_words,
				     .is_withheld = time_ns >= process->withheld_ns};
}

const char *processes_thread_name(const struct processes *processes, int pid, int tid)
{
	const struct process *process = process_table_find(&processes->table, pid);
	const struct thread *thread = process ? process_find_thread(process, tid) : NULL;

	if (thread)
		return thread->name;
	return process ? process->name : "";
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
	process_table_map(&processes->table, process, &change, path);
	change.parent_pid = process->parent_pid;
	copier_note_mapping(processes->copier, &change, path);
	runtimes_note_mapping(&processes->runtimes, &change, path);
}

/* Asked after reading from /proc too, since the task may run another program by the time that it is read. */
static bool may_inspect(struct processes *processes, struct process *process, int tid, uint64_t time_ns)
{
	enum access_verdict verdict = access_judge_task(&processes->request->owner, tid);

	if (verdict == ACCESS_DENIED)
		withhold(processes, process, time_ns);
	return verdict == ACCESS_GRANTED;
}

/* Says whether it changed. */
static bool set_command_line(struct process *process, int tid, const byte_vector *text)
{
	size_t size = MIN(text->count, COMMAND_LINE_SIZE_MAX);

	if (!size || (size == process->command_line.count && !memcmp(text->items, process->command_line.items, size)))
		return false;
	process->command_line.count = 0;
	byte_vector_append(&process->command_line, text->items, size);
	process->uid_plus_one = procfs_status_number(tid, "Uid:") + 1;
	process->parent_pid = process->parent_pid ?: (int)MAX(0, procfs_status_number(tid, "PPid:"));
	return true;
}

/* Says whether it changed. */
static bool read_cgroup(struct processes *processes, struct process *process, int tid)
{
	AUTO_VECTOR byte_vector text = {0};
	const char *path = procfs_cgroup(tid, &text);
	uint32_t before = process->cgroup;

	if (path)
		process->cgroup = process_table_add_text(&processes->table, path);
	return process->cgroup != before;
}

/* Through a thread, since a main thread that has ended shows no memory. Says whether this one did. */
static bool read_memory(struct processes *processes, struct process *process, int tid)
{
	AUTO_VECTOR byte_vector maps = {0};
	AUTO_VECTOR byte_vector command_line = {0};
	AUTO_FREE char *link = string_format("/proc/%d/exe", tid);
	struct change_record change = {
		.time_ns = processes->time_ns, .pid = process->pid, .tid = tid, .mapped_ns = clock_now_ns()};
	struct change_record program_start = {0};
	bool has_program_code = false;
	struct procfs_mapping mapping;
	char executable[PATH_MAX] = "";

	if (!may_inspect(processes, process, tid, processes->time_ns))
		return false;
	char *text = procfs_read(tid, "maps", &maps);

	if (readlink(link, executable, sizeof(executable) - 1) > 0)
		procfs_trim_path(executable);
	procfs_read(tid, "cmdline", &command_line);
	if (!may_inspect(processes, process, tid, processes->time_ns))
		return false;
	while (procfs_next_mapping(&text, &mapping)) {
		bool is_program = *executable && !strcmp(mapping.path, executable);

		change.start = mapping.start;
		change.end = mapping.end;
		change.file_offset = mapping.file_offset;
		change.file = mapping.file;
		if (mapping.is_executable)
			add_mapping(processes, process, change, mapping.path);
		if (is_program && !mapping.file_offset && !program_start.end)
			program_start = change;
		has_program_code |= is_program && mapping.is_executable;
	}
	/* A program that has moved all its code into other memory, such as huge pages, is known only by its headers. */
	if (!has_program_code && program_start.end)
		add_mapping(processes, process, program_start, executable);
	process->executable = process_table_add_text(&processes->table, executable);
	set_command_line(process, tid, &command_line);
	read_cgroup(processes, process, tid);
	return maps.count > 0;
}

/* Replaces what the table has under this pid, and spools nothing. */
static struct process *load_process(struct processes *processes, int pid)
{
	bool is_new = !process_table_find(&processes->table, pid);
	struct process *process =
		renew(processes, pid, (int)MAX(0, procfs_status_number(pid, "PPid:")), processes->time_ns);
	AUTO_VECTOR int_vector tids = {0};
	AUTO_VECTOR byte_vector text = {0};
	bool has_memory = process->is_own;

	process->seen_ns = clock_now_ns();
	procfs_list_threads(pid, &tids);
	vector_for_each(tid, &tids) {
		char *name = procfs_read(*tid, "comm", &text);

		if (!text.count)
			continue;
		name[text.count - 1] = '\0';
		process_name_thread(process, *tid, name);
		has_memory = has_memory || (!process_is_withheld(process) && read_memory(processes, process, *tid));
	}
	if (!process->threads.count)
		note_end(processes, process, processes->time_ns);
	/* Nothing tells where it came from, or whose it was. */
	if (is_new && !has_memory && processes->request->owner.is_restricted)
		withhold(processes, process, 0);
	return process;
}

static void describe(struct processes *processes, const struct process *process, uint64_t time_ns, bool is_new)
{
	AUTO_VECTOR byte_vector records = {0};
	struct bytes change;

	if (!process_is_described(process) || !process->threads.count)
		return;
	process_table_describe(&processes->table, process, time_ns, &records);
	struct cursor in = cursor_over((struct bytes){records.items, records.count});

	if (!is_new)
		chunk_next_record(&in, &change);
	while (chunk_next_record(&in, &change))
		spool_writer_add_change(processes->writer, change);
}

/* What /proc has just shown says nothing of the time in which reports were lost, so it counts from now on. */
static void describe_after_loss(struct processes *processes, struct process *process, bool is_new)
{
	processes->newest_reading_ns = process->known_ns = process->reread_ns = clock_now_ns();
	describe(processes, process, process->reread_ns, is_new);
}

/* Tells readers that from this time on nothing is known of what runs under the pid. */
static void forget_program(struct processes *processes, const struct process *process, uint64_t time_ns)
{
	if (!process->is_own)
		record(processes, process_change_record(process, CHANGE_FOUND, time_ns), (struct bytes){0});
}

/* For a process that began during a loss. It may have run another program first, but an address in this one can only
 * be from this one if the kernel chose it at random. */
static void describe_newcomer(struct processes *processes, struct process *process, uint64_t since_ns)
{
	bool is_fixed = process_table_has_fixed_image(&processes->table, process);

	if (is_fixed)
		forget_program(processes, process, since_ns);
	else
		describe(processes, process, since_ns, true);
	describe_after_loss(processes, process, is_fixed);
}

static struct process *read_process(struct processes *processes, int pid)
{
	struct process *process = load_process(processes, pid);

	if (processes->time_ns > processes->lost_until_ns)
		describe(processes, process, processes->time_ns, true);
	else
		describe_newcomer(processes, process, processes->time_ns);
	return process;
}

static __attribute__((returns_nonnull)) struct process *require(struct processes *processes, int pid)
{
	if (!processes->recent || processes->recent->pid != pid)
		processes->recent = process_table_find(&processes->table, pid) ?: read_process(processes, pid);
	return processes->recent;
}

static bool is_recorded(const struct process *process, uint64_t time_ns)
{
	return !process->is_own && time_ns < process->withheld_ns;
}

void processes_require(struct processes *processes, int pid)
{
	if (pid > 0)
		require(processes, pid);
}

bool processes_admit(struct processes *processes, int pid, uint64_t time_ns)
{
	return pid <= 0 ? !processes->request->owner.is_restricted : is_recorded(require(processes, pid), time_ns);
}

/* A child goes on generating code in its parent's memory, and names it in a map of its own. */
static void note_inherited_code(struct processes *processes, const struct process *process, uint64_t time_ns)
{
	vector_for_each(mapping, &process->mappings) {
		const struct mapped_file *file = intern_key(&processes->table.files, mapping->id);
		const char *path = intern_key(&processes->table.texts, file->path);

		if (!file->identity.inode && *path != '[') {
			copier_note_mapping(
				processes->copier,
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
	struct process *process = is_thread ? require(processes, change->pid)
					    : renew(processes, change->pid, change->parent_pid, change->time_ns);
	const struct thread *creator = parent ? process_find_thread(parent, change->parent_tid) : NULL;

	process_name_thread(process, change->tid, creator ? creator->name : "");
	process->ended_ns = 0;
	process->is_missed = false;
	if (!is_thread && parent && change->time_ns >= parent->withheld_ns) {
		withhold(processes, process, change->time_ns);
	} else if (!is_thread && parent) {
		process->executable = parent->executable;
		process->cgroup = parent->cgroup;
		process->uid_plus_one = parent->uid_plus_one;
		byte_vector_append(&process->command_line, parent->command_line.items, parent->command_line.count);
		range_map_assign(&process->mappings, &parent->mappings);
		process->program_start_ns = change->time_ns;
		schedule_command_line(processes, process, change->time_ns);
		note_inherited_code(processes, process, change->time_ns);
		runtimes_note_fork(&processes->runtimes, parent->pid, process->pid, change->time_ns);
	}
	return process;
}

static struct process *apply_exec(struct processes *processes, const struct change_record *change, const char *name)
{
	const struct capture_request *request = processes->request;
	bool is_awaited = request->options.from_exec && change->pid == request->pids.items[0];
	/* An exec must not make a process pass for the owner's. */
	const struct process *before = request->owner.is_restricted && !is_awaited
					       ? require(processes, change->pid)
					       : process_table_find(&processes->table, change->pid);
	uint64_t withheld_ns = before ? before->withheld_ns : UINT64_MAX;
	uint32_t cgroup = before ? before->cgroup : 0;
	struct process *process = renew(processes, change->pid, before ? before->parent_pid : 0, change->time_ns);

	process->cgroup = cgroup;
	process->withheld_ns = withheld_ns;
	copier_note_end(processes->copier, change->pid, change->time_ns);
	process_name_thread(process, change->tid, name);
	process->awaits_executable = !process->is_own;
	process->program_start_ns = change->time_ns;
	schedule_command_line(processes, process, change->time_ns);
	return process;
}

static struct process *apply_exit(struct processes *processes, const struct change_record *change)
{
	struct process *process = process_table_find(&processes->table, change->pid);
	struct thread *thread = process ? process_find_thread(process, change->tid) : NULL;

	if (!thread)
		return NULL;
	/* No exit: the kernel has taken its perf events from a task that runs a setuid program, or one with
	 * capabilities. */
	if (process->awaits_executable && processes->request->owner.is_restricted) {
		/* For the session it ends here, so this exit is still recorded. */
		withhold(processes, process, change->time_ns + 1);
	} else if (process->awaits_executable) {
		processes->time_ns = change->time_ns;
		vector_push(&processes->detached, change->pid);
		return NULL;
	}
	memmove(thread, thread + 1, (process->threads.items + --process->threads.count - thread) * sizeof(*thread));
	if (!process->threads.count)
		note_end(processes, process, change->time_ns);
	return process;
}

static struct process *apply_map(struct processes *processes, const struct change_record *change, const char *path)
{
	struct process *process = require(processes, change->pid);

	if (!is_recorded(process, change->time_ns))
		return process;
	/* The kernel maps the program before anything else. */
	if (process->awaits_executable && change->file.inode) {
		process->awaits_executable = false;
		process->executable = process_table_add_text(&processes->table, path);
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

/* Whether the change had happened by the time that its process, or the parent that it copies, was read after a loss. */
static bool is_before_rereading(const struct processes *processes, const struct change_record *change)
{
	bool is_new_process = change->kind == CHANGE_FORK && change->pid == change->tid;

	if (change->time_ns >= processes->newest_reading_ns ||
	    (!is_new_process && change->kind != CHANGE_MAP && change->kind != CHANGE_EXEC))
		return false;
	const struct process *process =
		process_table_find(&processes->table, is_new_process ? change->parent_pid : change->pid);

	return process && change->time_ns < process->reread_ns;
}

/* The reading may or may not have shown the change, so the change is put after it. */
static struct process *apply_before_rereading(struct processes *processes, struct change_record *change,
					      const char *text)
{
	if (change->kind == CHANGE_FORK) {
		struct process *child = apply_fork(processes, change);

		if (!is_recorded(child, change->time_ns))
			return NULL;
		/* The table has the parent's later mappings, and not those that the child was given. */
		record(processes, *change, (struct bytes){0});
		describe_after_loss(processes, load_process(processes, change->pid), false);
		return NULL;
	}
	/* The reading is newer than this one, and than any lost change that has undone it. */
	if (change->time_ns <= processes->lost_until_ns)
		return NULL;
	uint64_t reread_ns = change->time_ns = require(processes, change->pid)->reread_ns;
	struct process *process =
		change->kind == CHANGE_MAP ? apply_map(processes, change, text) : apply_exec(processes, change, text);

	process->reread_ns = reread_ns;
	return process;
}

void processes_apply(struct processes *processes, struct change_record change, const char *text)
{
	struct process *process = NULL;

	if (change.kind == CHANGE_KERNEL_CODE) {
		/* The capture's own programs are loaded before it starts. */
		change.time_ns = MAX(change.time_ns, processes->start_ns);
		range_map_insert(&processes->table.kernel_code,
				 (struct range){change.start, change.end,
						.id = process_table_add_text(&processes->table, text)});
		record(processes, change, bytes_of_string(text));
	} else if (change.pid <= 0) {
		/* Outside the daemon's pid namespace. */
	} else if (is_before_rereading(processes, &change)) {
		process = apply_before_rereading(processes, &change, text);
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
		process_name_thread(process, change.tid, text);
		process->renamed_ns = change.time_ns;
	}
	if (process && is_recorded(process, change.time_ns))
		record(processes, change, bytes_of_string(text));
}

void processes_recover_detached(struct processes *processes, void (*attach)(void *context, int pid), void *context)
{
	vector_for_each(pid, &processes->detached) {
		attach(context, *pid);
		read_process(processes, *pid);
	}
	/* The events of a cgroup or the system belong to CPUs, and have missed nothing. */
	if (processes->request->target == TARGET_PROCESSES)
		spool_writer_count(processes->writer, COUNTER_CHANGES_LOST, 0, processes->detached.count);
	processes->detached.count = 0;
}

void processes_note_loss(struct processes *processes, uint64_t from_ns)
{
	processes->time_ns = MAX(processes->time_ns, from_ns);
	processes->lost_until_ns = clock_now_ns();
	record(processes,
	       (struct change_record){
		       .kind = CHANGE_REPORTS_LOST, .time_ns = processes->time_ns, .end = processes->lost_until_ns},
	       (struct bytes){0});
}

/* A name that was reported during the loss may be the earlier program's too. */
static void forget_program_and_name(struct processes *processes, const struct process *process, uint64_t time_ns,
				    uint64_t renamed_ns)
{
	forget_program(processes, process, time_ns);
	if (renamed_ns >= time_ns)
		forget_program(processes, process, renamed_ns);
}

/* Compares the process with what was known of it, to find an exec or a new use of its pid among the lost reports. */
static void reread_process(struct processes *processes, struct process *process)
{
	const struct process_table *table = &processes->table;
	uint64_t start_ns = procfs_start_ns(process->pid), ended_ns = process->ended_ns;
	uint64_t doubt_ns = MAX(process->known_ns, processes->time_ns);
	bool is_reused = start_ns > process->seen_ns, began_during_loss = process->known_ns >= processes->time_ns;
	bool had_fixed_image = process_table_has_fixed_image(table, process);
	uint32_t executable = process->executable;
	uint64_t renamed_ns = process->renamed_ns;
	AUTO_VECTOR range_map mappings = {0};

	if (ended_ns && ended_ns < processes->time_ns && !is_reused)
		return;
	range_map_assign(&mappings, &process->mappings);
	if (is_reused || !ended_ns)
		load_process(processes, process->pid);
	if (!process->threads.count || !process->mappings.count) {
		/* Nothing can be checked any more. But another program would not have had the same random addresses. */
		if (had_fixed_image)
			forget_program_and_name(processes, process, doubt_ns, renamed_ns);
	} else if (began_during_loss && !process_table_has_fixed_image(table, process)) {
		describe_newcomer(processes, process, doubt_ns);
	} else if (!is_reused && process_table_has_same_image(table, process, executable, &mappings)) {
		describe_after_loss(processes, process, false);
	} else if (is_reused && ended_ns) {
		describe_newcomer(processes, process, MAX(doubt_ns, ended_ns));
	} else {
		forget_program_and_name(processes, process, doubt_ns, renamed_ns);
		describe_after_loss(processes, process, true);
	}
}

void processes_reread(struct processes *processes)
{
	vector_for_each(entry, &processes->table.entries)
		if (!process_is_withheld(entry->process) && entry->process->reread_ns < processes->lost_until_ns)
			reread_process(processes, entry->process);
}

static void check_command_line(struct processes *processes, struct process *process, uint64_t now_ns)
{
	/* What the first look finds was there from the exec on, and the spool can still be told so. */
	uint64_t time_ns =
		process->command_line.count ? now_ns : MAX(process->program_start_ns, now_ns - WATERMARK_LAG_NS);
	AUTO_VECTOR byte_vector text = {0};
	int tid = process->threads.items[0].tid;

	procfs_read(tid, "cmdline", &text);
	bool is_open = may_inspect(processes, process, tid, clock_now_ns());

	/* A service manager moves its child between the fork and the exec. */
	if (is_open && read_cgroup(processes, process, tid))
		record(processes, process_change_record(process, CHANGE_CGROUP, time_ns),
		       processes->table.texts.keys.items[process->cgroup]);
	if (is_open && set_command_line(process, tid, &text))
		record(processes, process_command_line_record(process, time_ns),
		       (struct bytes){process->command_line.items, process->command_line.count});
	schedule_command_line(processes, process, now_ns);
}

/* No exit is reported for a process that has left the target, or was read from /proc as it ended. One that is missed
 * for the first time may still have its exit in a ring. */
static void call_roll(struct processes *processes, uint64_t now_ns)
{
	processes->next_roll_call_ns = now_ns + ROLL_CALL_INTERVAL_NS;
	vector_for_each(entry, &processes->table.entries) {
		struct process *process = entry->process;

		if (process->ended_ns)
			continue;
		if (process->is_missed)
			note_end(processes, process, now_ns);
		process->is_missed = kill(process->pid, 0) && errno == ESRCH;
	}
}

void processes_maintain(struct processes *processes, uint64_t now_ns)
{
	if (now_ns < MIN(processes->next_due_ns, processes->next_sweep_ns))
		return;
	processes->next_due_ns = UINT64_MAX;
	processes->next_sweep_ns = now_ns + LINGER_NS;
	processes->recent = NULL;
	if (now_ns >= processes->next_roll_call_ns)
		call_roll(processes, now_ns);
	if (process_table_forget_ended(&processes->table, now_ns - MIN(now_ns, LINGER_NS)))
		copier_note_live_files(processes->copier, process_table_list_files(&processes->table), 0);
	vector_for_each(entry, &processes->table.entries) {
		struct process *process = entry->process;

		if (!process->threads.count || process_is_withheld(process))
			continue;
		if (process->command_line_due_ns <= now_ns)
			check_command_line(processes, process, now_ns);
		processes->next_due_ns = MIN(processes->next_due_ns, process->command_line_due_ns);
	}
}

void processes_free(struct processes *processes)
{
	runtimes_free(&processes->runtimes);
	process_table_free(&processes->table);
	vector_free(&processes->detached);
	vector_free(&processes->scratch);
}
