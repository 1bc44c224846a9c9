#include "convert/import/perfetto/samples.h"

#include "base/clock.h"
#include "convert/decode/constants.h"
#include "convert/source/recording.h"

enum {
	SAMPLE_CPU = 1,
	SAMPLE_PID,
	SAMPLE_TID,
	SAMPLE_STACK,
	SAMPLE_MODE,
	SAMPLE_COUNT,
	SAMPLE_UNWIND_ERROR = 16,
	SAMPLE_LOST,
	SAMPLE_SKIPPED,
	SAMPLE_PRODUCER_EVENT,
};
enum {
	TIMEBASE_PERIOD = 1,
	TIMEBASE_FREQUENCY,
	TIMEBASE_TRACEPOINT,
	TIMEBASE_COUNTER,
	TIMEBASE_RAW,
	TIMEBASE_NAME = 10
};
enum {
	COUNTER_CPU_CLOCK = 1,
	COUNTER_PAGE_FAULTS,
	COUNTER_TASK_CLOCK,
	COUNTER_CYCLES = 10,
	TRACEPOINT_NAME = 1,
	PRODUCER_STOP_REASON = 1
};
enum { STREAM_STACK = 1, STREAM_TIME_DELTA_US = 2 };
enum { FIELD_PERIOD, FIELD_MODE, FIELD_UNWIND_ERROR };

struct sample {
	uint64_t period;
	uint32_t stack;
	uint16_t mode, unwind_error;
};

static struct value read_field(const struct schema *schema, const struct event *event, uint32_t field)
{
	static const char *const modes[] = {"", "kernel", "user", "hypervisor", "guest-kernel", "guest-user"};
	struct sample sample;

	memcpy(&sample, event->payload.data, sizeof(sample));
	if (field == FIELD_MODE && sample.mode && sample.mode < ARRAY_LENGTH(modes))
		return (struct value){VALUE_TEXT, .bytes = bytes_of_string(modes[sample.mode])};
	uint64_t number = field == FIELD_PERIOD ? sample.period : sample.unwind_error;

	if (field == FIELD_MODE)
		return (struct value){VALUE_NULL};
	return (struct value){number ? VALUE_UNSIGNED : VALUE_NULL, number};
}

void samples_describe(struct schema *schema)
{
	schema->read_field = read_field;
	schema_add_field(schema, "period", VALUE_UNSIGNED);
	schema_add_field(schema, "cpu_mode", VALUE_TEXT);
	schema_add_field(schema, "unwind_error", VALUE_UNSIGNED);
}

/* Perfetto numbers the kernel's software counters from 1, with two of them swapped, and then those of the hardware. */
static const char *name_counter(uint64_t counter)
{
	if (counter >= COUNTER_CYCLES)
		return constants_counter_name(true, counter - COUNTER_CYCLES);
	if (counter == COUNTER_PAGE_FAULTS)
		return constants_counter_name(false, counter);
	return counter > COUNTER_TASK_CLOCK ? constants_counter_name(false, counter - 1) : NULL;
}

/* Of samples that are taken by something other than a clock. */
static uint32_t schema_of_counter(struct records *records, struct bytes timebase)
{
	uint64_t counter = wire_number(timebase, TIMEBASE_COUNTER);
	struct bytes name = wire_bytes(timebase, TIMEBASE_NAME);
	byte_vector *text = records_begin(records);

	name = name.size ? name : wire_bytes(wire_bytes(timebase, TIMEBASE_TRACEPOINT), TRACEPOINT_NAME);
	text_append_raw(text, "sample:");
	text_append(text, name.size ? name : bytes_of_string(name_counter(counter) ?: "raw"), TEXT_PLAIN);
	uint32_t id = records_schema(records, text_terminate(text), NULL);
	struct schema *schema = source_schema(&records->source->trace, id);

	if (!schema->fields.count)
		samples_describe(schema);
	schema->weight = WEIGHT_COUNT;
	return id;
}

static bool is_clock(struct bytes timebase)
{
	uint64_t counter = wire_number(timebase, TIMEBASE_COUNTER);

	return (!counter || counter == COUNTER_CPU_CLOCK || counter == COUNTER_TASK_CLOCK) &&
	       !wire_find(timebase, TIMEBASE_TRACEPOINT).number && !wire_find(timebase, TIMEBASE_RAW).number;
}

static void add(struct samples *samples, struct record record, struct sample sample)
{
	tasks_note_thread(samples->tasks, record.time_ns, record.head.pid, record.head.tid);
	records_add(samples->records, record, bytes_of_object(&sample));
}

void samples_read_perf(struct samples *samples, struct sequence *sequence, int64_t time_ns, struct bytes message)
{
	struct bytes timebase = vector_bytes(&sequence->timebase);
	struct record record = {time_ns,
				{SCHEMA_SAMPLE, wire_id(message, SAMPLE_CPU), wire_id(message, SAMPLE_PID),
				 wire_id(message, SAMPLE_TID)}};
	uint64_t frequency_hz = wire_number(timebase, TIMEBASE_FREQUENCY), numbers[SAMPLE_PRODUCER_EVENT + 1] = {0};
	struct sample sample = {wire_number(timebase, TIMEBASE_PERIOD)};

	for (struct wire_field field = wire_begin(message); wire_next(&field);)
		if (field.number < ARRAY_LENGTH(numbers))
			numbers[field.number] = field.number >= SAMPLE_SKIPPED ? 1 : field.value;
	recording_count_lost(samples->records->source, NULL, numbers[SAMPLE_LOST]);
	sequence->fetched_size += timebase.size;
	samples->is_stopped |= numbers[SAMPLE_PRODUCER_EVENT] &&
			       wire_number(wire_bytes(message, SAMPLE_PRODUCER_EVENT), PRODUCER_STOP_REASON);
	samples->skipped_count += numbers[SAMPLE_SKIPPED];
	if (numbers[SAMPLE_LOST] || numbers[SAMPLE_SKIPPED] || numbers[SAMPLE_PRODUCER_EVENT])
		return;
	if (is_clock(timebase)) {
		struct schema *schema = source_schema(&samples->records->source->trace, SCHEMA_SAMPLE);

		if (!sample.period && frequency_hz)
			sample.period = NS_PER_SECOND / frequency_hz;
		schema->period = sample.period ?: schema->period;
		schema->weight = schema->period ? WEIGHT_CPU_NS : WEIGHT_NONE;
	} else {
		uint64_t *last = sequence_sum(sequence, SUM_OF_CPU, (uint32_t)record.head.cpu);

		/* The count runs from the start, so the first tells nothing of its own share. */
		if (!sample.period)
			sample.period = *last && numbers[SAMPLE_COUNT] > *last ? numbers[SAMPLE_COUNT] - *last : 1;
		*last = numbers[SAMPLE_COUNT];
		record.head.schema = schema_of_counter(samples->records, timebase);
	}
	sample.stack = call_stacks_find(samples->stacks, sequence, numbers[SAMPLE_STACK]);
	sample.mode = numbers[SAMPLE_MODE];
	sample.unwind_error = numbers[SAMPLE_UNWIND_ERROR];
	add(samples, record, sample);
}

void samples_read_stream(struct samples *samples, struct sequence *sequence, struct bytes packet)
{
	AUTO_VECTOR number_vector stacks = {0};
	AUTO_VECTOR number_vector deltas = {0};

	wire_list_numbers(&stacks, packet, STREAM_STACK, WIRE_VARINT);
	if (!sequence_has_time(sequence)) {
		samples->untimed_count += stacks.count;
		return;
	}
	wire_list_numbers(&deltas, packet, STREAM_TIME_DELTA_US, WIRE_VARINT);
	samples->records->malformed_count += stacks.count - MIN(stacks.count, deltas.count);
	for (size_t index = 0; index < MIN(stacks.count, deltas.count); index++) {
		sequence->time_us += deltas.items[index];
		add(samples,
		    (struct record){clocks_convert(samples->clocks, 0, CLOCK_ID_MONOTONIC, sequence->time_us * 1000),
				    {SCHEMA_SAMPLE, ID_UNKNOWN, sequence->pid, sequence->tid}},
		    (struct sample){.stack = call_stacks_find(samples->stacks, sequence, stacks.items[index])});
	}
}

void samples_complete(struct samples *samples, struct event *event)
{
	const struct schema *schema = source_schema(&samples->records->source->trace, event->schema);
	struct sample sample;

	if (schema->read_field != read_field)
		return;
	memcpy(&sample, event->payload.data, sizeof(sample));
	event->weight = sample.period ?: schema->period;
	event->raw_stack.frames = call_stacks_frames(samples->stacks, sample.stack);
}
