#include "capture/perf/sampler.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/processor/processor.h"

#include <sys/param.h>

enum {
	RING_SIZE_MIN = 256 * 1024,
	SAMPLE_SIZE_WITHOUT_COPY = 512,
	/* Such a rate is for leaving a capture running, where memory and disk count for most. */
	LOW_FREQUENCY_MAX_HZ = 50,
	SOURCES_MAX = 16384,
	READER_DELAY_MS = 40,
	SPARE_RING_RATIO = 8,
	SPARE_RING_SIZE_MIN = 64 * 1024,
};

struct sample_source {
	uint64_t id, time_ns;
};

struct sample_start {
	struct perf_event_header header;
	uint64_t id, address;
	int32_t pid, tid;
	uint64_t time_ns, period;
};

static uint64_t read_setting(const char *name, uint64_t fallback)
{
	AUTO_FREE char *path = string_format("/proc/sys/kernel/%s", name);
	AUTO_VECTOR byte_vector text = {0};

	error_free(file_read(AT_FDCWD, path, &text));
	return text.count ? strtoull((char *)text.items, NULL, 10) : fallback;
}

static void ask_for_stacks(struct perf_event_attr *attributes, const struct capture_request *request)
{
	if (request->stacks != STACKS_NONE)
		attributes->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (request->stacks < STACKS_AUTO)
		return;
	attributes->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	for (int number = 0; number < PROCESSOR_NATIVE.register_count; number++)
		attributes->sample_regs_user |= 1ULL << PROCESSOR_NATIVE.perf_registers[number];
	attributes->sample_stack_user = request->options.stack_size ?: STACK_COPY_USUAL;
}

struct error *sampler_open(struct sampler *sampler, const struct capture_event *event, uint16_t index,
			   const struct capture_request *request, size_t ring_size_max)
{
	struct perf_event_attr *attributes = &sampler->stream.attributes;
	uint64_t frequency_max = read_setting("perf_event_max_sample_rate", UINT64_MAX);
	bool is_tracepoint = event->perf_type == PERF_TYPE_TRACEPOINT;
	size_t ring_size = ring_size_max;

	if (!is_tracepoint && (uint64_t)request->options.frequency_hz > frequency_max)
		return error_of_kind(ERROR_LIMIT,
				     "%u Hz is above the kernel's limit of %llu; lower --freq or raise "
				     "kernel.perf_event_max_sample_rate",
				     (unsigned)request->options.frequency_hz, (unsigned long long)frequency_max);
	sampler->event = index;
	/* A program writes its own events, always by the same way through the kernel. */
	sampler->hides_kernel = request->owner.is_restricted || is_tracepoint;
	sampler->frames_max = MIN(read_setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH), RECORD_FRAMES_MAX);
	sampler->reduces_stacks = request->stacks == STACKS_AUTO;
	sampler->stream.name = event->name;
	*attributes = perf_attributes(event->perf_type, event->perf_config);
	attributes->freq = !is_tracepoint;
	attributes->sample_freq = is_tracepoint ? 1 : request->options.frequency_hz;
	attributes->sample_max_stack = sampler->frames_max;
	/* Not exclude_kernel: time in the kernel still counts, for the code that called it. */
	attributes->exclude_callchain_kernel = sampler->hides_kernel;
	attributes->exclude_idle = event->perf_type == PERF_TYPE_SOFTWARE;
	attributes->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				  PERF_SAMPLE_PERIOD | (is_tracepoint ? PERF_SAMPLE_RAW : 0);
	ask_for_stacks(attributes, request);

	/* Space for two seconds is plenty, and one will do. */
	uint64_t seconds = request->options.frequency_hz > LOW_FREQUENCY_MAX_HZ ? 2 : 1;
	uint64_t needed =
		seconds * request->options.frequency_hz * (attributes->sample_stack_user + SAMPLE_SIZE_WITHOUT_COPY);

	while (!is_tracepoint && !request->options.buffer_size && ring_size / 2 >= MAX(needed, RING_SIZE_MIN))
		ring_size /= 2;
	TRY(perf_stream_open_rings(&sampler->stream, ring_size, ring_size / 4));
	attributes->enable_on_exec = request->options.from_exec && !request->is_paused;
	return perf_stream_attach(&sampler->stream, request);
}

static bool is_clock(const struct perf_event_attr *attributes)
{
	return attributes->type == PERF_TYPE_SOFTWARE && attributes->config <= PERF_COUNT_SW_TASK_CLOCK;
}

/* A spare doubles the interrupts, so it is only for rings that an ordinary delay of the reader would fill. A second
 * hardware event would take a counter from the first. */
bool sampler_wants_spare(const struct sampler *sampler)
{
	const struct perf_event_attr *attributes = &sampler->stream.attributes;

	return is_clock(attributes) &&
	       attributes->sample_stack_user * attributes->sample_freq * READER_DELAY_MS / 1000 >
		       sampler->stream.rings.items->page->data_size;
}

struct error *sampler_open_spare(struct sampler *sampler, const struct capture_request *request)
{
	struct sampler *spare = sampler + 1;
	struct perf_event_attr *attributes = &spare->stream.attributes;
	size_t ring_size = MAX(sampler->stream.rings.items->page->data_size / SPARE_RING_RATIO, SPARE_RING_SIZE_MIN);

	*spare = (struct sampler){.stream = {.name = sampler->stream.name, .attributes = sampler->stream.attributes},
				  .event = sampler->event,
				  .hides_kernel = sampler->hides_kernel,
				  .is_spare = true,
				  .frames_max = sampler->frames_max,
				  .filter = sampler->filter};
	attributes->sample_type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
	attributes->sample_stack_user = 0;
	attributes->sample_regs_user = 1ULL << PROCESSOR_NATIVE.perf_registers[PROCESSOR_NATIVE.program_counter];
	attributes->exclude_callchain_user = 1;
	vector_slot(&sampler->stand_ins, sampler->stream.rings.count - 1);
	TRY(perf_stream_open_rings(&spare->stream, ring_size, ring_size / 2));
	if (spare->stream.rings.count != sampler->stream.rings.count)
		return error_new("a CPU was added or removed just now; try again");
	return perf_stream_attach(&spare->stream, request);
}

static struct event_record *header_of(struct sampler *sampler)
{
	return (struct event_record *)sampler->record.items;
}

static void add_frame(struct sampler *sampler, uint64_t context, uint64_t address)
{
	if (context != PERF_CONTEXT_USER && (context != PERF_CONTEXT_KERNEL || sampler->hides_kernel))
		return;
	byte_vector_append(&sampler->record, &address, sizeof(address));
	if (context == PERF_CONTEXT_KERNEL)
		header_of(sampler)->kernel_frame_count++;
	else
		header_of(sampler)->user_frame_count++;
}

static void add_call_chain(struct sampler *sampler, struct cursor *in)
{
	uint64_t context = 0;

	for (uint64_t count = cursor_u64(in); count && !in->overrun; count--) {
		uint64_t entry = cursor_u64(in);

		if (entry >= PERF_CONTEXT_MAX)
			context = entry;
		else
			add_frame(sampler, context, entry);
	}
	struct event_record *header = header_of(sampler);

	if ((uint32_t)header->kernel_frame_count + header->user_frame_count >= sampler->frames_max)
		header->flags |= RECORD_STACK_CUT;
}

static void add_registers_and_copy(struct sampler *sampler, struct cursor *in)
{
	uint64_t abi = cursor_u64(in), wanted = sampler->stream.attributes.sample_regs_user;
	uint64_t by_perf_number[64] = {0}, mask = (1ULL << PROCESSOR_NATIVE.register_count) - 1;

	if (abi != PERF_SAMPLE_REGS_ABI_64)
		return;
	for (; wanted; wanted &= wanted - 1)
		by_perf_number[__builtin_ctzll(wanted)] = cursor_u64(in);
	struct bytes copy = cursor_take(in, cursor_u64(in));
	uint64_t filled = copy.size ? cursor_u64(in) : 0;

	/* Without user frames the task is past the end of its memory, or a worker that runs only in the kernel. */
	if (!header_of(sampler)->user_frame_count && !(header_of(sampler)->flags & RECORD_STACK_CUT))
		return;
	header_of(sampler)->flags |= RECORD_HAS_REGISTERS;
	byte_vector_append(&sampler->record, &mask, sizeof(mask));
	for (int number = 0; number < PROCESSOR_NATIVE.register_count; number++)
		byte_vector_append(&sampler->record, &by_perf_number[PROCESSOR_NATIVE.perf_registers[number]],
				   sizeof(uint64_t));
	byte_vector_append(&sampler->record, copy.data, MIN(copy.size, filled) & ~7ULL);
}

static void add_shed_stack(struct sampler *sampler, struct cursor *in)
{
	if (cursor_u64(in) == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	add_frame(sampler, PERF_CONTEXT_USER, cursor_u64(in));
	header_of(sampler)->flags |= RECORD_STACK_SHED | RECORD_STACK_CUT;
}

static bool is_repeat(struct sampler *sampler, const struct sample_start *sample, int cpu)
{
	int32_t key[] = {sample->tid, cpu};

	/* Most are of threads that have ended. One that has not chooses its event anew. */
	if (sampler->sources.count >= SOURCES_MAX)
		map_free(&sampler->sources);
	struct sample_source *source = map_slot(&sampler->sources, key);

	/* After a long silence the tid may be another thread's. */
	if (source->id != sample->id && source->time_ns + NS_PER_SECOND > sample->time_ns)
		return true;
	*source = (struct sample_source){sample->id, sample->time_ns};
	return false;
}

/* A tracepoint's, which follows the call chain, or else the period. */
static struct bytes find_payload(struct cursor *in, uint64_t type, const struct sample_start *sample)
{
	if (type & PERF_SAMPLE_CALLCHAIN)
		cursor_take_array(in, cursor_u64(in), sizeof(uint64_t));
	if (!(type & PERF_SAMPLE_RAW))
		return (struct bytes){(const uint8_t *)&sample->period, sizeof(sample->period)};
	struct cursor raw = cursor_split(in, cursor_u32(in));

	cursor_take(&raw, TRACEPOINT_COMMON_SIZE);
	return cursor_rest(&raw);
}

static void spool_sample(struct sampler *sampler, const struct sample_start *sample, int cpu, struct cursor *in,
			 struct processes *processes, struct spool_writer *writer)
{
	uint64_t type = sampler->stream.attributes.sample_type;
	bool in_kernel = (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
	struct cursor chain = *in;
	struct bytes payload = find_payload(in, type, sample);
	/* perf gives 0 for a task outside our pid namespace. */
	struct event_record header = {
		.event = sampler->event,
		.time_ns = sample->time_ns,
		.pid = sample->pid ?: RECORD_ID_UNKNOWN,
		.tid = sample->tid ?: RECORD_ID_UNKNOWN,
		.cpu = cpu,
		.payload_size = payload.size,
	};

	sampler->sampled_total += sample->period;
	sampler->record.count = 0;
	byte_vector_append(&sampler->record, &header, sizeof(header));
	byte_vector_append(&sampler->record, payload.data, payload.size);
	byte_vector_append(&sampler->record, &(uint64_t){0}, ALIGN_8(payload.size) - payload.size);
	if (!filter_takes_record(
		    sampler->filter, header_of(sampler),
		    sampler->filter->reads_comm ? processes_thread_name(processes, sample->pid, sample->tid) : "")) {
		spool_writer_count(writer, COUNTER_FILTERED, 0, 1);
		return;
	}
	if (type & PERF_SAMPLE_CALLCHAIN)
		add_call_chain(sampler, &chain);
	else
		add_frame(sampler, in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER, sample->address);
	if (sampler->is_spare)
		add_shed_stack(sampler, in);
	else if (type & PERF_SAMPLE_REGS_USER)
		add_registers_and_copy(sampler, in);
	const struct event_record *record = header_of(sampler);

	header_of(sampler)->size = sampler->record.count;
	if (sampler->reduces_stacks && record->flags & RECORD_HAS_REGISTERS) {
		sampler->reduced.count = 0;
		reducer_append(&sampler->reducer, record, processes_code(processes, record->pid, record->time_ns),
			       &sampler->reduced);
		record = (const struct event_record *)sampler->reduced.items;
	}
	processes_spool_record(processes, record);
}

/* Each thread starts a period of its own, so one that ends within that period is never sampled. */
static void count_unsampled_time(const struct sampler *sampler, struct spool_writer *writer)
{
	const struct perf_stream *stream = &sampler->stream;
	const struct perf_event_attr *attributes = &stream->attributes;

	if (!attributes->inherit || stream->may_repeat || !is_clock(attributes))
		return;
	uint64_t total_ns = perf_stream_total(stream);
	uint64_t seen_ns = sampler->sampled_total + stream->reported_lost * (NS_PER_SECOND / attributes->sample_freq);

	spool_writer_count(writer, COUNTER_UNSAMPLED_NS, 0, total_ns - MIN(total_ns, seen_ns));
}

/* What one round of draining works with. */
struct round {
	uint64_t before_ns;
	struct processes *processes;
	struct spool_writer *writer;
};

static void take_sample(struct sampler *sampler, const struct sample_start *sample, int cpu, struct cursor *in,
			const struct round *round)
{
	if (!processes_admit(round->processes, sample->pid, sample->time_ns) ||
	    (sampler->stream.may_repeat && is_repeat(sampler, sample, cpu)))
		return;
	if (sampler->has_twin && runtimes_take_samples(&round->processes->runtimes, sample->pid, sample->time_ns))
		sampler->sampled_total += sample->period;
	else
		spool_sample(sampler, sample, cpu, in, round->processes, round->writer);
}

/* Reads the spare ring up to a time. Its samples stand in while some are owed or, before the kernel has said how many,
 * all of them. */
static void read_spare_ring(struct sampler *sampler, size_t index, uint64_t before_ns, bool takes_all,
			    const struct round *round)
{
	struct sampler *spare = sampler + 1;
	struct perf_ring *ring = &spare->stream.rings.items[index];
	struct stand_ins *stand_ins = &sampler->stand_ins.items[index];

	for (struct bytes record; perf_ring_peek(&spare->stream, ring, &record); perf_ring_advance(ring, record)) {
		struct cursor in = cursor_over(record);
		struct sample_start sample;

		if (!cursor_read(&in, &sample, sizeof(sample)) || sample.header.type != PERF_RECORD_SAMPLE)
			continue;
		if (sample.time_ns >= before_ns)
			break;
		if (sample.time_ns >= stand_ins->covered_until_ns && (takes_all || stand_ins->owed > 0)) {
			stand_ins->owed--;
			take_sample(spare, &sample, ring->cpu, &in, round);
		}
	}
}

/* For a sample of the main ring, before which all its losses have been reported. */
static void settle_losses(struct sampler *sampler, size_t index, const struct sample_start *sample,
			  const struct round *round)
{
	struct stand_ins *stand_ins = &sampler->stand_ins.items[index];

	read_spare_ring(sampler, index, sample->time_ns, false, round);
	spool_writer_count(round->writer, COUNTER_LOST, sampler->event, MAX(stand_ins->owed, 0));
	stand_ins->owed = 0;
	stand_ins->covered_until_ns = sample->time_ns + sample->period / 2;
}

/* Says whether samples may have been dropped since the last one that was read, with no report of it yet. */
static bool ended_full(const struct perf_ring *ring)
{
	return ring->full_at && ring->full_at == ring->tail;
}

static void drain_ring(struct sampler *sampler, size_t index, const struct round *round)
{
	struct perf_stream *stream = &sampler->stream;
	struct perf_ring *ring = &stream->rings.items[index];
	struct stand_ins *stand_ins = sampler->stand_ins.count ? &sampler->stand_ins.items[index] : NULL;

	for (struct bytes record; perf_ring_peek(stream, ring, &record); perf_ring_advance(ring, record)) {
		struct cursor in = cursor_over(record);
		uint32_t type = cursor_u32(&in);
		uint64_t head = perf_ring_head(ring);
		struct sample_start sample;

		if (type == PERF_RECORD_LOST && stand_ins)
			stand_ins->owed += (int64_t)perf_stream_take_lost(stream, record);
		else if (type == PERF_RECORD_LOST)
			spool_writer_count(round->writer, COUNTER_LOST, sampler->event,
					   perf_stream_take_lost(stream, record));
		if (type == PERF_RECORD_THROTTLE)
			spool_writer_count(round->writer, COUNTER_THROTTLED, 0, 1);
		if (type != PERF_RECORD_SAMPLE)
			continue;
		in = cursor_over(record);
		cursor_read(&in, &sample, sizeof(sample));
		if (head - ring->tail + record.size + RECORD_FRAMES_MAX * sizeof(uint64_t) > ring->page->data_size)
			ring->full_at = head;
		if (sample.time_ns >= round->before_ns)
			break;
		if (stand_ins)
			settle_losses(sampler, index, &sample, round);
		take_sample(sampler, &sample, ring->cpu, &in, round);
	}
	if (stand_ins)
		read_spare_ring(sampler, index, round->before_ns, ended_full(ring), round);
}

/* Some kernels also count as lost the periods that a clock's timer missed by coming late. No buffer would have helped
 * with those, so they are time without samples. */
static void count_last_losses(struct sampler *sampler, struct spool_writer *writer)
{
	const struct perf_event_attr *attributes = &sampler->stream.attributes;
	uint64_t unreported = perf_stream_take_unreported_lost(&sampler->stream);
	bool may_have_dropped = !is_clock(attributes);
	int64_t lost = 0;

	vector_for_each(ring, &sampler->stream.rings)
		may_have_dropped |= ended_full(ring);
	vector_for_each(stand_ins, &sampler->stand_ins)
		lost += stand_ins->owed;
	if (may_have_dropped)
		lost += (int64_t)unreported;
	else
		spool_writer_count(writer, COUNTER_UNSAMPLED_NS, 0,
				   unreported * (NS_PER_SECOND / attributes->sample_freq));
	spool_writer_count(writer, COUNTER_LOST, sampler->event, MAX(lost, 0));
}

void sampler_drain(struct sampler *sampler, uint64_t before_ns, struct processes *processes,
		   struct spool_writer *writer)
{
	if (sampler->is_spare || sampler->tracer)
		return;
	reducer_forget(&sampler->reducer);
	for (size_t index = 0; index < sampler->stream.rings.count; index++)
		drain_ring(sampler, index,
			   &(struct round){.before_ns = before_ns, .processes = processes, .writer = writer});
	if (before_ns == UINT64_MAX) {
		count_last_losses(sampler, writer);
		count_unsampled_time(sampler, writer);
	}
}

void sampler_close(struct sampler *sampler)
{
	perf_stream_close(&sampler->stream);
	map_free(&sampler->sources);
	vector_free(&sampler->stand_ins);
	vector_free(&sampler->record);
	vector_free(&sampler->reduced);
	reducer_free(&sampler->reducer);
}
