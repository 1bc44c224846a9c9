/* A counter's value, from one reading to the next. */
#include "convert/analyze/tables/rows.h"

/* Events that are one reading each. Members are the names of their fields, but for the unit. */
static const struct reading_kind {
	const char *event, *value, *unit;
	const char *name, *instance; /* what tells its counters apart */
	const char *pid;	     /* "" for a counter of the event's own process, and NULL for one of none */
} kinds[] = {
	{"counter", "value", NULL, "name", "track", ""},
	{"rss_stat", "size", "bytes", "member", "mm_id", ""},
	{"rss_stat_throttled", "size", "bytes", "member", "mm_id", ""},
	{"oom_score_adj_update", "oom_score_adj", "", NULL, NULL, "pid"},
	{"gpu_mem_total", "size", "bytes", NULL, "gpu_id", "pid"},
	{"gpu_frequency", "state", "kHz", NULL, "gpu_id"},
	{"clock_set_rate", "state", "Hz", "name"},
	{"thermal_temperature", "temp", "mC", "thermal_zone"},
};

/* It has no padding. */
struct counter_key {
	uint64_t instance;
	uint32_t schema, name;
	int32_t pid, tid;
};

struct counter {
	bool is_open;
	int64_t start_ns;
	uint64_t order;
	uint32_t task, unit;
	struct value value;
	char real[32]; /* the value's text, where it is no integer */
};

struct counters {
	struct table_stage rows;
	MAP(struct counter) counters;
	uint64_t count;
};

static const struct reading_kind *kind_of(const struct schema *schema)
{
	for (size_t index = 0; index < ARRAY_LENGTH(kinds); index++)
		if (schema_is_called(schema, kinds[index].event) && (index || !strchr(schema->name, ':')))
			return &kinds[index];
	return NULL;
}

static bool reads(const struct trace *trace, const struct schema *schema)
{
	vector_for_each(field, &schema->fields)
		if (field->counter_unit)
			return true;
	return kind_of(schema);
}

static void end(struct counters *all, uint32_t id, int64_t end_ns, enum span_state how)
{
	struct table_stage *rows = &all->rows;
	const struct counter_key *key = intern_key(&all->counters.keys, id);
	const struct counter *counter = &all->counters.items[id];
	struct value value = counter->value;

	value.bytes = bytes_of_string(counter->real);
	if (counter->is_open)
		ROWS_ADD(rows,
			 ((struct row){span_between(counter->start_ns, end_ns, how), ID_UNKNOWN, counter->task,
				       counter->order}),
			 value_of_text(rows->trace->schemas.items[key->schema].name),
			 pool_string_value(rows->pool, key->name), value, pool_string_value(rows->pool, counter->unit));
}

static void set(struct counters *all, const struct event *event, struct counter_key key, uint32_t task, uint32_t unit,
		struct value value)
{
	if (!value.kind || (value.kind >= VALUE_TEXT &&
			    (value.kind != VALUE_JSON || value.bytes.size >= sizeof(all->counters.items->real))))
		return;
	uint32_t id = intern(&all->counters.keys, &key, sizeof(key));
	struct counter *counter = vector_slot(&all->counters, id);

	end(all, id, event->time_ns, SPAN_WHOLE);
	*counter = (struct counter){true, event->time_ns, all->count++, task, unit, value};
	if (value.kind == VALUE_JSON)
		memcpy(counter->real, value.bytes.data, value.bytes.size);
}

static uint32_t name_of(struct table_stage *rows, const struct reading_kind *kind, const struct event *event)
{
	static const char *const members[] = {"rss_file", "rss_anon", "swap", "rss_shmem"};
	struct value name = kind->name ? rows_read(rows, event, kind->name) : (struct value){VALUE_NULL};

	if (name.kind == VALUE_TEXT)
		return pool_add_bytes(rows->pool, name.bytes);
	return pool_add_string(rows->pool,
			       name.kind && name.number < ARRAY_LENGTH(members) ? members[name.number] : kind->event);
}

/* A counter that the kernel's event tells of is of a whole process, which need not be the event's. */
static uint32_t task_of_process(struct table_stage *rows, const struct event *event, int32_t pid)
{
	struct task task = *pool_task(rows->pool, event->task);

	if (pid != task.pid || pid == ID_UNKNOWN)
		return rows_add_task(rows, pid, ID_UNKNOWN, 0);
	task.tid = ID_UNKNOWN;
	task.thread_serial = task.thread_name = 0;
	return pool_add_task(rows->pool, task);
}

static void take_reading(struct counters *all, const struct reading_kind *kind, const struct event *event)
{
	struct table_stage *rows = &all->rows;
	struct counter_key key = {kind->instance ? rows_read(rows, event, kind->instance).number : 0, event->schema,
				  name_of(rows, kind, event), kind->pid ? event->pid : ID_UNKNOWN,
				  kind->unit ? ID_UNKNOWN : event->tid};
	struct value is_own = rows_read(rows, event, "curr");

	if (kind->pid && *kind->pid)
		key.pid = (int32_t)rows_read(rows, event, kind->pid).number ?: ID_UNKNOWN;
	if (is_own.kind && !is_own.number)
		key.pid = ID_UNKNOWN;
	uint32_t task = kind->unit ? task_of_process(rows, event, key.pid) : event->task;

	/* Whoever changes a process's memory, it is one counter. */
	if (is_own.kind)
		key.pid = 0;
	set(all, event, key, task,
	    kind->unit ? pool_add_string(rows->pool, kind->unit)
		       : pool_add_bytes(rows->pool, rows_read(rows, event, "unit").bytes),
	    rows_read(rows, event, kind->value));
}

static struct error *take(void *self, struct event *event)
{
	struct counters *all = self;
	const struct schema *schema = stream_schema(all->rows.stream, event);
	const struct reading_kind *kind = kind_of(schema);

	if (kind)
		take_reading(all, kind, event);
	vector_for_each(field, &schema->fields)
		if (field->counter_unit)
			set(all, event,
			    (struct counter_key){0, event->schema, pool_add_string(all->rows.pool, field->name),
						 event->pid, event->tid},
			    event->task, pool_add_string(all->rows.pool, field->counter_unit),
			    schema_read(schema, event, field - schema->fields.items));
	return NULL;
}

static struct error *finish(void *self)
{
	struct counters *all = self;

	for (uint32_t id = 0; id < all->counters.count; id++)
		end(all, id, all->rows.trace->duration_ns, SPAN_CLIPPED);
	return NULL;
}

static void free_state(void *self)
{
	struct counters *all = self;

	map_free(&all->counters);
}

static const struct column columns[] = {
	{"start_ns", COLUMN_TIME},
	{"duration_ns", COLUMN_NS},
	{"pid", COLUMN_ID},
	{"tid", COLUMN_ID, .is_detail = true},
	{"process", COLUMN_TEXT},
	{"source", COLUMN_TEXT},
	{"name", COLUMN_TEXT},
	{"value", COLUMN_EXACT},
	{"unit", COLUMN_TEXT},
	{"clipped", COLUMN_ID, .is_detail = true},
	{0},
};

const struct table_kind counters_table = {
	.row = "a counter's value",
	.absence = "Perfetto's counters, or an event such as kmem:rss_stat",
	.follows_from = reads,
	.size = sizeof(struct counters),
	.methods = {.add = take, .finish = finish, .free = free_state},
	.columns = columns,
	.timing = TIMED_AND_CUT,
};
