#include "convert/import/etl/switches.h"

#include "convert/source/recording.h"

enum { FORM_IDLE_SHORT, FORM_IDLE, FORM_LITE, FORM_FULL };
enum { STATE_RUNNING = 2, STATE_WAITING = 5, BATCH_THREADS_MAX = 16, PLAIN_VERSION = 2 };

struct plain_switch {
	int32_t next_tid, tid;
	uint8_t next_priority, priority, sleep_state, spare, wait_reason, wait_mode, state, ideal_cpu;
};

struct batch_header {
	uint32_t tids[BATCH_THREADS_MAX];
	uint8_t base_priorities[BATCH_THREADS_MAX];
};

struct batch {
	struct cursor in;
	int64_t ticks;
	struct batch_header header;
};

struct batch_start {
	int64_t ticks;
	int32_t tid;
	uint16_t cpu;
	uint8_t priority;
};

static const char *const states[] = {
	"Initialized", "Ready",	     "Running",	      "Standby",     "Terminated",
	"Waiting",     "Transition", "DeferredReady", "GateWaiting", "WaitingForProcessInSwap"};
static const char *const wait_reasons[] = {"Executive",
					   "FreePage",
					   "PageIn",
					   "PoolAllocation",
					   "DelayExecution",
					   "Suspended",
					   "UserRequest",
					   "WrExecutive",
					   "WrFreePage",
					   "WrPageIn",
					   "WrPoolAllocation",
					   "WrDelayExecution",
					   "WrSuspended",
					   "WrUserRequest",
					   "WrEventPair",
					   "WrQueue",
					   "WrLpcReceive",
					   "WrLpcReply",
					   "WrVirtualMemory",
					   "WrPageOut",
					   "WrRendezvous",
					   "WrKeyedEvent",
					   "WrTerminated",
					   "WrProcessInSwap",
					   "WrCpuRateControl",
					   "WrCalloutStack",
					   "WrKernel",
					   "WrResource",
					   "WrPushLock",
					   "WrMutex",
					   "WrQuantumEnd",
					   "WrDispatchInt",
					   "WrPreempted",
					   "WrYieldExecution",
					   "WrFastMutex",
					   "WrGuardedMutex",
					   "WrRundown",
					   "WrAlertByThreadId",
					   "WrDeferredPreempt",
					   "WrPhysicalFault",
					   "WrIoRing",
					   "WrMdlCache",
					   "WrRcu"};

/* The last two are left off where they are not known. */
static const struct layout_field fields[] = {{"prev_pid", LAYOUT_I32},
					     {"prev_prio", LAYOUT_I8},
					     {"prev_state", LAYOUT_TEXT8},
					     {"wait_reason", LAYOUT_TEXT8},
					     {"next_pid", LAYOUT_I32},
					     {"next_prio", LAYOUT_I8},
					     {0}};

uint32_t etl_switches_add_schema(struct trace *trace)
{
	uint32_t id = recording_add_schema(trace, "Thread/CSwitch");

	trace->schemas.items[id].role = ROLE_SWITCH;
	layout_attach(&(struct layout){fields}, &trace->schemas.items[id]);
	return id;
}

static void append_word(byte_vector *out, const char *const *words, size_t count, uint8_t number)
{
	if (number < count)
		text_append_raw(out, words[number]);
	else
		text_append_decimal(out, number);
	vector_push(out, '\0');
}

struct bytes etl_switches_decode(struct etl_switches *switches, const struct etl_record *record)
{
	struct cursor in = cursor_over(record->payload);
	byte_vector *out = &switches->payload;
	struct plain_switch plain;

	if (!cursor_read(&in, &plain, sizeof(plain)))
		return (struct bytes){0};
	out->count = 0;
	byte_vector_append(out, &plain.tid, sizeof(plain.tid));
	vector_push(out, plain.priority);
	append_word(out, states, ARRAY_LENGTH(states), plain.state);
	if (plain.state == STATE_WAITING)
		append_word(out, wait_reasons, ARRAY_LENGTH(wait_reasons), plain.wait_reason);
	else
		vector_push(out, '\0');
	if (plain.next_tid != ID_UNKNOWN) {
		byte_vector_append(out, &plain.next_tid, sizeof(plain.next_tid));
		vector_push(out, plain.next_priority);
	}
	return vector_bytes(out);
}

/* One number is either a reason to wait or, past the last that this Windows has, another state. */
static uint8_t wait_reason_count(uint32_t windows_build)
{
	static const struct {
		uint32_t before_build, count;
	} counts[] = {{9200, 37}, {17134, 39}, {20348, 40}, {26100, 42}};

	for (size_t index = 0; index < ARRAY_LENGTH(counts); index++)
		if (windows_build < counts[index].before_build)
			return counts[index].count;
	return ARRAY_LENGTH(wait_reasons);
}

static struct batch open_batch(const struct etl_record *record)
{
	struct batch batch = {cursor_over(record->payload)};

	batch.ticks = etl_ticks_read(&batch.in);
	cursor_read(&batch.in, &batch.header, sizeof(batch.header));
	return batch;
}

static bool read_switch(struct batch *batch, uint8_t reason_count, struct plain_switch *out)
{
	uint32_t first = cursor_u16(&batch->in), form = first & 3;

	first |= form == FORM_IDLE_SHORT ? 0 : (uint32_t)cursor_u16(&batch->in) << 16;
	uint32_t about = form == FORM_FULL ? cursor_u32(&batch->in) : first >> 2, thread = about % BATCH_THREADS_MAX;
	uint8_t state = about >> (form == FORM_FULL ? 4 : 7) & 63;

	batch->ticks = MIN(batch->ticks + (first >> (form == FORM_LITE ? 15 : 2)), ETL_TICKS_MAX);
	*out = (struct plain_switch){.state = STATE_RUNNING};
	if (form >= FORM_LITE)
		*out = (struct plain_switch){
			.tid = (int32_t)batch->header.tids[thread],
			.priority = form == FORM_FULL ? about >> 10 & 31
						      : batch->header.base_priorities[thread] + (about >> 4 & 7),
			.wait_reason = state,
			.state = state < reason_count ? STATE_WAITING : state - reason_count,
		};
	return !batch->in.overrun;
}

void etl_switches_survey(struct etl_switches *switches, uint16_t cpu, const struct etl_record *record)
{
	struct batch batch = open_batch(record);
	struct plain_switch first;

	if (read_switch(&batch, 0, &first))
		vector_push(&switches->starts, {batch.ticks, first.tid, cpu, first.priority});
}

static int compare_starts(const void *left, const void *right)
{
	const struct batch_start *a = left, *b = right;

	return COMPARE(a->cpu, b->cpu) ?: COMPARE(a->ticks, b->ticks);
}

void etl_switches_finish(struct etl_switches *switches)
{
	vector_sort(&switches->starts, compare_starts);
}

static struct plain_switch find_next(const struct etl_switches *switches, uint16_t cpu, int64_t ticks)
{
	size_t first = cpu ? vector_count_up_to(&switches->starts, cpu, cpu - 1) : 0,
	       end = vector_count_up_to(&switches->starts, cpu, cpu);

	if (first >= end)
		return (struct plain_switch){.tid = ID_UNKNOWN};
	VECTOR(struct batch_start) own = {switches->starts.items + first, end - first};
	size_t next = vector_count_up_to(&own, ticks, ticks);

	return next < own.count
		       ? (struct plain_switch){.tid = own.items[next].tid, .priority = own.items[next].priority}
		       : (struct plain_switch){.tid = ID_UNKNOWN};
}

void etl_switches_expand(const struct etl_switches *switches, uint32_t windows_build, uint16_t cpu,
			 const struct etl_record *record, byte_vector *out)
{
	uint8_t reason_count = wait_reason_count(windows_build);
	struct batch batch = open_batch(record);
	struct plain_switch plain, next;
	bool has_next = read_switch(&batch, reason_count, &next);

	for (int64_t start_ticks = batch.ticks; has_next;) {
		int64_t ticks = batch.ticks;

		plain = next;
		has_next = read_switch(&batch, reason_count, &next);
		next = has_next ? next : find_next(switches, cpu, start_ticks);
		plain.next_tid = next.tid;
		plain.next_priority = next.priority;
		etl_record_write(out, ID_SWITCH, PLAIN_VERSION, ticks, bytes_of_object(&plain));
	}
}

void etl_switches_free(struct etl_switches *switches)
{
	vector_free(&switches->starts);
	vector_free(&switches->payload);
}
