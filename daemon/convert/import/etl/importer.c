/* Reads the .etl files of Event Tracing for Windows, which WPR, xperf and PerfView write. A file is a row of buffers,
 * each with the records of one processor. A first pass (survey.c) learns the kinds of event, the processes, the images
 * and the stack keys, which a trace often tells last. The second pass, here, turns records into events in order of
 * time. It reads buffers by their age and not by their place, so only those that overlap in time are held at once, also
 * in a file that was written in a circle. */
#include "convert/import/etl/file/buffers.h"
#include "convert/import/etl/survey.h"
#include "convert/source/recording.h"
#include "convert/source/sorter.h"

enum { CLR_STACK_DISTANCE_MAX = 8, READIED_FROM_DPC = 1 };

struct delivery {
	struct etl *etl;
	struct stage *sink;
	struct sorter sorter;
	int_vector running; /* for each processor: its thread, plus one, as far as switches tell */
};

/* A batch's data is a copy of the buffer's records, and its tag is this. */
union batch_tag {
	uint64_t number;
	struct {
		uint32_t size;
		uint16_t cpu;
	};
};

/* The sorter's times are twice the ticks, plus one for a record. A stack's part comes twice: as a record, and before
 * that at the time of its event. */
static int64_t order_of(int64_t ticks, bool is_record)
{
	return 2 * ticks + is_record;
}

static bool is_stack_part(const struct etl_kind *kind)
{
	return kind->role == ETL_STACK || kind->role == ETL_STACK_BY_KEY;
}

static void add_clr_stack(struct etl_stacks *stacks, const struct etl_record *walk)
{
	struct cursor in = cursor_at(walk->payload, ETL_CLR_STACK_HEADER_SIZE);

	etl_stacks_add_addresses(stacks, cursor_rest(&in), walk->key.pointer_size);
}

/* The runtime walks the stack itself, and logs it as the thread's next event. */
static void find_clr_stack(struct etl *etl, const struct etl_record *record, struct cursor rest)
{
	struct etl_record next;

	for (int distance = 0; distance < CLR_STACK_DISTANCE_MAX && etl_record_next(&rest, &next); distance++) {
		const struct etl_kind *kind = next.tid == record->tid ? etl_kinds_find(&etl->kinds, &next) : NULL;

		if (kind && kind->clr_role == CLR_STACK)
			add_clr_stack(&etl->stacks, &next);
		if (kind && kind->clr_provider)
			return;
	}
}

/* Where many events have one time, only this tells which of them have stacks. */
static bool is_followed_by_stack(struct etl *etl, struct cursor rest)
{
	struct etl_record next;

	return etl_record_next(&rest, &next) && is_stack_part(etl_kinds_find(&etl->kinds, &next));
}

static void set_stack(struct etl *etl, const struct etl_kind *kind, const struct etl_record *record, struct cursor rest,
		      struct event *event)
{
	struct cursor payload = cursor_over(record->payload);
	bool is_sample = kind->role == ETL_SAMPLE || kind->role == ETL_COUNTER_SAMPLE;
	uint64_t leaf = is_sample ? cursor_integer(&payload, record->key.pointer_size) : 0;

	if (record->stack.size)
		etl_stacks_add_own(&etl->stacks, record);
	else if (kind->clr_role == CLR_STACK)
		add_clr_stack(&etl->stacks, record);
	else if (kind->clr_provider)
		find_clr_stack(etl, record, rest);
	else if (kind->is_of_kernel && (is_sample || !etl->header.is_coarse || is_followed_by_stack(etl, rest)))
		etl_stacks_join_parts(&etl->stacks, record->ticks, leaf, event);
	if (is_sample && !etl->stacks.addresses.count)
		vector_push(&etl->stacks.addresses, leaf);
	event->raw_stack = etl_stacks_take(&etl->stacks);
}

static void apply_changes(struct delivery *delivery, const struct etl_kind *kind, const struct etl_record *record,
			  int64_t time_ns)
{
	struct etl *etl = delivery->etl;

	if (kind->role == ETL_INTERVAL || kind->role == ETL_INTERVAL_CHANGE)
		etl_samples_apply(&etl->samples, record);
	if (kind->role < ETL_PROCESS_START || kind->role > ETL_IMAGE_FOUND)
		return;
	struct etl_fields fields = etl_fields_read(&etl->kinds, kind, record->payload);

	if (etl_role_is_of_task(kind->role))
		etl_tasks_apply(&etl->tasks, kind->role, fields, time_ns, delivery->sink);
	else
		etl_images_apply(&etl->images, kind->role, fields, record->ticks, time_ns, delivery->sink);
	if (kind->role == ETL_PROCESS_START)
		etl_images_start_process(&etl->images, (int32_t)etl_field(fields, "ProcessID").number, time_ns,
					 delivery->sink);
}

/* The briefest header names no thread, so such a record is of the one that has the processor. */
static void follow_processor(struct delivery *delivery, const struct etl_kind *kind, struct event *event)
{
	int *running = vector_slot(&delivery->running, event->cpu);

	if (kind->role == ETL_SWITCH) {
		*running = MIN(event->tid, INT32_MAX - 1) + 1;
	} else if (*running && kind->is_of_kernel && event->tid == ID_UNKNOWN && event->pid == ID_UNKNOWN) {
		event->tid = *running - 1;
		event->pid = etl_tasks_process_of(&delivery->etl->tasks, event->tid);
	}
}

static struct error *deliver(void *context, const struct sorter_batch *batch, const struct sorter_item *item)
{
	struct delivery *delivery = context;
	struct etl *etl = delivery->etl;
	union batch_tag tag = {batch->tag};
	struct cursor in = cursor_at((struct bytes){batch->data, tag.size}, item->offset);
	struct etl_record record;

	etl_record_next(&in, &record);
	const struct etl_kind *kind = etl_kinds_find(&etl->kinds, &record);

	if (item->time_ns % 2 == 0) {
		etl_stacks_add_part(&etl->stacks, &record, kind->role == ETL_STACK_BY_KEY, tag.cpu);
		return NULL;
	}
	record.ticks = item->time_ns / 2;
	struct event event = {.time_ns = etl_header_time_ns(&etl->header, record.ticks) -
					 etl->source->trace.clock_origin_ns,
			      .schema = kind->schema,
			      .cpu = tag.cpu,
			      .count = 1,
			      .payload = record.payload};

	apply_changes(delivery, kind, &record, event.time_ns);
	etl_tasks_identify(&etl->tasks, kind, &record, &event);
	set_stack(etl, kind, &record, in, &event);
	follow_processor(delivery, kind, &event);
	if (kind->role == ETL_SAMPLE)
		etl_samples_decode(&etl->samples, &record, &event);
	if (kind->role == ETL_SWITCH)
		event.payload = etl_switches_decode(&etl->switches, &record);
	const struct schema *schema = source_schema(&etl->source->trace, event.schema);

	if (schema->role == ROLE_WAKEUP)
		event.wake = schema_read_named(schema, &event, "Flags").number & READIED_FROM_DPC ? WAKE_INTERRUPT
												  : WAKE_TASK;
	return stage_add(delivery->sink, &event);
}

static void add_batch(struct delivery *delivery, struct sorter_batch *batch, struct bytes records, uint16_t cpu)
{
	batch->data = memory_copy(records.data, records.size);
	batch->tag = ((union batch_tag){.size = records.size, .cpu = cpu}).number;
	sorter_add(&delivery->sorter, batch);
}

/* Appends the records for which batches of switches stand. */
static void sort_records(struct delivery *delivery, struct bytes records, uint16_t cpu, int64_t ticks,
			 byte_vector *expanded)
{
	struct etl *etl = delivery->etl;
	struct sorter_batch *batch = NEW(struct sorter_batch);
	AUTO_VECTOR VECTOR(struct sorter_item) parts = {0};
	struct cursor in = cursor_over(records);
	struct etl_record record;

	for (uint32_t offset = 0; etl_record_next(&in, &record); offset = records.size - in.left) {
		const struct etl_kind *kind = etl_kinds_find(&etl->kinds, &record);

		ticks = record.ticks ?: ticks;
		vector_push(&batch->items, {order_of(ticks, true), offset});
		if (is_stack_part(kind))
			vector_push(&parts, {order_of(etl_stack_part_ticks(&record), false), offset});
		if (kind->role == ETL_SWITCH_BATCH && expanded)
			etl_switches_expand(&etl->switches, etl->header.windows_build, cpu, &record, expanded);
	}
	/* Apart from the records, both stay in long runs. */
	vector_for_each(part, &parts)
		vector_push(&batch->items, *part);
	add_batch(delivery, batch, records, cpu);
}

static void sort_buffer(struct delivery *delivery, const struct etl_buffer_place *place)
{
	AUTO_VECTOR byte_vector unpacked = {0}, expanded = {0};
	struct bytes content = delivery->etl->content;
	struct etl_buffer buffer;

	if (!etl_buffer_at(content, place->offset, &buffer))
		return;
	sort_records(delivery, etl_buffer_records(&buffer, &unpacked), buffer.cpu, place->first_ticks, &expanded);
	if (expanded.count)
		sort_records(delivery, vector_bytes(&expanded), buffer.cpu, place->first_ticks, NULL);
	etl_buffer_release(content, buffer.offset, buffer.size);
}

static void delivery_free(struct delivery *delivery)
{
	sorter_free(&delivery->sorter);
	vector_free(&delivery->running);
}

static struct error *run(void *state, struct stage *sink)
{
	struct etl *etl = state;
	CLEANUP(delivery_free) struct delivery delivery = {etl, sink};
	const struct etl_buffer_place *places = etl->buffers.items;

	etl_tasks_announce(&etl->tasks, sink);
	etl_images_announce(&etl->images, sink);
	for (size_t done = 1; done <= etl->buffers.count; done++) {
		sort_buffer(&delivery, &places[done - 1]);
		source_tell_progress(etl->source, done, etl->buffers.count);
		TRY(sorter_release(&delivery.sorter,
				   done < etl->buffers.count ? order_of(places[done].oldest_ticks, false) : INT64_MAX,
				   deliver, &delivery));
	}
	recording_count(etl->source, "unknown_stack_keys", etl->stacks.unknown_key_count);
	diagnostics_count_gap(
		&etl->source->diagnostics, "left out", etl->stacks.unknown_key_count, "part",
		"of stacks, whose keys the trace does not explain; it does so last, when its session is stopped");
	return NULL;
}

static struct error *open_etl(const struct input *input, struct source *source, void **out)
{
	struct etl *etl = *out = NEW(struct etl);

	*etl = (struct etl){.source = source,
			    .content = input->content,
			    .tasks.pool = &source->pool,
			    .images = {.trace = &source->trace, .pool = &source->pool, .tasks = &etl->tasks}};
	recording_begin(source, "etl");
	source->trace.kernel_symbols = KERNEL_SYMBOLS_IN_IMAGES;
	TRY(etl_header_read(&etl->header, input->content));
	json_set_integer(source->description, "windows_build", etl->header.windows_build);
	source->recording.wall_offset_ns = etl->header.wall_offset_ns;
	/* Nothing is unwound, so all that matters is that this one leaves addresses as they are. */
	source->trace.processor = &processor_x86_64;
	etl->images.kernel_start = 1ULL << (8 * etl->header.pointer_size - 1);
	etl->stacks.is_coarse = etl->header.is_coarse;
	return etl_survey(etl);
}

static void free_etl(void *state)
{
	struct etl *etl = state;

	vector_free(&etl->buffers);
	etl_kinds_free(&etl->kinds);
	etl_switches_free(&etl->switches);
	etl_stacks_free(&etl->stacks);
	etl_tasks_free(&etl->tasks);
	etl_images_free(&etl->images);
	free(etl);
}

const struct importer etl_importer = {
	.name = "ETL", .recognises = etl_header_is_there, .open = open_etl, .run = run, .free = free_etl};
