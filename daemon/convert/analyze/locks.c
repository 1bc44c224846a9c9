/* Waits by lock, by the site that waits, or by both the waiting and the releasing stack. */
#include "convert/analyze/lock_waits.h"
#include "convert/analyze/report.h"

#include <errno.h>

enum part { PART_WAITING, PART_RELEASING, PART_SITE, PART_LOCK, PART_COUNT };

/* How much of a row's time one stack, site or lock has. */
struct share_key {
	uint32_t row, part, id;
};

struct row {
	enum lock_kind kind;
	bool is_idle;
	uint64_t waits, wait_ns, eagain;
	duration_vector durations;
	uint32_t lock_count;
	uint32_t tops[PART_COUNT]; /* for locks, the id plus one */
	uint64_t top_ns[PART_COUNT];
};

struct locks {
	bool by_site, by_releaser;
	struct lock_waits waits;
	struct intern_table row_keys, share_keys;
	VECTOR(struct row) rows;
	VECTOR(uint64_t) shares;
	id_vector sites; /* for each stack, once known */
};

/* The call's own place, since one function may take several locks. */
static uint32_t describe_site(struct trace *trace, uint32_t stack)
{
	if (!stack)
		return trace_add_string(trace, "[no stack]");
	struct frame_place place = trace_own_frame(trace, stack);
	const struct location *location = place.location;
	const struct line *line = place.line;
	const struct function *function = frames_function(&trace->frames, line->function);
	AUTO_VECTOR byte_vector text = {0};

	if (location->is_named || !location->module)
		text_append_raw(&text, trace_string(trace, function->name));
	if (line->number)
		text_append_format(&text, " (%s:%u)", basename(trace_string(trace, function->file)), line->number);
	else if (location->module)
		text_append_format(&text, text.count ? " (%s+0x%llx)" : "%s+0x%llx",
				   trace_module_name(trace, location->module),
				   (unsigned long long)location->file_offset);
	return trace_add_string(trace, text_terminate(&text));
}

static void add_share(struct locks *locks, struct share_key key, uint64_t delay_ns)
{
	struct row *row = &locks->rows.items[key.row];
	uint32_t id = intern(&locks->share_keys, &key, sizeof(key));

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

	*site = *site ?: describe_site(locks->waits.trace, wait->stack);
	uint32_t parts[PART_COUNT] = {wait->stack, wait->releasing_stack, *site, wait->lock + 1};
	uint32_t key[] = {locks->by_site ? *site : wait->lock, wait->kind, locks->by_releaser ? wait->stack : 0,
			  locks->by_releaser ? wait->releasing_stack : 0};
	uint32_t id = intern(&locks->row_keys, key, sizeof(key));
	struct row *row = vector_slot(&locks->rows, id);

	row->kind = wait->kind;
	row->eagain += is_eagain;
	row->waits += !is_eagain;
	row->wait_ns += is_eagain ? 0 : wait->delay_ns;
	if (!is_eagain && wait->span.state == SPAN_WHOLE)
		vector_push(&row->durations, wait->span.duration_ns);
	for (uint32_t part = 0; part < PART_COUNT; part++)
		add_share(locks, (struct share_key){id, part, parts[part]}, is_eagain ? 0 : wait->delay_ns);
}

static bool is_in(const struct trace *trace)
{
	vector_for_each(schema, &trace->schemas)
		if (futex_calls_include(schema))
			return true;
	return false;
}

static struct error *start(struct report *report)
{
	struct locks *locks = report->state;

	if (*report->by && !STRING_IS_ONE_OF(report->by, "lock", "site"))
		return error_usage("--by: a row of this table is a lock or a site, not '%s'", report->by);
	if (json_object_get(report->view, "group_by"))
		return error_usage(
			"--group-by does not apply to the table of locks; it takes --by site and --releasers");
	locks->by_site = !strcmp(report->by, "site");
	locks->by_releaser = json_get_boolean(report->view, "releasers");
	locks->waits = (struct lock_waits){report->trace, receive, locks};
	if (is_in(report->trace))
		return NULL;
	return error_new("it has no futex calls with both their enter and their exit; capture with --events locks");
}

static void add(struct report *report, const struct event *event)
{
	lock_waits_add(&((struct locks *)report->state)->waits, event);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(a->is_idle, b->is_idle) ?: COMPARE(b->wait_ns, a->wait_ns) ?: COMPARE(b->eagain, a->eagain) ?: COMPARE(a->tops[PART_LOCK], b->tops[PART_LOCK]);
}

static void add_row(struct report *report, const struct locks *locks, struct row *row)
{
	const struct lock *lock = &locks->waits.locks.items[row->tops[PART_LOCK] - 1];
	AUTO_FREE char *address = string_format("0x%llx", (unsigned long long)lock->address);
	struct table *table = &report->table;
	bool has_site = row->tops[PART_WAITING];

	if (locks->by_site)
		table_add_id(table, row->tops[PART_SITE]);
	else
		table_add_id(table, lock->variable
					    ?: has_site ? row->tops[PART_SITE]
							: trace_add_string(report->trace, address));
	table_add_id(table, trace_add_string(report->trace, lock_kind_names[row->kind]));
	table_add_number(table, (double)row->waits);
	table_add_number(table, (double)row->wait_ns);
	table_add_percentiles(table, &row->durations);
	table_add_number(table, (double)row->eagain);
	table_add_number(table, row->lock_count);
	table_add_task_id(table, row->lock_count == 1 ? lock->pid : ID_UNKNOWN);
	table_add_id(table, row->lock_count == 1 ? trace_add_string(report->trace, address) : 0);
	table_add_id(table, row->tops[PART_WAITING]);
	table_add_id(table, row->tops[PART_RELEASING]);
}

static void finish(struct report *report)
{
	struct locks *locks = report->state;

	lock_waits_finish(&locks->waits);
	vector_for_each(row, &locks->rows)
		row->is_idle =
			row->kind > LOCK_RWLOCK && !(row->kind == LOCK_SEMAPHORE &&
						     locks->waits.locks.items[row->tops[PART_LOCK] - 1].is_handed_on);
	vector_sort(&locks->rows, compare_rows);
	TABLE_ADD_COLUMNS(&report->table, {"lock", COLUMN_TEXT}, {"kind", COLUMN_TEXT}, {"waits", COLUMN_COUNT},
			  {"wait_ns", COLUMN_NS}, {"p50_ns", COLUMN_NS}, {"p99_ns", COLUMN_NS}, {"max_ns", COLUMN_NS},
			  {"eagain", COLUMN_COUNT}, {"locks", COLUMN_COUNT, .is_detail = !locks->by_site},
			  {"pid", COLUMN_ID, .is_detail = true}, {"address", COLUMN_TEXT, .is_detail = true},
			  {"waiting_stack", COLUMN_STACK}, {"releasing_stack", COLUMN_STACK});
	vector_for_each(row, &locks->rows)
		add_row(report, locks, row);
}

static void free_state(void *state)
{
	struct locks *locks = state;

	vector_for_each(row, &locks->rows)
		vector_free(&row->durations);
	vector_free(&locks->rows);
	vector_free(&locks->shares);
	vector_free(&locks->sites);
	intern_table_free(&locks->row_keys);
	intern_table_free(&locks->share_keys);
	lock_waits_free(&locks->waits);
}

const struct report_kind locks_report = {"locks", sizeof(struct locks),		  true, start, add, finish, free_state,
					 is_in,	  "a lock, with the waits for it"};
