/* A row for each request to a disk: from the event `disk`, from the block layer's tracepoints, or from an ETL trace's
 * events of a request's start and end. */
#include "base/text.h"
#include "convert/analyze/tables/rows.h"

enum { SECTOR_SIZE = 512, DEVICE_MINOR_BITS = 20 };

enum request_part { NOT_OF_A_REQUEST, WHOLE_REQUEST, QUEUED, ISSUED, COMPLETED, WINDOWS_START, WINDOWS_END, LOSS };

struct request_key {
	uint64_t device, sector; /* on Windows, the second is the request's address */
};

struct open_request {
	enum request_part last_part;
	int64_t start_ns;
	int32_t cpu;
	uint32_t task;
	uint64_t loss_count;
};

struct disk {
	struct table_stage rows;
	byte_vector parts; /* by schema */
	MAP(struct open_request) requests;
	uint64_t row_count, loss_count, unpaired_count;
	byte_vector device;
};

static enum request_part part_of(const struct schema *schema)
{
	static const struct {
		const char *ending;
		enum request_part part;
	} parts[] = {{"block_rq_insert", QUEUED},	  {"block_rq_issue", ISSUED},
		     {"block_rq_complete", COMPLETED},	  {"DiskIO/ReadInit", WINDOWS_START},
		     {"DiskIO/WriteInit", WINDOWS_START}, {"DiskIO/FlushInit", WINDOWS_START},
		     {"DiskIO/Read", WINDOWS_END},	  {"DiskIO/Write", WINDOWS_END},
		     {"DiskIO/FlushBuffers", WINDOWS_END}};

	if (schema->role == ROLE_OPERATION)
		return !strcmp(schema->name, "disk") ? WHOLE_REQUEST : NOT_OF_A_REQUEST;
	for (size_t index = 0; index < ARRAY_LENGTH(parts); index++)
		if (string_ends_with(schema->name, parts[index].ending))
			return parts[index].part;
	return schema->role == ROLE_LOSS ? LOSS : NOT_OF_A_REQUEST;
}

static bool has_part(const struct trace *trace, enum request_part part)
{
	vector_for_each(schema, &trace->schemas)
		if (part_of(schema) == part)
			return true;
	return false;
}

/* Where a session has `disk`, the tracepoints would give its requests again. */
static bool reads(const struct trace *trace, const struct schema *schema)
{
	return has_part(trace, WHOLE_REQUEST) ? part_of(schema) == WHOLE_REQUEST : part_of(schema) != NOT_OF_A_REQUEST;
}

static bool follows_from(const struct trace *trace, const struct schema *schema)
{
	enum request_part part = part_of(schema);

	return part == WHOLE_REQUEST || (part == ISSUED && has_part(trace, COMPLETED)) ||
	       (part == WINDOWS_START && has_part(trace, WINDOWS_END));
}

static struct error *start(void *self)
{
	struct disk *disk = self;

	vector_for_each(schema, &disk->rows.trace->schemas)
		vector_push(&disk->parts, part_of(schema));
	return NULL;
}

static void begin_request(struct disk *disk, struct request_key key, const struct event *event, enum request_part part)
{
	struct open_request *request = map_slot(&disk->requests, key);

	/* Any task may hand a queued request to the device. */
	if (part == ISSUED && request->last_part == QUEUED)
		request->last_part = ISSUED;
	else
		*request = (struct open_request){part, event->time_ns, event->cpu, event->task, disk->loss_count};
}

/* Says whether its start is known. */
static bool end_request(struct disk *disk, struct request_key key, const struct event *event, struct row *out)
{
	struct open_request *request = map_find(&disk->requests, key);

	if (!request || !request->last_part)
		return false;
	request->last_part = NOT_OF_A_REQUEST;
	*out = (struct row){span_between(request->start_ns, event->time_ns, SPAN_WHOLE), request->cpu, request->task,
			    disk->row_count++};
	return request->loss_count == disk->loss_count;
}

/* The letters are blktrace's: an F in front of another is a flush before the request. LTTng has flags instead. */
static const char *name_operation(struct value letters, uint64_t sector_count)
{
	enum { LTTNG_WRITE = 1 << 0, LTTNG_DISCARD = 1 << 1, LTTNG_READ = 1 << 2 };

	if (!sector_count)
		return "flush";
	if (letters.kind != VALUE_TEXT)
		return letters.number & LTTNG_DISCARD ? "discard"
		       : letters.number & LTTNG_WRITE ? "write"
		       : letters.number & LTTNG_READ  ? "read"
						      : "other";
	if (memchr(letters.bytes.data, 'D', letters.bytes.size))
		return "discard";
	if (memchr(letters.bytes.data, 'W', letters.bytes.size))
		return "write";
	return memchr(letters.bytes.data, 'R', letters.bytes.size) ? "read" : "other";
}

static void take_tracepoint(struct disk *disk, const struct event *event, enum request_part part)
{
	struct value letters = rows_read(&disk->rows, event, "rwbs"), error = rows_read(&disk->rows, event, "error");
	uint64_t sector_count = rows_read(&disk->rows, event, "nr_sector").number;
	struct request_key key = {rows_read(&disk->rows, event, "dev").number,
				  sector_count ? rows_read(&disk->rows, event, "sector").number : UINT64_MAX};
	struct row row;

	/* A write that has waited for a flush is reported once more, without sectors. */
	if (!sector_count && letters.kind == VALUE_TEXT && !bytes_start_with(letters.bytes, "FF"))
		return;
	if (part != COMPLETED) {
		begin_request(disk, key, event, part);
		return;
	}
	if (!end_request(disk, key, event, &row)) {
		disk->unpaired_count += sector_count > 0;
		return;
	}
	disk->device.count = 0;
	text_append_format(&disk->device, "%u,%u", (unsigned)(key.device >> DEVICE_MINOR_BITS),
			   (unsigned)(key.device & ((1U << DEVICE_MINOR_BITS) - 1)));
	ROWS_ADD(&disk->rows, row, value_of_text(text_terminate(&disk->device)),
		 value_of_text(name_operation(letters, sector_count)), {VALUE_UNSIGNED, sector_count * SECTOR_SIZE},
		 {VALUE_UNSIGNED, sector_count ? key.sector : 0},
		 value_if(error.kind, VALUE_UNSIGNED, error.number != 0));
}

static void take_windows_event(struct disk *disk, const struct event *event, enum request_part part)
{
	const char *name = stream_schema(disk->rows.stream, event)->name;
	struct request_key key = {.sector = rows_read(&disk->rows, event, "Irp").number};
	const char *operation = string_ends_with(name, "Read") ? "read" : "write";
	struct value size = rows_read(&disk->rows, event, "TransferSize");
	struct row row;

	if (part == WINDOWS_START) {
		begin_request(disk, key, event, part);
		return;
	}
	if (!end_request(disk, key, event, &row)) {
		disk->unpaired_count++;
		return;
	}
	disk->device.count = 0;
	text_append_decimal(&disk->device, rows_read(&disk->rows, event, "DiskNumber").number);
	ROWS_ADD(&disk->rows, row, value_of_text(text_terminate(&disk->device)),
		 value_of_text(size.kind ? operation : "flush"), {VALUE_UNSIGNED, size.number},
		 {VALUE_UNSIGNED, rows_read(&disk->rows, event, "ByteOffset").number / SECTOR_SIZE}, {VALUE_NULL});
}

static struct error *take(void *self, struct event *event)
{
	struct disk *disk = self;
	struct table_stage *rows = &disk->rows;
	enum request_part part = disk->parts.items[event->schema];

	if (part == LOSS)
		disk->loss_count++;
	else if (part >= WINDOWS_START)
		take_windows_event(disk, event, part);
	else if (part != WHOLE_REQUEST)
		take_tracepoint(disk, event, part);
	else if (event->span.state)
		ROWS_ADD(rows, ((struct row){event->span, event->cpu, event->task, disk->row_count++}),
			 rows_read(rows, event, "device"), rows_read(rows, event, "operation"),
			 rows_read(rows, event, "bytes"), rows_read(rows, event, "sector"),
			 rows_read(rows, event, "failed"));
	return NULL;
}

static struct error *finish(void *self)
{
	struct disk *disk = self;

	vector_for_each(request, &disk->requests)
		disk->unpaired_count += request->last_part == ISSUED || request->last_part == WINDOWS_START;
	diagnostics_count_gap(disk->rows.diagnostics, "left out", disk->unpaired_count, "disk request",
			      "whose start or end is not in the source");
	return NULL;
}

static void free_state(void *self)
{
	struct disk *disk = self;

	vector_free(&disk->parts);
	vector_free(&disk->device);
	map_free(&disk->requests);
}

static const struct column columns[] = {
	{"start_ns", COLUMN_TIME},
	{"duration_ns", COLUMN_NS},
	{"pid", COLUMN_ID},
	{"tid", COLUMN_ID},
	{"process", COLUMN_TEXT, .is_detail = true},
	{"comm", COLUMN_TEXT},
	{"device", COLUMN_TEXT},
	{"operation", COLUMN_TEXT},
	{"bytes", COLUMN_BYTES},
	{"sector", COLUMN_EXACT},
	{"failed", COLUMN_ID},
	{0},
};

const struct table_kind disk_table = {
	.row = "a request to a disk, with the task that made it",
	.absence = "--events disk, or another tool's trace with block_rq_issue and block_rq_complete",
	.follows_from = follows_from,
	.reads = reads,
	.size = sizeof(struct disk),
	.methods = {.start = start, .add = take, .finish = finish, .free = free_state},
	.columns = columns,
	.timing = TIMED_BY_START,
};
