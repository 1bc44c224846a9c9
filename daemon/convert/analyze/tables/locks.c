/* Waits by lock, by the site that waits, or by both the waiting and the releasing stack. */
#include "convert/analyze/tables/table_kind.h"
#include "convert/analyze/waits/lock_waits.h"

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

static void receive(void *context, const struct lock_wait *wait)
{
	struct locks *locks = context;
	uint32_t *site = vector_slot(&locks->sites, wait->stack);
	bool is_eagain = wait->span.has_result && wait->span.result == -EAGAIN;

	*site = *site ?: describe_site(locks->waits.pool, wait->stack);
	uint32_t parts[PART_COUNT] = {wait->stack, wait->releasing_stack, *site, wait->lock + 1};
	bool by_releaser = locks->common.view->releasers;
	uint64_t delay_ns = is_eagain ? 0 : wait->delay_ns;
	struct row *row =
		aggregator_add(&locks->rows, !is_eagain, delay_ns, locks->by_site ? *site : wait->lock, wait->kind,
			       by_releaser ? wait->stack : 0, by_releaser ? wait->releasing_stack : 0, wait->group);

	row->eagain += is_eagain;
	if (!is_eagain && wait->span.state == SPAN_WHOLE)
		vector_push(aggregator_durations(&locks->rows, row), wait->span.duration_ns);
	for (uint32_t part = 0; part < PART_COUNT; part++)
		add_share(locks, (struct share_key){row->id, part, parts[part]}, delay_ns);
}

static bool follows_from(const struct trace *trace, const struct schema *schema)
{
	return futex_calls_include(schema);
}

static struct error *start(void *self)
{
	struct locks *locks = self;

	locks->by_site = !strcasecmp(locks->common.view->by ?: "", "site");
	locks->waits = (struct lock_waits){.pool = locks->common.pool, .receive = receive, .context = locks};
	return NULL;
}

static struct error *add(void *self, struct event *event)
{
	struct locks *locks = self;

	lock_waits_add(&locks->waits, stream_schema(locks->common.stream, event), event);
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
	table_add_id(table, row->lock_count == 1 ? pool_add_string(pool, address) : 0);
	table_add_id(table, row->tops[PART_WAITING]);
	table_add_id(table, row->tops[PART_RELEASING]);
}

static struct error *finish(void *self)
{
	struct locks *locks = self;

	lock_waits_finish(&locks->waits);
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
}

const struct table_kind locks_table = {
	.row = "a lock, with the waits for it",
	.absence = "it has no futex calls with both their enter and their exit; capture with --events locks",
	.follows_from = follows_from,
	.size = sizeof(struct locks),
	.methods = {.start = start, .add = add, .finish = finish, .free = free_state},
	.needs_stacks = true,
};
