/* Each process that a source tells of, or that has an event in it. */
#include "convert/analyze/tables/rows.h"

struct process {
	int32_t pid, parent_pid;
	int64_t uid; /* or -1 */
	uint32_t name, executable, command_line;
	int64_t start_ns, end_ns;
	bool has_ended;
};

struct processes {
	struct table_stage rows;
	MAP(uint32_t) current; /* for each pid: its latest process, plus one */
	VECTOR(struct process) all;
	byte_vector text;
};

static bool reads(const struct trace *trace, const struct schema *schema)
{
	return !trace->has_no_tasks && !schema->is_extra;
}

static struct process *process_of(struct processes *processes, int32_t pid, bool is_new)
{
	uint32_t *current = map_slot(&processes->current, pid);

	if (!*current || is_new) {
		vector_push(&processes->all, {pid, ID_UNKNOWN, -1, .start_ns = TIME_BEFORE_ALL});
		*current = processes->all.count;
	}
	return &processes->all.items[*current - 1];
}

static struct process *find(const struct processes *processes, int32_t pid)
{
	const uint32_t *current = map_find(&processes->current, pid);

	return current && *current ? &processes->all.items[*current - 1] : NULL;
}

static struct error *take(void *self, struct event *event)
{
	struct table_stage *rows = self;
	const struct task *task = pool_task(rows->pool, event->task);

	if (task->pid == ID_UNKNOWN || event->is_foreign)
		return NULL;
	struct process *process = process_of(self, task->pid, false);

	process->name = process->name && !task->executable ? process->name : task->process_name;
	process->executable = process->executable ?: task->executable;
	return NULL;
}

static void fork_process(struct processes *processes, const struct process_change *change)
{
	const struct process *known = find(processes, change->parent_pid);
	struct process parent = known ? *known : (struct process){.uid = -1};

	/* CPUs' clocks differ a little, so an event of it may have come first. */
	known = find(processes, change->pid);
	*process_of(processes, change->pid, known && (known->has_ended || known->parent_pid != ID_UNKNOWN)) =
		(struct process){change->pid,	    change->parent_pid,	 parent.uid,	 parent.name,
				 parent.executable, parent.command_line, change->time_ns};
}

static void change(void *self, const struct process_change *change)
{
	struct processes *processes = self;

	if (change->kind == PROCESS_RUN)
		processes->current.count = 0;
	if (change->kind >= PROCESS_KERNEL_CODE || change->pid < 0)
		return;
	if (change->kind == PROCESS_FORK && change->pid == change->tid) {
		fork_process(processes, change);
		return;
	}
	const struct process *known = find(processes, change->pid);
	struct process *process =
		process_of(processes, change->pid, change->kind == PROCESS_FOUND && known && known->has_ended);
	uint32_t text = change->kind == PROCESS_MAP ? 0 : pool_add_bytes(processes->rows.pool, change->text);

	switch (change->kind) {
	case PROCESS_EXEC:
		/* A command that is recorded is first seen here. */
		process->start_ns = known ? process->start_ns : change->time_ns;
		*process = (struct process){process->pid, process->parent_pid, process->uid, text,
					    .start_ns = process->start_ns};
		break;
	case PROCESS_FOUND:
	case PROCESS_THREAD_NAME:
		process->name = text && change->tid == change->pid ? text : process->name;
		break;
	case PROCESS_EXECUTABLE:
		process->executable = text;
		break;
	case PROCESS_COMMAND_LINE:
		process->command_line = text;
		break;
	case PROCESS_PARENT:
		process->parent_pid = process->parent_pid == ID_UNKNOWN ? change->parent_pid : process->parent_pid;
		break;
	case PROCESS_USER:
		process->uid = change->uid;
		break;
	case PROCESS_EXIT:
	case PROCESS_THREAD_EXIT:
		/* Other threads may outlast the main one. */
		process->has_ended |= change->kind == PROCESS_EXIT || change->tid == change->pid;
		process->end_ns = change->time_ns;
		break;
	default:
		break;
	}
}

static struct value join_arguments(byte_vector *text, struct bytes line)
{
	text->count = 0;
	byte_vector_append(text, line.data, line.size);
	while (text->count && !text->items[text->count - 1])
		text->count--;
	vector_for_each(byte, text)
		*byte = *byte ?: ' ';
	return (struct value){text->count ? VALUE_TEXT : VALUE_NULL, .bytes = vector_bytes(text)};
}

static struct error *finish(void *self)
{
	struct table_stage *rows = self;
	struct processes *processes = self;

	vector_for_each(process, &processes->all) {
		struct task task = {.pid = process->pid,
				    .tid = process->pid,
				    .process_name = process->name,
				    .thread_name = process->name,
				    .executable = process->executable};
		struct span span = span_between(process->start_ns,
						process->has_ended ? process->end_ns : MAX(rows->trace->duration_ns, 1),
						SPAN_WHOLE);

		ROWS_ADD(rows, ((struct row){span, ID_UNKNOWN, pool_add_task(rows->pool, task), process->pid}),
			 value_if(process->parent_pid != ID_UNKNOWN, VALUE_SIGNED, process->parent_pid),
			 value_if(process->uid >= 0, VALUE_SIGNED, process->uid),
			 value_if(process->has_ended, VALUE_SIGNED, process->end_ns),
			 join_arguments(&processes->text, pool_bytes(rows->pool, process->command_line)));
	}
	return NULL;
}

static void free_state(void *self)
{
	struct processes *processes = self;

	map_free(&processes->current);
	vector_free(&processes->all);
	vector_free(&processes->text);
}

static const struct column columns[] = {
	{"pid", COLUMN_ID},
	{"parent_pid", COLUMN_ID},
	{"uid", COLUMN_ID},
	{"start_ns", COLUMN_TIME},
	{"end_ns", COLUMN_TIME},
	{"process", COLUMN_TEXT},
	{"command_line", COLUMN_TEXT},
	{0},
};

const struct table_kind processes_table = {
	.row = "a process",
	.absence = "records with their times",
	.follows_from = reads,
	.size = sizeof(struct processes),
	.methods = {.add = take, .change = change, .finish = finish, .free = free_state},
	.columns = columns,
	.timing = TIMED_BY_OVERLAP,
};
