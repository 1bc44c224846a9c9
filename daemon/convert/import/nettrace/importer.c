/* Reads the .nettrace files of .NET's EventPipe, which dotnet-trace writes. A file is a row of blocks: some define
 * metadata, stacks and threads by id, and others hold the events that refer to those. A first pass counts the events
 * and gathers the methods' names, which come last. The second sorts the events and names their frames. */
#include "convert/decode/windows_values.h"
#include "convert/import/nettrace/commands.h"
#include "convert/import/nettrace/fields.h"
#include "convert/import/nettrace/reader.h"
#include "convert/model/workers.h"
#include "convert/source/recording.h"
#include "convert/source/sorter.h"

/* In the offset of a sorter's item, which otherwise counts records: it stands for the end of that record's wait. */
#define WAIT_END (1U << 31)

struct nettrace {
	struct source *source;
	struct nettrace_header header;
	struct nettrace_kinds kinds;
	struct nettrace_stacks stacks;
	struct intern_table thread_names;
	struct nettrace_commands commands;
	struct clr_code code;
	struct nettrace_universal universal;
	uint64_t wait_count;
	uint32_t wait_schema;
	watermarks watermarks;
	bool has_stacks, has_rundown, has_all_names;

	/* Of the current pass. */
	struct nettrace_reader *reader;
	struct sorter sorter;
	id_vector resolved_tasks;
	byte_vector texts[EXTRA_COUNT];
	struct stage *sink;
	/* In the second pass, a worker reads each batch while the one before it is delivered. */
	struct work reading;
	struct sorter_batch *next_batch;
	struct error *reading_error;
};

static int64_t clock_ns(const struct nettrace *nettrace, uint64_t ticks)
{
	return recording_clamp_time(ticks_to_ns(ticks, nettrace->header.ticks_per_second));
}

/* False for a record that tells of no wait. */
static bool find_wait_end(const struct nettrace *nettrace, const struct nettrace_record *record, int64_t *end_ns)
{
	if (nettrace->kinds.items.items[record->kind].role != KIND_SWITCH)
		return false;
	struct cursor in = cursor_over(record->payload);
	int64_t duration_ns = clock_ns(nettrace, cursor_varint(&in));

	*end_ns = recording_clamp_time(clock_ns(nettrace, record->ticks) + duration_ns);
	return !in.overrun;
}

static void start_pass(struct nettrace *nettrace)
{
	nettrace_reader_free(nettrace->reader);
	nettrace->reader = nettrace_reader_new(&nettrace->kinds, &nettrace->stacks, &nettrace->thread_names);
	input_release(nettrace->header.content, 0, nettrace->header.content.size);
}

static void survey_meaning(struct nettrace *nettrace, const struct nettrace_record *record)
{
	const struct nettrace_kind *kind = &nettrace->kinds.items.items[record->kind];
	enum clr_role role = kind->runtime_event ? kind->runtime_event->role : CLR_PLAIN;
	int64_t end_ns;

	nettrace->has_stacks |= record->stack != 0;
	if (find_wait_end(nettrace, record, &end_ns)) {
		recording_note_time(nettrace->source, end_ns);
		nettrace->wait_count++;
	}
	if (role) {
		nettrace->has_rundown |= role == CLR_METHOD && kind->runtime_event->provider == CLR_RUNDOWN;
		nettrace->has_all_names |= role == CLR_RUNDOWN_END;
		clr_code_note(&nettrace->code, &nettrace->source->pool, role, &kind->layout, record->task.pid,
			      clock_ns(nettrace, record->ticks), record->payload);
	}
	if (kind->role == KIND_COMMAND_LINE || kind->role == KIND_PROCESS_NAME)
		nettrace_commands_note(&nettrace->commands, &nettrace->source->pool, kind, record);
	if (kind->role == KIND_MAPPING || kind->role == KIND_UNLOAD || kind->role == KIND_SYMBOL) {
		nettrace->has_all_names |= kind->role == KIND_SYMBOL;
		nettrace_universal_note(&nettrace->universal, kind, record, clock_ns(nettrace, record->ticks));
	}
}

static struct error *survey(struct nettrace *nettrace)
{
	AUTO_VECTOR nettrace_records records = {0};

	for (start_pass(nettrace);; records.count = 0) {
		uint64_t oldest = UINT64_MAX, newest = 0;

		TRY(nettrace_reader_next(nettrace->reader, &records));
		if (!records.count)
			return NULL;
		vector_for_each(record, &records) {
			oldest = MIN(oldest, record->ticks);
			newest = MAX(newest, record->ticks);
			TRY(nettrace_kinds_survey(&nettrace->kinds, record));
			survey_meaning(nettrace, record);
		}
		recording_note_time(nettrace->source, clock_ns(nettrace, oldest));
		recording_note_time(nettrace->source, clock_ns(nettrace, newest));
		vector_push(&nettrace->watermarks, clock_ns(nettrace, oldest));
	}
}

static void explain_missing_names(const struct nettrace *nettrace)
{
	const char *effect = nettrace->code.methods.count
				     ? "only methods that were compiled during the trace have names"
				     : "its frames have no names";

	diagnostics_warn(&nettrace->source->diagnostics,
			 "it has %s rundown, the list of methods that the runtime writes last, so %s; record with "
			 "the rundown on, and stop the session before the process is killed",
			 nettrace->has_rundown ? "only a part of its" : "no",
			 nettrace->has_rundown ? "some frames have no names" : effect);
}

static void describe(const struct nettrace *nettrace)
{
	const struct nettrace_header *header = &nettrace->header;
	const struct nettrace_kinds *kinds = &nettrace->kinds;
	struct source *source = nettrace->source;

	if (header->sync_unix_ns)
		source->recording.wall_offset_ns =
			saturated_difference(header->sync_unix_ns, clock_ns(nettrace, header->sync_ticks));
	json_set_integer(source->description, "format_version", header->version);
	nettrace_reader_describe(nettrace->reader);
	recording_count(source, "undecoded_records", kinds->misfit_count + kinds->undescribed_count);
	diagnostics_count_gap(&source->diagnostics, "kept", kinds->misfit_count, "record",
			      "that could not be decoded in full");
	diagnostics_count_gap(&source->diagnostics, "kept", kinds->undescribed_count, "record",
			      "as raw bytes, since nothing describes the fields");
	if (nettrace->has_stacks && !nettrace->has_all_names)
		explain_missing_names(nettrace);
}

static struct error *open_nettrace(const struct input *input, struct source *source, void **out)
{
	struct nettrace *nettrace = *out = NEW(struct nettrace);

	nettrace->source = source;
	nettrace->universal.pool = &source->pool;
	recording_begin(source, "nettrace");
	TRY(nettrace_header_read(input->content, &nettrace->header));
	nettrace->stacks.pointer_size = nettrace->header.pointer_size;
	nettrace->stacks.code = &nettrace->code;
	nettrace->stacks.universal = &nettrace->universal;
	nettrace_kinds_open(&nettrace->kinds, source, &nettrace->header);
	if (nettrace->header.pid != ID_UNKNOWN)
		nettrace_commands_add(&nettrace->commands, nettrace->header.pid);
	TRY(survey(nettrace));
	watermarks_finish(&nettrace->watermarks);
	clr_code_finish(&nettrace->code);
	nettrace_universal_finish(&nettrace->universal);
	nettrace_fields_add(&nettrace->kinds);
	if (nettrace->wait_count)
		nettrace->wait_schema = recording_add_waits(&source->trace, true, nettrace->wait_count);
	describe(nettrace);
	return NULL;
}

static uint64_t weigh(const struct nettrace *nettrace, const struct nettrace_kind *kind, struct bytes payload)
{
	struct cursor in = cursor_over(payload);
	uint64_t periods = kind->role == KIND_KERNEL_SAMPLE ? cursor_varint(&in) : kind->role == KIND_SAMPLE;

	return MIN(periods, INT32_MAX) * nettrace->header.sample_period_ns;
}

/* An event may take only seven bytes of the file, and looking up its task and its stack would take longer than all the
 * rest. No process changes on the way, so it comes with what the resolver has made of them before. */
static struct error *send_event(struct nettrace *nettrace, struct event *event, uint32_t task,
				struct nettrace_stack *stack)
{
	uint32_t *task_plus_one = vector_slot(&nettrace->resolved_tasks, task);

	event->task = *task_plus_one - 1;
	event->stack = stack->resolved;
	event->is_resolved = *task_plus_one && (stack->resolved || !stack->frames.count);
	event->raw_stack.frames = vector_bytes(&stack->frames);
	TRY(stage_add(nettrace->sink, event));
	*task_plus_one = event->task + 1;
	stack->resolved = event->stack;
	return NULL;
}

/* Turns the event of a switch, given at the time when the thread comes back, into its wait. */
static void make_wait(const struct nettrace *nettrace, const struct nettrace_record *record, struct event *event)
{
	int64_t start_ns = clock_ns(nettrace, record->ticks) - nettrace->source->trace.clock_origin_ns;

	event->schema = nettrace->wait_schema;
	event->payload = (struct bytes){0};
	event->weight = event->time_ns - start_ns;
	event->span = span_of_wait(SPAN_WHOLE, start_ns, event->weight);
}

static struct error *deliver(void *context, const struct sorter_batch *batch, const struct sorter_item *item)
{
	struct nettrace *nettrace = context;
	const struct nettrace_record *record = (const struct nettrace_record *)batch->data + (item->offset & ~WAIT_END);
	const struct nettrace_kind *kind = &nettrace->kinds.items.items[record->kind];
	struct nettrace_payload payload = {record, kind, nettrace->texts};
	struct event event = {
		.time_ns = item->time_ns - nettrace->source->trace.clock_origin_ns,
		.schema = kind->schema,
		.cpu = record->cpu,
		.pid = record->task.pid,
		.tid = record->task.tid,
		.count = 1,
		.weight = weigh(nettrace, kind, record->payload),
		.comm = record->task.name ? nettrace->thread_names.keys.items[record->task.name - 1]
					  : (struct bytes){0},
		.payload = bytes_of_object(&payload),
	};

	if (item->offset & WAIT_END)
		make_wait(nettrace, record, &event);
	if (!record->stack)
		return send_event(nettrace, &event, record->task.number, &(struct nettrace_stack){0});
	return send_event(nettrace, &event, record->task.number,
			  nettrace_stacks_name(&nettrace->stacks, record->stack, event.pid, item->time_ns));
}

static void read_batch(void *context)
{
	struct nettrace *nettrace = context;
	nettrace_records records = {0};

	nettrace->reading_error = nettrace_reader_next(nettrace->reader, &records);
	struct sorter_batch *batch = nettrace->next_batch = NEW(struct sorter_batch);
	struct sorter_item *items = vector_extend(&batch->items, records.count);

	for (size_t index = 0; index < records.count; index++)
		items[index] = (struct sorter_item){clock_ns(nettrace, records.items[index].ticks), index};
	for (size_t index = 0; nettrace->wait_count && index < records.count; index++) {
		int64_t end_ns;

		if (find_wait_end(nettrace, &records.items[index], &end_ns))
			vector_push(&batch->items, {.time_ns = end_ns, .offset = index | WAIT_END});
	}
	batch->data = (uint8_t *)records.items;
}

static struct error *sort_batch(struct nettrace *nettrace, size_t number)
{
	work_finish(&nettrace->reading);
	TRY(TAKE(nettrace->reading_error));
	sorter_add(&nettrace->sorter, TAKE(nettrace->next_batch));
	work_begin(&nettrace->reading, read_batch, nettrace);
	return sorter_release(&nettrace->sorter, watermarks_after(&nettrace->watermarks, number), deliver, nettrace);
}

static struct error *run(void *state, struct stage *sink)
{
	struct nettrace *nettrace = state;

	nettrace->sink = sink;
	nettrace_commands_announce(&nettrace->commands, &nettrace->source->pool, sink);
	start_pass(nettrace);
	work_begin(&nettrace->reading, read_batch, nettrace);
	for (size_t number = 0; number < nettrace->watermarks.count; number++) {
		TRY(sort_batch(nettrace, number));
		source_tell_progress(nettrace->source, number + 1, nettrace->watermarks.count);
	}
	return NULL;
}

static void free_nettrace(void *state)
{
	struct nettrace *nettrace = state;

	work_cancel(&nettrace->reading);
	sorter_batch_free(nettrace->next_batch);
	error_free(nettrace->reading_error);
	intern_table_free(&nettrace->thread_names);
	nettrace_kinds_free(&nettrace->kinds);
	nettrace_stacks_free(&nettrace->stacks);
	nettrace_commands_free(&nettrace->commands);
	clr_code_free(&nettrace->code);
	nettrace_universal_free(&nettrace->universal);
	vector_free(&nettrace->watermarks);
	nettrace_reader_free(nettrace->reader);
	sorter_free(&nettrace->sorter);
	vector_free(&nettrace->resolved_tasks);
	for (size_t extra = 0; extra < EXTRA_COUNT; extra++)
		vector_free(&nettrace->texts[extra]);
	free(nettrace);
}

const struct importer nettrace_importer = {.name = ".nettrace",
					   .recognises = nettrace_has_signature,
					   .open = open_nettrace,
					   .run = run,
					   .free = free_nettrace};
