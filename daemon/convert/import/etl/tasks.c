#include "convert/import/etl/tasks.h"

static const struct etl_task *find_known(const etl_task_map *table, int32_t id)
{
	const struct etl_task *task = map_find(table, id);

	return task && task->is_known ? task : NULL;
}

static int32_t id_at(const etl_task_map *table, const struct etl_task *task)
{
	return *(const int32_t *)intern_key(&table->keys, task - table->items);
}

/* Gives its id, or a negative one. */
static int32_t read_task(struct pool *pool, enum etl_role role, struct etl_fields fields, struct etl_task *out)
{
	bool is_thread = role >= ETL_THREAD_START;
	struct value id = etl_field(fields, is_thread ? "ThreadID" : "ProcessID");
	int32_t parent = (int32_t)etl_field(fields, is_thread ? "ProcessID" : "ParentID").number;

	*out = (struct etl_task){
		.parent = MAX(parent, ID_UNKNOWN),
		.name = pool_add_bytes(pool, etl_field(fields, is_thread ? "ThreadName" : "ImageFileName").bytes),
		.command_line = is_thread ? 0 : pool_add_bytes(pool, etl_field(fields, "CommandLine").bytes),
		.is_known = true,
		.starts_in_trace = role == ETL_PROCESS_START || role == ETL_THREAD_START,
		.has_ended = role == ETL_PROCESS_END || role == ETL_THREAD_END,
	};
	return id.kind ? (int32_t)id.number : ID_UNKNOWN;
}

bool etl_tasks_survey(struct etl_tasks *tasks, enum etl_role role, struct etl_fields fields, int64_t ticks)
{
	struct etl_task task;
	int32_t id = read_task(tasks->pool, role, fields, &task);

	if (id < 0)
		return false;
	etl_task_map *table = role >= ETL_THREAD_START ? &tasks->threads : &tasks->processes;
	struct etl_task *first = map_slot(table, id);

	task.first_ticks = ticks;
	task.has_ended = false;
	task.name = role == ETL_THREAD_NAME ? 0 : task.name;
	if (!first->is_known || ticks < first->first_ticks || (ticks == first->first_ticks && task.starts_in_trace))
		*first = task;
	return true;
}

/* A process's changes have its id for their thread's, which Windows never gives to a thread but the idle ones. */
static void tell(const struct etl_tasks *tasks, struct stage *sink, struct process_change change,
		 enum process_change_kind kind, uint32_t text)
{
	change.kind = kind;
	change.text = pool_bytes(tasks->pool, text);
	stage_change(sink, &change);
}

void etl_tasks_announce(struct etl_tasks *tasks, struct stage *sink)
{
	struct process_change change = {.time_ns = TIME_BEFORE_ALL};

	if (!find_known(&tasks->processes, 0))
		tell(tasks, sink, change, PROCESS_FOUND, pool_add_string(tasks->pool, "Idle"));
	*map_slot(&tasks->threads, change.tid) = (struct etl_task){.is_known = true};
	vector_for_each(process, &tasks->processes) {
		change.pid = change.tid = id_at(&tasks->processes, process);
		change.parent_pid = change.parent_tid = process->parent;
		process->is_known = !process->starts_in_trace;
		if (!process->is_known)
			continue;
		tell(tasks, sink, change, PROCESS_FOUND, process->name);
		tell(tasks, sink, change, PROCESS_PARENT, 0);
		tell(tasks, sink, change, PROCESS_COMMAND_LINE, process->command_line);
	}
	vector_for_each(thread, &tasks->threads) {
		change.pid = thread->parent;
		change.tid = id_at(&tasks->threads, thread);
		thread->is_known = !thread->starts_in_trace;
		if (thread->is_known && thread->name)
			tell(tasks, sink, change, PROCESS_THREAD_NAME, thread->name);
	}
}

void etl_tasks_apply(struct etl_tasks *tasks, enum etl_role role, struct etl_fields fields, int64_t time_ns,
		     struct stage *sink)
{
	struct etl_task task;
	int32_t id = read_task(tasks->pool, role, fields, &task);
	bool is_thread = role >= ETL_THREAD_START;
	etl_task_map *table = is_thread ? &tasks->threads : &tasks->processes;
	struct process_change change = {.time_ns = time_ns,
					.pid = is_thread ? task.parent : id,
					.tid = id,
					.parent_pid = task.parent,
					.parent_tid = task.parent};

	if (id < 0)
		return;
	*map_slot(table, id) = task;
	if (task.starts_in_trace && id != task.parent)
		tell(tasks, sink, change, PROCESS_FORK, 0);
	if (role == ETL_PROCESS_START) {
		tell(tasks, sink, change, PROCESS_EXEC, task.name);
		tell(tasks, sink, change, PROCESS_COMMAND_LINE, task.command_line);
	}
	if (is_thread && task.name && id != task.parent)
		tell(tasks, sink, change, PROCESS_THREAD_NAME, task.name);
	if (task.has_ended)
		tell(tasks, sink, change, is_thread ? PROCESS_THREAD_EXIT : PROCESS_EXIT, 0);
}

static int32_t read_id(struct bytes payload, uint16_t offset, int32_t fallback)
{
	struct cursor in = cursor_at(payload, offset);
	int32_t id = (int32_t)cursor_u32(&in);

	return in.overrun ? fallback : MAX(id, ID_UNKNOWN);
}

void etl_tasks_identify(const struct etl_tasks *tasks, const struct etl_kind *kind, const struct etl_record *record,
			struct event *event)
{
	int32_t tid = read_id(record->payload, kind->tid_offset, record->tid);
	const struct etl_task *thread = tid == ID_UNKNOWN ? NULL : find_known(&tasks->threads, tid);
	int32_t own_pid = thread ? thread->parent : ID_UNKNOWN;

	if (tid == record->tid && (!thread || thread->has_ended))
		own_pid = record->pid;

	event->pid = read_id(record->payload, kind->pid_offset, tid == record->tid ? record->pid : own_pid);
	event->pid = event->pid == ID_UNKNOWN ? own_pid : event->pid;
	/* A thread may log what is about another process. */
	event->tid = kind->tid_offset != ETL_NO_OFFSET || event->pid == own_pid ? tid : ID_UNKNOWN;
}

bool etl_tasks_process_starts_in_trace(const struct etl_tasks *tasks, int32_t pid)
{
	const struct etl_task *process = map_find(&tasks->processes, pid);

	return process && process->starts_in_trace;
}

int32_t etl_tasks_process_of(const struct etl_tasks *tasks, int32_t tid)
{
	const struct etl_task *thread = find_known(&tasks->threads, tid);

	return thread ? thread->parent : ID_UNKNOWN;
}

const char *etl_tasks_process_name(const struct etl_tasks *tasks, int32_t pid)
{
	const struct etl_task *process = find_known(&tasks->processes, pid);

	return pool_string(tasks->pool, process ? process->name : 0);
}

void etl_tasks_free(struct etl_tasks *tasks)
{
	map_free(&tasks->processes);
	map_free(&tasks->threads);
}
