/* perf.data in file mode. Stacks are written as call chains, already unwound. A name or a mapping is written in front
 * of the first sample that needs it. */
#include "base/quantity.h"
#include "convert/export/perf/perf_header.h"
#include "convert/export/perf/perf_tracepoints.h"

#include <sys/mman.h>

enum { FRAMES_MAX = 1024, ROUND_RECORDS = 4096, FIRST_EVENT_ID = 1 };

#define NO_EVENT                                     \
	(struct event)                               \
	{                                            \
		.pid = ID_UNKNOWN, .tid = ID_UNKNOWN \
	}
#define KERNEL_TEXT_SIZE (1ULL << 30)

struct perf_export {
	struct output output;
	perf_events events;
	id_vector ids; /* for each schema */
	off_t file_start;
	uint64_t data_start;
	int64_t origin_ns, last_ns;
	MAP(struct written_task {
		uint32_t name;
		range_map mappings; /* under a pid */
	})
	tasks;
	bool has_kernel_mapping, lacks_addresses;
	uint64_t sample_count, cut_count;
};

static struct error *start(void *self)
{
	struct perf_export *perf = self;
	struct output *output = &perf->output;
	const struct stream *stream = output->stream;

	for (uint32_t id = 0; id < stream->schemas.count; id++) {
		if (stream_expects(stream, &stream->schemas.items[id]))
			vector_push(&perf->events, id);
		vector_push(&perf->ids, perf->events.count);
	}
	if (!perf->events.count && stream->schemas.count)
		vector_push(&perf->events, 0);
	perf->file_start = lseek(fileno(output->file), 0, SEEK_CUR);
	if (perf->file_start < 0)
		output->error_code = errno;
	else
		perf_header_append(&output->pending, stream, &perf->events, 0);
	perf->data_start = output->pending.count;
	/* perf takes a time of 0 for none. */
	perf->origin_ns = perf->last_ns = MAX(stream->trace->clock_origin_ns, 1);
	return NULL;
}

static size_t begin_record(byte_vector *out, uint32_t type, uint16_t misc)
{
	byte_vector_append(out, &(struct perf_event_header){type, misc}, sizeof(struct perf_event_header));
	return out->count - sizeof(struct perf_event_header);
}

static void end_record(byte_vector *out, size_t start)
{
	uint16_t size = out->count - start;

	memcpy(out->items + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static void end_with_identity(struct perf_export *perf, size_t start, const struct event *event)
{
	byte_vector *out = &perf->output.pending;

	APPEND(out, int32_t, event->pid, event->tid);
	APPEND(out, uint64_t, perf->last_ns, (uint32_t)event->cpu, FIRST_EVENT_ID);
	end_record(out, start);
}

static void write_name(struct perf_export *perf, const struct event *event, int32_t tid, uint32_t name)
{
	struct written_task *task = map_slot(&perf->tasks, tid);
	byte_vector *out = &perf->output.pending;
	char comm[COMM_LENGTH_MAX + 1];

	if (task->name == name || !name)
		return;
	task->name = name;
	size_t start = begin_record(out, PERF_RECORD_COMM, 0);

	snprintf(comm, sizeof(comm), "%s", pool_string(perf->output.pool, name));
	APPEND(out, int32_t, event->pid, tid);
	append_padded(out, start, comm);
	end_with_identity(perf, start, event);
}

static void write_mapping(struct perf_export *perf, const struct event *event, uint64_t address)
{
	const struct range *mapping = range_map_find(event->mappings, address);
	range_map *written = &map_slot(&perf->tasks, event->pid)->mappings;
	const struct range *known = range_map_find(written, address);
	byte_vector *out = &perf->output.pending;

	if (!mapping ||
	    (known && known->id == mapping->id && known->start - known->offset == mapping->start - mapping->offset))
		return;
	const struct module_key *module = &perf->output.pool->modules.items[mapping->id].key;
	size_t start = begin_record(out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
	AUTO_FREE char *path = perf_module_path(perf->output.stream, mapping->id);

	range_map_insert(written, *mapping);
	APPEND(out, int32_t, event->pid, event->pid);
	APPEND(out, uint64_t, mapping->start, mapping->end - mapping->start, mapping->offset, 0, module->inode,
	       module->generation);
	APPEND(out, uint32_t, PROT_READ | PROT_EXEC, MAP_PRIVATE);
	append_padded(out, start, path);
	end_with_identity(perf, start, event);
}

static void write_kernel_mapping(struct perf_export *perf, const struct event *event)
{
	const struct kernel_identity *kernel = &perf->output.pool->kernel;
	AUTO_FREE char *name =
		string_format(PERF_KERNEL_NAME "%.64s", pool_string(perf->output.pool, kernel->anchor_name));
	byte_vector *out = &perf->output.pending;
	size_t start = begin_record(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);

	APPEND(out, int32_t, -1, 0);
	APPEND(out, uint64_t, kernel->anchor_address, MIN(KERNEL_TEXT_SIZE, ~kernel->anchor_address),
	       kernel->anchor_address);
	append_padded(out, start, name);
	end_with_identity(perf, start, event);
	perf->has_kernel_mapping = true;
}

/* A chain has return addresses, which lie behind the calls. */
static void append_chain(byte_vector *out, struct bytes kernel, struct bytes user)
{
	APPEND(out, uint64_t, (kernel.size + user.size) / sizeof(uint64_t) + !!kernel.size + !!user.size);
	if (kernel.size)
		APPEND(out, uint64_t, PERF_CONTEXT_KERNEL);
	byte_vector_append(out, kernel.data, kernel.size);
	if (user.size)
		APPEND(out, uint64_t, PERF_CONTEXT_USER);
	for (struct cursor in = cursor_over(user); in.left;) {
		bool is_caller = in.left < user.size;

		APPEND(out, uint64_t, cursor_u64(&in) + is_caller);
	}
}

static bool append_raw(byte_vector *out, const struct schema *schema, uint16_t id, const struct event *event)
{
	size_t start = out->count;

	vector_extend(out, sizeof(uint32_t));
	bool fits = perf_tracepoint_append_payload(out, schema, id, event);

	append_padded(out, start, "");
	memcpy(out->items + start, &(uint32_t){out->count - start - sizeof(uint32_t)}, sizeof(uint32_t));
	return fits;
}

static void write_sample(struct perf_export *perf, const struct event *event)
{
	const struct schema *schema = stream_schema(perf->output.stream, event);
	struct bytes kernel = event->kernel_addresses, user = event->user_addresses;
	struct cursor leaf = cursor_over(kernel.size ? kernel : user);
	bool is_tracepoint = perf_event_is_tracepoint(schema),
	     fits = kernel.size + user.size <= FRAMES_MAX * sizeof(uint64_t);
	byte_vector *out = &perf->output.pending;
	size_t start =
		begin_record(out, PERF_RECORD_SAMPLE, kernel.size ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);

	kernel.size = MIN(kernel.size, FRAMES_MAX * sizeof(uint64_t));
	user.size = MIN(user.size, FRAMES_MAX * sizeof(uint64_t) - kernel.size);
	APPEND(out, uint64_t, perf->ids.items[event->schema], cursor_u64(&leaf));
	APPEND(out, int32_t, event->pid, event->tid);
	APPEND(out, uint64_t, perf->last_ns, (uint32_t)event->cpu,
	       !is_tracepoint || (schema->weight && schema->role != ROLE_CALL_ENTER) ? event->weight : 1);
	append_chain(out, kernel, user);
	if (is_tracepoint)
		fits &= append_raw(out, schema, perf->ids.items[event->schema], event);
	end_record(out, start);
	perf->cut_count += !fits;
}

static struct error *add(void *self, struct event *event)
{
	struct perf_export *perf = self;
	struct output *output = &perf->output;
	const struct task *task = pool_task(output->pool, event->task);

	perf->lacks_addresses |= !event->mappings;
	if (perf->lacks_addresses || output->error_code)
		return NULL;
	perf->last_ns = MAX(perf->last_ns, saturated_sum(perf->origin_ns, event->time_ns));
	if (event->tid != event->pid)
		write_name(perf, event, event->pid, task->process_name);
	write_name(perf, event, event->tid, task->thread_name);
	if (event->kernel_addresses.size && !perf->has_kernel_mapping && output->pool->kernel.anchor_address)
		write_kernel_mapping(perf, event);
	for (struct cursor in = cursor_over(event->user_addresses); in.left;)
		write_mapping(perf, event, cursor_u64(&in));
	write_sample(perf, event);
	if (++perf->sample_count % ROUND_RECORDS == 0)
		end_record(&output->pending, begin_record(&output->pending, PERF_TOOL_FINISHED_ROUND, 0));
	output_flush_if_full(output);
	return NULL;
}

static void write_losses(struct perf_export *perf)
{
	uint64_t count = perf->output.diagnostics->counts[COUNT_LOST];
	byte_vector *out = &perf->output.pending;

	if (!count)
		return;
	size_t start = begin_record(out, PERF_RECORD_LOST, 0);

	APPEND(out, uint64_t, 1, count);
	end_with_identity(perf, start, &NO_EVENT);
}

static struct error *finish(void *self)
{
	struct perf_export *perf = self;
	struct output *output = &perf->output;
	AUTO_VECTOR byte_vector header = {0};
	byte_vector *out = &output->pending;

	if (perf->lacks_addresses || !perf->events.count)
		return error_new(
			"cannot write %s: perf.data needs addresses, which only a session or a perf.data file has",
			output->name);
	if (output->error_code)
		return NULL;
	/* Without one, perf warns that the kernel hid its addresses. */
	if (!perf->has_kernel_mapping)
		write_kernel_mapping(perf, &NO_EVENT);
	write_losses(perf);
	end_record(out, begin_record(out, PERF_TOOL_FINISHED_ROUND, 0));
	uint64_t end = output->size + out->count;

	perf_features_append(out, output->stream, &perf->events, end, perf->origin_ns);
	perf_header_append(&header, output->stream, &perf->events, end - perf->data_start);
	output_flush(output);
	if (!output->error_code &&
	    (fflush(output->file) || pwrite(fileno(output->file), header.items, header.count, perf->file_start) < 0))
		output->error_code = errno;
	if (perf->cut_count)
		diagnostics_warn(output->diagnostics, "%s has %s record%s cut to the size that perf allows",
				 output->name, count_text(perf->cut_count).text, plural(perf->cut_count));
	return NULL;
}

static void free_state(void *self)
{
	struct perf_export *perf = self;

	vector_for_each(task, &perf->tasks)
		vector_free(&task->mappings);
	map_free(&perf->tasks);
	vector_free(&perf->events);
	vector_free(&perf->ids);
}

const struct exporter perf_exporter = {
	.size = sizeof(struct perf_export),
	.methods = {.start = start, .add = add, .finish = finish, .free = free_state},
	.is_profile = true,
};
