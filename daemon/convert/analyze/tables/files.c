/* Calls, bytes and latency by file. The time in the calls orders the rows, but the kernel's objects that exist to be
 * waited on, such as epoll sets, come last. */
#include "convert/analyze/tables/table_kind.h"

enum transfer { MOVES_NOTHING, READS, WRITES };

/* What is worked out once for each kind of call. */
struct file_call {
	uint32_t field_count, fields[2];
	enum transfer transfers[2]; /* for each of those, if the result is a number of bytes */
};

struct file_key {
	uint32_t file, schema, process_serial, group;
};

struct file_sum {
	SUM_BY(struct file_key);
	uint32_t task;
	uint64_t errors, field_weight, bytes[WRITES + 1];
	bool has_times, is_for_waiting;
	bool lacks_bytes[WRITES + 1]; /* a call that moves some has no result */
};

struct files {
	struct table_stage common;
	bool by_call, by_process;
	VECTOR(struct file_call) calls; /* by schema */
	AGGREGATOR(struct file_sum) rows;
};

static enum transfer transfer_of(const char *call, bool is_second)
{
	if (STRING_IS_ONE_OF(call, "sendfile", "sendfile64"))
		return is_second ? READS : WRITES;
	if (STRING_IS_ONE_OF(call, "splice", "tee", "copy_file_range"))
		return is_second ? WRITES : READS;
	if (STRING_IS_ONE_OF(call, "read", "readv", "pread64", "preadv", "preadv2", "recvfrom", "recvmsg"))
		return READS;
	if (STRING_IS_ONE_OF(call, "write", "writev", "pwrite64", "pwritev", "pwritev2", "sendto", "sendmsg"))
		return WRITES;
	return MOVES_NOTHING;
}

static struct file_call classify(const struct schema *schema)
{
	struct file_call call = {0};

	vector_for_each(field, &schema->fields) {
		if (!schema->call || field->kind != VALUE_TEXT || call.field_count == ARRAY_LENGTH(call.fields) ||
		    !STRING_IS_ONE_OF(field->name, "file", "other_file"))
			continue;
		call.transfers[call.field_count] = transfer_of(schema->call, call.field_count);
		call.fields[call.field_count++] = field - schema->fields.items;
	}
	return call;
}

static bool follows_from(const struct trace *trace, const struct schema *schema)
{
	return classify(schema).field_count;
}

static struct error *start(void *self)
{
	struct files *files = self;

	files->by_call = !strcasecmp(files->common.view->by ?: "", "call");
	files->by_process = !strcasecmp(files->common.view->by ?: "", "process");
	vector_for_each(schema, &files->common.stream->schemas)
		vector_push(&files->calls, classify(schema));
	return NULL;
}

static void add_call(struct files *files, const struct event *event, uint32_t file, enum transfer transfer)
{
	const struct span *span = &event->span;
	uint32_t process_serial = files->by_process ? pool_task(files->common.pool, event->task)->process_serial : 0;
	struct file_sum *row = aggregator_add(&files->rows, 1, event->weight, file, files->by_call ? event->schema : 0,
					      process_serial, event->group);

	if (row->count == 1)
		row->is_for_waiting = bytes_start_with(pool_bytes(files->common.pool, file), "anon_inode:");
	row->task = event->task;
	row->field_weight += event->field_weight;
	row->has_times |= span->state != SPAN_NONE;
	row->lacks_bytes[transfer] |= stream_schema(files->common.stream, event)->role != ROLE_CALL_ENTER;
	row->errors += span->has_result && span->result < 0 && span->result >= -ERROR_NUMBER_MAX;
	if (span->has_result && span->result > 0)
		row->bytes[transfer] += span->result;
	if (span->state == SPAN_WHOLE)
		vector_push(aggregator_durations(&files->rows, row), span->duration_ns);
}

/* A call that moves bytes between two files counts for both. */
static struct error *add(void *self, struct event *event)
{
	struct files *files = self;
	const struct schema *schema = stream_schema(files->common.stream, event);
	const struct file_call *call = &files->calls.items[event->schema];

	for (uint32_t index = 0; index < call->field_count && (!index || call->transfers[index]); index++) {
		struct value name = schema_read(schema, event, call->fields[index]);

		/* Others without a file name none, as with AT_FDCWD or an anonymous mapping. */
		if (name.kind || call->transfers[index])
			add_call(files, event, name.kind ? pool_add_bytes(files->common.pool, name.bytes) : 0,
				 call->transfers[index]);
	}
	return stage_pass(self, event);
}

static int compare_rows(const void *left, const void *right)
{
	const struct file_sum *a = left, *b = right;

	return COMPARE(b->field_weight, a->field_weight) ?: COMPARE(a->is_for_waiting, b->is_for_waiting) ?: COMPARE(b->weight, a->weight) ?: COMPARE(b->count, a->count) ?: COMPARE(a->id, b->id);
}

static struct error *finish(void *self)
{
	struct files *files = self;
	struct table *table = files->common.table;
	struct pool *pool = files->common.pool;
	const struct stream *stream = files->common.stream;

	if (stream->field_weight.name)
		TABLE_ADD_COLUMNS(table, {"weight", column_kind_of(stream->field_weight.kind)});
	TABLE_ADD_COLUMNS(table, {"calls", COLUMN_COUNT}, {"errors", COLUMN_COUNT}, {"read_bytes", COLUMN_BYTES},
			  {"written_bytes", COLUMN_BYTES}, {"total_ns", COLUMN_NS}, {"p50_ns", COLUMN_NS},
			  {"p99_ns", COLUMN_NS}, {"max_ns", COLUMN_NS});
	if (files->by_call)
		TABLE_ADD_COLUMNS(table, {"syscall", COLUMN_TEXT});
	if (files->by_process)
		TABLE_ADD_COLUMNS(table, {"pid", COLUMN_ID}, {"process", COLUMN_TEXT});
	table_add_group_columns(table, files->common.view);
	TABLE_ADD_COLUMNS(table, {"file", COLUMN_TEXT});
	vector_sort(&files->rows, compare_rows);
	vector_for_each(row, &files->rows) {
		if (stream->field_weight.name)
			table_add_sum(table, row->field_weight, stream->field_weight.decimals);
		table_add_number(table, (double)row->count);
		table_add_number_if(table, row->has_times, row->errors);
		table_add_number_if(table, !row->lacks_bytes[READS], row->bytes[READS]);
		table_add_number_if(table, !row->lacks_bytes[WRITES], row->bytes[WRITES]);
		table_add_number_if(table, row->has_times, row->weight);
		table_add_percentiles(table, aggregator_durations(&files->rows, row));
		if (files->by_call)
			table_add_id(table, pool_add_string(pool, stream->schemas.items[row->key.schema].call));
		if (files->by_process) {
			table_add_task_id(table, pool_task(pool, row->task)->pid);
			table_add_id(table, pool_task(pool, row->task)->process_name);
		}
		table_add_group(table, pool, files->common.view, row->key.group);
		table_add_id(table, row->key.file);
	}
	return NULL;
}

static void free_state(void *self)
{
	struct files *files = self;

	vector_free(&files->calls);
	aggregator_free(&files->rows);
}

const struct table_kind files_table = {
	.row = "a file, socket or pipe, with its calls, bytes and times",
	.absence = "it has no system call that names its file; capture with --events syscalls",
	.follows_from = follows_from,
	.size = sizeof(struct files),
	.methods = {.start = start, .add = add, .finish = finish, .free = free_state},
	.sums_field_weight = true,
};
