#include "convert/import/perfetto/tasks.h"

enum { TREE_PROCESS = 1, TREE_THREAD = 2 };
enum { TREE_PID = 1, TREE_PARENT = 2, TREE_ARGUMENT = 3, TREE_OLD_THREAD = 4, TREE_UID = 5 };
enum { TREE_TID = 1, TREE_THREAD_NAME = 2, TREE_THREAD_PID = 3 };
enum { DESCRIPTOR_PID = 1, DESCRIPTOR_ARGUMENT = 2, DESCRIPTOR_NAME = 6 };

/* A thread, and the process that has the same id. */
struct known_task {
	int32_t pid;
	uint32_t name;
	bool is_process, has_ended;
	struct task_description process;
	int64_t described_ns, created_ns; /* the first of each */
};

static const struct task_description no_description = {ID_UNKNOWN, ID_UNKNOWN, ID_UNKNOWN, ID_UNKNOWN};

static struct known_task *task_of(struct tasks *tasks, int32_t id)
{
	uint32_t index = intern(&tasks->known.keys, &id, sizeof(id));

	if (index == tasks->known.count)
		vector_push(&tasks->known, {id ? ID_UNKNOWN : 0, id ? 0 : pool_add_string(tasks->pool, "swapper"),
					    .process = no_description, INT64_MAX, INT64_MAX});
	return &tasks->known.items[index];
}

static void merge(struct task_description *to, const struct task_description *from, bool is_newer)
{
	const struct task_description *first = is_newer ? from : to, *second = is_newer ? to : from;
	struct task_description merged = *first;

	merged.pid = from->pid;
	merged.tid = ID_UNKNOWN;
	merged.parent_pid = first->parent_pid == ID_UNKNOWN ? second->parent_pid : first->parent_pid;
	merged.uid = first->uid == ID_UNKNOWN ? second->uid : first->uid;
	merged.stated_name = first->stated_name ?: second->stated_name;
	merged.name = merged.stated_name ?: first->name ?: second->name;
	merged.executable = first->executable ?: second->executable;
	merged.command_line = first->command_line ?: second->command_line;
	*to = merged;
}

static uint32_t *name_of_thread(struct tasks *tasks, int32_t pid, int32_t tid)
{
	int32_t key[] = {pid, tid};

	return map_slot(&tasks->thread_names, key);
}

void tasks_note_thread(struct tasks *tasks, int64_t time_ns, int32_t pid, int32_t tid)
{
	if (pid <= 0 || tid <= 0)
		return;
	struct known_task *task = task_of(tasks, tid);

	if (time_ns < task->described_ns) {
		task->pid = pid;
		task->described_ns = time_ns;
	}
}

static void describe(struct tasks *tasks, int64_t time_ns, struct task_description description)
{
	int32_t id = description.tid == ID_UNKNOWN ? description.pid : description.tid;

	if (description.tid != ID_UNKNOWN && description.name && !*name_of_thread(tasks, description.pid, id))
		*name_of_thread(tasks, description.pid, id) = description.name;
	if (id <= 0 || description.pid <= 0)
		return;
	tasks_note_thread(tasks, time_ns, description.pid, id);
	struct known_task *task = task_of(tasks, id);

	if (task->pid == description.pid && description.tid == ID_UNKNOWN) {
		task->is_process = true;
		merge(&task->process, &description, false);
	} else if (task->pid == description.pid) {
		task->name = task->name ?: description.name;
	}
	records_add(tasks->records, record_at(time_ns, RECORD_OF_TASK), bytes_of_object(&description));
}

void tasks_describe_thread(struct tasks *tasks, int64_t time_ns, int32_t pid, int32_t tid, struct bytes name)
{
	if (tid != ID_UNKNOWN)
		describe(tasks, time_ns,
			 (struct task_description){pid, tid, .name = pool_add_bytes(tasks->pool, name)});
}

void tasks_name_process(struct tasks *tasks, int64_t time_ns, int32_t pid, struct bytes name)
{
	struct task_description process = no_description;

	process.pid = pid;
	process.name = process.stated_name = pool_add_bytes(tasks->pool, name);
	describe(tasks, time_ns, process);
}

/* A kernel thread has its name in the place of the first argument, and that may have a slash too. A process that has
 * set its title has all its options there. */
static void read_arguments(struct pool *pool, struct bytes message, uint32_t number, struct task_description *out)
{
	AUTO_VECTOR byte_vector line = {0};

	for (struct wire_field field = wire_begin(message); wire_next_of(&field, number);) {
		byte_vector_append(&line, field.bytes.data, field.bytes.size);
		vector_push(&line, '\0');
	}
	out->command_line = pool_add_bytes(pool, vector_bytes(&line));
	const char *first = text_terminate(&line);
	char *options = strstr(first, " -");

	if (options)
		*options = '\0';
	out->executable = *first == '/' ? pool_add_string(pool, first) : 0;
	out->name = pool_add_string(pool, out->executable ? basename(first) : first);
}

void tasks_read_process(struct tasks *tasks, int64_t time_ns, struct bytes descriptor)
{
	struct task_description process = no_description;
	struct bytes name = wire_bytes(descriptor, DESCRIPTOR_NAME);

	process.pid = wire_id(descriptor, DESCRIPTOR_PID);
	read_arguments(tasks->pool, descriptor, DESCRIPTOR_ARGUMENT, &process);
	/* The SDK's default is the first argument. */
	if (name.size && !bytes_are_equal(name, wire_bytes(descriptor, DESCRIPTOR_ARGUMENT)))
		process.name = process.stated_name = pool_add_bytes(tasks->pool, name);
	describe(tasks, time_ns, process);
}

static void read_threads(struct tasks *tasks, int64_t time_ns, struct bytes message, uint32_t number, int32_t pid)
{
	for (struct wire_field field = wire_begin(message); wire_next_of(&field, number);)
		tasks_describe_thread(tasks, time_ns, pid ?: wire_id(field.bytes, TREE_THREAD_PID),
				      wire_id(field.bytes, TREE_TID), wire_bytes(field.bytes, TREE_THREAD_NAME));
}

void tasks_read_tree(struct tasks *tasks, int64_t time_ns, struct bytes tree)
{
	for (struct wire_field field = wire_begin(tree); wire_next_of(&field, TREE_PROCESS);) {
		struct task_description process = {wire_id(field.bytes, TREE_PID), ID_UNKNOWN,
						   wire_id(field.bytes, TREE_PARENT), wire_id(field.bytes, TREE_UID)};

		read_arguments(tasks->pool, field.bytes, TREE_ARGUMENT, &process);
		describe(tasks, time_ns, process);
		read_threads(tasks, time_ns, field.bytes, TREE_OLD_THREAD, process.pid);
	}
	read_threads(tasks, time_ns, tree, TREE_THREAD, 0);
}

void tasks_note_creation(struct tasks *tasks, int64_t time_ns, int32_t tid)
{
	struct known_task *task = task_of(tasks, tid);

	task->created_ns = time_ns < task->created_ns ? time_ns : task->created_ns;
}

static void tell(const struct tasks *tasks, enum process_change_kind kind, struct process_change change, uint32_t text)
{
	change.kind = kind;
	change.text = pool_bytes(tasks->pool, text);
	stage_change(tasks->sink, &change);
}

static void tell_of_process(const struct tasks *tasks, int64_t time_ns, const struct task_description *process)
{
	struct process_change change = {.time_ns = time_ns,
					.pid = process->pid,
					.tid = process->pid,
					.parent_pid = process->parent_pid,
					.uid = process->uid};

	if (process->name)
		tell(tasks, PROCESS_THREAD_NAME, change, process->name);
	if (process->command_line) {
		tell(tasks, PROCESS_EXECUTABLE, change, process->executable);
		tell(tasks, PROCESS_COMMAND_LINE, change, process->command_line);
	}
	if (process->parent_pid != ID_UNKNOWN)
		tell(tasks, PROCESS_PARENT, change, 0);
	if (process->uid != ID_UNKNOWN)
		tell(tasks, PROCESS_USER, change, 0);
}

void tasks_start(struct tasks *tasks, struct stage *sink)
{
	tasks->sink = sink;
	vector_for_each(task, &tasks->known) {
		if (!task->is_process || task->created_ns <= task->described_ns)
			continue;
		stage_change_process(sink, PROCESS_FOUND, TIME_BEFORE_ALL, task->pid, pool_bytes(tasks->pool, 0));
		tell_of_process(tasks, TIME_BEFORE_ALL, &task->process);
	}
}

void tasks_apply(struct tasks *tasks, int64_t time_ns, struct bytes payload)
{
	struct task_description description;

	memcpy(&description, payload.data, sizeof(description));
	int32_t id = description.tid == ID_UNKNOWN ? description.pid : description.tid;
	struct known_task *task = task_of(tasks, id);

	if (task->pid != ID_UNKNOWN && task->pid != description.pid)
		task->name = *name_of_thread(tasks, description.pid, id);
	task->pid = description.pid;
	if (description.tid != ID_UNKNOWN) {
		if (description.name)
			*name_of_thread(tasks, description.pid, id) = description.name;
		tasks_rename(tasks, time_ns, id, pool_bytes(tasks->pool, description.name));
		return;
	}
	merge(&task->process, &description, true);
	description.name = description.name ? task->process.name : 0;
	tell_of_process(tasks, time_ns, &description);
}

void tasks_create(struct tasks *tasks, int64_t time_ns, int32_t creator_tid, int32_t tid, bool is_thread)
{
	struct known_task creator = *task_of(tasks, creator_tid), *task = task_of(tasks, tid);

	/* Where its creator's process is not known, a later description may have told its own. */
	if (!is_thread || creator.pid != ID_UNKNOWN)
		task->pid = is_thread ? creator.pid : tid;
	task->name = 0;
	task->has_ended = false;
	task->process = no_description;
	if (task->pid != ID_UNKNOWN)
		tell(tasks, PROCESS_FORK,
		     (struct process_change){
			     .time_ns = time_ns, task->pid, tid, is_thread ? task->pid : creator.pid, creator_tid},
		     0);
}

void tasks_rename(struct tasks *tasks, int64_t time_ns, int32_t tid, struct bytes name)
{
	if (tid <= 0 || !name.size)
		return;
	struct pool *pool = tasks->pool;
	struct known_task *task = task_of(tasks, tid);

	if (bytes_are_equal(name, pool_bytes(pool, task->name)))
		return;
	task->name = pool_add_bytes(pool, name);
	if (task->pid == tid && !task->process.name)
		stage_change_process(tasks->sink, PROCESS_THREAD_NAME, time_ns, tid,
				     pool_bytes(tasks->pool, task->name));
}

void tasks_end(struct tasks *tasks, int64_t time_ns, int32_t tid)
{
	struct known_task *task = task_of(tasks, tid);

	if (task->pid > 0 && !task->has_ended)
		tell(tasks, PROCESS_THREAD_EXIT, (struct process_change){.time_ns = time_ns, task->pid, tid}, 0);
	task->has_ended = true;
}

void tasks_identify(struct tasks *tasks, struct event *event)
{
	int32_t id = event->tid == ID_UNKNOWN ? event->pid : event->tid;

	if (id == ID_UNKNOWN)
		return;
	const struct known_task *task = task_of(tasks, id);
	uint32_t name = event->tid == ID_UNKNOWN && task->process.name ? task->process.name : task->name;

	if (event->pid == ID_UNKNOWN)
		event->pid = task->pid;
	else if (event->tid != ID_UNKNOWN && (event->pid != task->pid || !event->tid))
		name = *name_of_thread(tasks, event->pid, id) ?: name;
	event->comm = pool_bytes(tasks->pool, name);
}

void tasks_free(struct tasks *tasks)
{
	map_free(&tasks->known);
	map_free(&tasks->thread_names);
}
