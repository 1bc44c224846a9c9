/* Waits by lock, by the site that waits, or by both the waiting and the releasing stack. */
#include "convert/analyze/tables/table_kind.h"
#include "convert/analyze/waits/lock_waits.h"
#include "convert/analyze/why/holders.h"
#include "convert/model/own_frames.h"

enum part { PART_WAITING, PART_RELEASING, PART_SITE, PART_LOCK, PART_COUNT };

/* How much of a row's time one stack, site or lock has. */
struct share_key {
	uint32_t row, part, id;
};

struct row_key {
	uint32_t lock_or_site, kind, stack, releasing_stack, group;
};

struct row {
	SUM_BY(struct row_key); /* of the waits that did not return at once */
	bool is_idle;
	uint64_t eagain;
	uint32_t lock_count;
	uint32_t tops[PART_COUNT]; /* for locks, the id plus one */
	uint64_t top_ns[PART_COUNT];
};

struct locks {
	struct table_stage common;
	bool by_site;
	bool has_calls; /* which then give the waits, since they also have those that never slept */
	struct holders holders;
	struct lock_waits waits;
	AGGREGATOR(struct row) rows;
	MAP(uint64_t) shares;
	id_vector sites; /* for each stack, once known */
};

/* The call's own place, since one function may take several locks. */
static uint32_t describe_site(struct pool *pool, uint32_t stack)
{
	if (!stack)
		return pool_add_string(pool, "[no stack]");
	struct frame_place place = pool_own_frame(pool, stack);
	const struct location *location = place.location;
	const struct line *line = place.line;
	const struct function *function = frames_function(&pool->frames, line->function);
	AUTO_VECTOR byte_vector text = {0};

	if (location->is_named || !location->module)
		text_append_raw(&text, pool_string(pool, function->name));
	if (line->number)
		text_append_format(&text, " (%s:%u)", basename(pool_string(pool, function->file)), line->number);
	else if (location->module)
		text_append_format(&text, text.count ? " (%s+0x%llx)" : "%s+0x%llx",
				   pool_module_name(pool, location->module), (unsigned long long)location->file_offset);
	return pool_add_string(pool, text_terminate(&text));
}

static void add_share(struct locks *locks, struct share_key key, uint64_t delay_ns)
{
	struct row *row = &locks->rows.items[key.row];
	uint32_t id = intern(&locks->shares.keys, &key, sizeof(key));

	row->lock_count += key.part == PART_LOCK && id == locks->shares.count;
	uint64_t total_ns = *vector_slot(&locks->shares, id) += delay_ns;

	if (key.id && total_ns >= row->top_ns[key.part]) {
		row->tops[key.part] = key.id;
		row->top_ns[key.part] = total_ns;
	}
}

static void add_wait(struct locks *locks, const struct lock_wait *wait)
{
	uint32_t *site = vector_slot(&locks->sites, wait->stack);

	*site = *site ?: describe_site(locks->waits.pool, wait->stack);
	uint32_t parts[PART_COUNT] = {wait->stack, wait->releasing_stack, *site, wait->lock + 1};
	bool by_releaser = locks->common.view->releasers;
	uint64_t delay_ns = wait->is_eagain ? 0 : wait->delay_ns;
	enum lock_kind kind = locks->by_site && wait->has_timed_out
				      ? LOCK_SLEEP
				      : lock_kind_of(&locks->waits.locks.items[wait->lock]);
	struct row *row =
		aggregator_add(&locks->rows, !wait->is_eagain, delay_ns, locks->by_site ? *site : wait->lock, kind,
			       by_releaser ? wait->stack : 0, by_releaser ? wait->releasing_stack : 0, wait->group);

	row->eagain += wait->is_eagain;
	if (!wait->is_eagain && wait->is_whole)
		vector_push(aggregator_durations(&locks->rows, row), (uint64_t)wait->time.end_ns - wait->time.start_ns);
	for (uint32_t part = 0; part < PART_COUNT; part++)
		add_share(locks, (struct share_key){row->id, part, parts[part]}, delay_ns);
	if (wait->thread && delay_ns)
		holders_add_wait(&locks->holders, row->id, wait->thread, wait->time);
}

static bool follows_from(const struct trace *trace, const struct schema *schema)
{
	return futex_calls_include(schema) || (schema->has_wakers && !schema->is_derived);
}

static struct error *start(void *self)
{
	struct locks *locks = self;

	locks->by_site = !strcasecmp(locks->common.view->by ?: "", "site");
	locks->waits.pool = locks->common.pool;
	vector_for_each(schema, &locks->common.stream->schemas)
		locks->has_calls |= schema->is_selected && futex_calls_include(schema);
	return NULL;
}

static struct error *add(void *self, struct event *event)
{
	struct locks *locks = self;
	const struct schema *schema = stream_schema(locks->common.stream, event);
	struct timelines *timelines = locks->common.timelines;
	bool is_call = futex_calls_include(schema);
	uint32_t thread = timelines && (is_call || event->wait) ? timelines_thread_of(timelines, event) : 0;

	if (is_call)
		lock_waits_add_call(&locks->waits, schema, event, thread);
	else if (!locks->has_calls)
		lock_waits_add_off_cpu(&locks->waits, event, thread);
	return stage_pass(self, event);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(a->is_idle, b->is_idle) ?: COMPARE(b->weight, a->weight) ?: COMPARE(b->eagain, a->eagain) ?: COMPARE(a->tops[PART_LOCK], b->tops[PART_LOCK]);
}

static void add_row(struct locks *locks, struct row *row)
{
	const struct lock *lock = &locks->waits.locks.items[row->tops[PART_LOCK] - 1];
	AUTO_FREE char *address = string_format("0x%llx", (unsigned long long)lock->address);
	struct table *table = locks->common.table;
	struct pool *pool = locks->common.pool;

	table_add_group(table, pool, locks->common.view, row->key.group);
	if (!locks->by_site && lock->variable)
		table_add_id(table, lock->variable);
	else if (locks->by_site || row->tops[PART_WAITING])
		table_add_id(table, row->tops[PART_SITE]);
	else
		table_add_id(table, pool_add_string(pool, address));
	table_add_id(table, pool_add_string(pool, lock_kind_names[row->key.kind]));
	table_add_number(table, (double)row->count);
	table_add_number(table, (double)row->weight);
	table_add_percentiles(table, aggregator_durations(&locks->rows, row));
	table_add_number(table, (double)row->eagain);
	table_add_number(table, row->lock_count);
	table_add_task_id(table, row->lock_count == 1 ? lock->pid : ID_UNKNOWN);
	table_add_id(table, row->lock_count == 1 && lock->address ? pool_add_string(pool, address) : 0);
	table_add_id(table, row->tops[PART_WAITING]);
	table_add_id(table, row->tops[PART_RELEASING]);
	holders_add_cells(&locks->holders, table, row->id);
}

/* Only the waiting stack is judged, so that a wait keeps its releaser. Says whether the wait is taken. */
static bool filter_wait(struct stack_filter *filter, struct lock_wait *wait)
{
	if (!view_filters_stacks(filter->view))
		return true;
	wait->stack = stack_filter_rewrite(filter, wait->stack);
	wait->releasing_stack = stack_filter_rewrite(filter, wait->releasing_stack);
	return stack_filter_takes(filter, stack_filter_match(filter, wait->whole_stack), 1);
}

static struct error *finish(void *self)
{
	struct locks *locks = self;

	lock_waits_finish(&locks->waits);
	holders_init(&locks->holders, locks->common.timelines);
	vector_for_each(wait, &locks->waits.waits)
		if (filter_wait(locks->common.filter, wait))
			add_wait(locks, wait);
	if (locks->waits.waits.count && !locks->rows.count)
		diagnostics_warn(locks->common.diagnostics, "--focus and --ignore have left none of the waits");
	holders_finish(&locks->holders, locks->common.filter);
	vector_for_each(row, &locks->rows)
		row->is_idle = row->key.kind > LOCK_RWLOCK &&
			       !(row->key.kind == LOCK_SEMAPHORE &&
				 locks->waits.locks.items[row->tops[PART_LOCK] - 1].is_handed_on);
	vector_sort(&locks->rows, compare_rows);
	table_add_group_columns(locks->common.table, locks->common.view);
	TABLE_ADD_COLUMNS(locks->common.table, {"lock", COLUMN_TEXT}, {"kind", COLUMN_TEXT}, {"waits", COLUMN_COUNT},
			  {"wait_ns", COLUMN_NS}, {"p50_ns", COLUMN_NS}, {"p99_ns", COLUMN_NS}, {"max_ns", COLUMN_NS},
			  {"eagain", COLUMN_COUNT}, {"locks", COLUMN_COUNT, .is_detail = !locks->by_site},
			  {"pid", COLUMN_ID, .is_detail = true}, {"address", COLUMN_TEXT, .is_detail = true},
			  {"waiting_stack", COLUMN_STACK}, {"releasing_stack", COLUMN_STACK});
	holders_add_columns(&locks->holders, locks->common.table);
	vector_for_each(row, &locks->rows)
		add_row(locks, row);
	return NULL;
}

static void free_state(void *self)
{
	struct locks *locks = self;

	aggregator_free(&locks->rows);
	map_free(&locks->shares);
	vector_free(&locks->sites);
	lock_waits_free(&locks->waits);
	holders_free(&locks->holders);
}

const struct table_kind locks_table = {
	.row = "a lock, with the waits for it",
	.absence = "it has no futex calls with both their enter and their exit; capture with --events locks, or waits",
	.follows_from = follows_from,
	.size = sizeof(struct locks),
	.methods = {.start = start, .add = add, .finish = finish, .free = free_state},
	.needs_stacks = true,
	.follows_waits = true,
	.filters_stacks = true,
};
