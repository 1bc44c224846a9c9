#include "convert/import/perfetto/kernel/ftrace.h"

#include "convert/import/perfetto/kernel/atrace.h"
#include "convert/import/perfetto/kernel/ftrace_kinds.h"
#include "convert/model/scheduler.h"
#include "convert/source/recording.h"

#include <sched.h>

enum {
	BUNDLE_CPU = 1,
	BUNDLE_EVENT,
	BUNDLE_HAS_GAP,
	BUNDLE_COMPACT,
	BUNDLE_CLOCK,
	BUNDLE_OWN_TIME,
	BUNDLE_BOOT_TIME,
	BUNDLE_ERROR,
	BUNDLE_DESCRIPTOR = 11,
};
enum { EVENT_TIME = 1, EVENT_TID = 2 };
enum { GENERIC_NAME = 1, GENERIC_FIELD = 2, GENERIC_TEXT = 3, GENERIC_UNSIGNED = 5 };
enum { DESCRIPTOR_NUMBER = 1, DESCRIPTOR_MESSAGE = 2, DESCRIPTOR_GROUP = 3 };
enum { MEMBER_NAME = 1, MEMBER_NUMBER = 3, MEMBER_TYPE = 5, TYPE_UINT64 = 4, TYPE_STRING = 9 };
enum { STATISTICS_PHASE = 1, STATISTICS_CPU = 2, CPU_OVERRUN = 3, CPU_DROPPED = 8, PHASE_START = 1 };
enum { PRINT_TEXT = 2, FUNCTION_FIELD = 2, CLOCK_ID_MONOTONIC_RAW = 5, FTRACE_CLOCK_RAW = 4 };

struct known_kind {
	uint32_t schema;
	bool is_known, has_function;
};

struct bundle {
	struct ftrace *ftrace;
	struct sequence *sequence;
	int32_t cpu;
	uint32_t clock;
	uint64_t offset_ns;
};

static struct known_kind kind_of(struct ftrace *ftrace, uint32_t number, const char *described_name)
{
	uint32_t id = intern(&ftrace->kinds.keys, &number, sizeof(number));

	if (id < ftrace->kinds.count)
		return ftrace->kinds.items[id];
	const struct ftrace_kind *kind = ftrace_kind_find(number);
	AUTO_FREE char *by_number = string_format("ftrace:kind-%u", number);
	const char *other_name = described_name ?: by_number;
	uint32_t schema = records_schema(ftrace->records, kind ? kind->name : other_name, kind ? kind->layout : "");

	*vector_slot(&ftrace->numbers_of_schemas, schema) = number;
	vector_push(&ftrace->kinds, {schema, kind || described_name, kind && strstr(kind->layout, " f")});
	return ftrace->kinds.items[id];
}

/* Since version 50, a kind without a message of its own is described as protobuf describes one. */
static void read_descriptor(struct ftrace *ftrace, struct bytes descriptor)
{
	struct bytes message = wire_bytes(descriptor, DESCRIPTOR_MESSAGE), own_name = wire_bytes(message, MEMBER_NAME),
		     group = wire_bytes(descriptor, DESCRIPTOR_GROUP);
	AUTO_VECTOR byte_vector name = {0};

	text_append(&name, group.size ? group : bytes_of_string("ftrace"), TEXT_PLAIN);
	vector_push(&name, ':');
	text_append(&name, own_name, TEXT_PLAIN);
	uint32_t schema = kind_of(ftrace, wire_number(descriptor, DESCRIPTOR_NUMBER), text_terminate(&name)).schema;

	for (struct wire_field field = wire_begin(message); wire_next_of(&field, GENERIC_FIELD);) {
		uint64_t type = wire_number(field.bytes, MEMBER_TYPE);

		message_schema_add(
			source_schema(&ftrace->records->source->trace, schema), wire_number(field.bytes, MEMBER_NUMBER),
			"ius"[(type == TYPE_UINT64) + 2 * (type == TYPE_STRING)], wire_bytes(field.bytes, MEMBER_NAME));
	}
}

/* Before that, each of its events has the names. */
static void add_generic(struct records *records, struct record record, struct bytes message)
{
	byte_vector *out = records_begin(records);

	text_append_raw(out, "generic:");
	text_append(out, wire_bytes(message, GENERIC_NAME), TEXT_PLAIN);
	record.head.schema = records_schema(records, text_terminate(out), "");
	out->count = 0;
	for (struct wire_field field = wire_begin(message); wire_next_of(&field, GENERIC_FIELD);) {
		struct wire_field value = wire_begin(field.bytes);

		while (wire_next(&value) && value.number < GENERIC_TEXT)
			continue;
		if (value.number >= GENERIC_TEXT && !value.in.overrun)
			wire_append_field(
				out,
				message_schema_number(source_schema(&records->source->trace, record.head.schema),
						      "siu"[MIN(value.number, GENERIC_UNSIGNED) - GENERIC_TEXT],
						      wire_bytes(field.bytes, GENERIC_NAME)),
				&value);
	}
	records_add_message(records, record, vector_bytes(&records->payload));
}

static void add_event(void *context, uint64_t time, int32_t tid, uint32_t number, struct bytes message, uint64_t flags)
{
	const struct bundle *bundle = context;
	struct ftrace *ftrace = bundle->ftrace;
	struct records *records = ftrace->records;
	struct record record = {clocks_convert(ftrace->clocks, 0, bundle->clock, time + bundle->offset_ns),
				{0, bundle->cpu, ID_UNKNOWN, tid, wake_kind_of_flags(flags)}};

	if (number == FTRACE_GENERIC) {
		add_generic(records, record, message);
		return;
	}
	struct known_kind kind = kind_of(ftrace, number, NULL);

	record.head.schema = kind.schema;
	ftrace->unknown_count += !kind.is_known;
	if (kind.has_function && bundle->sequence->entries.count) {
		byte_vector_append(records_begin(records), message.data, message.size);
		wire_append_bytes(
			&records->payload, MESSAGE_SYMBOL,
			sequence_text(bundle->sequence, INTERNED_KERNEL_SYMBOL, wire_number(message, FUNCTION_FIELD)));
		message = vector_bytes(&records->payload);
	}
	records_add_message(records, record, message);
	if (number == FTRACE_NEW_TASK)
		tasks_note_creation(ftrace->tasks, record.time_ns, wire_id(message, 1));
	else if (number == FTRACE_PRINT)
		atrace_survey(ftrace->tasks, record, wire_bytes(message, PRINT_TEXT));
}

static void read_event(struct bundle *bundle, struct bytes message)
{
	struct wire_field field = wire_begin(message);
	struct bytes payload = {0};
	uint32_t kind = 0;
	uint64_t time = 0;
	int32_t tid = ID_UNKNOWN;

	while (wire_next(&field)) {
		if (field.number == EVENT_TIME)
			time = field.value;
		else if (field.number == EVENT_TID)
			tid = MAX((int32_t)field.value, ID_UNKNOWN);
		else if (field.type == WIRE_BYTES) {
			kind = field.number;
			payload = field.bytes;
		}
	}
	if (kind)
		add_event(bundle, time, tid, kind, payload, 0);
	bundle->ftrace->records->malformed_count += !kind || field.in.overrun;
}

static void note_gap(struct bundle *bundle, struct bytes message)
{
	struct ftrace *ftrace = bundle->ftrace;
	uint64_t time = wire_number(wire_bytes(message, BUNDLE_EVENT), EVENT_TIME)
				?: compact_first_time(wire_bytes(message, BUNDLE_COMPACT));
	struct record record = record_at(clocks_convert(ftrace->clocks, 0, bundle->clock, time + bundle->offset_ns),
					 records_schema(ftrace->records, "lost", ""));

	ftrace->gap_count++;
	*map_slot(&ftrace->compact.running, bundle->cpu) = (struct running){0};
	record.head.cpu = bundle->cpu;
	source_schema(&ftrace->records->source->trace, record.head.schema)->is_extra = true;
	records_add(ftrace->records, record, (struct bytes){0});
}

void ftrace_read_bundle(struct ftrace *ftrace, struct sequence *sequence, struct bytes message)
{
	struct bundle bundle = {ftrace, sequence, 0, CLOCK_ID_BOOTTIME};
	struct wire_field field = wire_begin(message);
	uint64_t numbers[BUNDLE_DESCRIPTOR] = {0};

	while (wire_next(&field)) {
		if (field.number == BUNDLE_DESCRIPTOR)
			read_descriptor(ftrace, field.bytes);
		else if (field.number == BUNDLE_ERROR)
			ftrace->bad_page_count++;
		else if (field.number < BUNDLE_DESCRIPTOR)
			numbers[field.number] = field.value;
	}
	ftrace->records->malformed_count += field.in.overrun;
	bundle.cpu = MAX((int32_t)numbers[BUNDLE_CPU], ID_UNKNOWN);
	if (numbers[BUNDLE_OWN_TIME])
		bundle.offset_ns = numbers[BUNDLE_BOOT_TIME] - numbers[BUNDLE_OWN_TIME];
	else if (numbers[BUNDLE_CLOCK] == FTRACE_CLOCK_RAW)
		bundle.clock = CLOCK_ID_MONOTONIC_RAW;
	if (numbers[BUNDLE_HAS_GAP])
		note_gap(&bundle, message);
	for (field = wire_begin(message); wire_next(&field);) {
		if (field.number == BUNDLE_EVENT)
			read_event(&bundle, field.bytes);
		else if (field.number == BUNDLE_COMPACT)
			ftrace->records->malformed_count +=
				compact_read(&ftrace->compact, bundle.cpu, field.bytes, add_event, &bundle);
	}
}

void ftrace_read_statistics(struct ftrace *ftrace, struct bytes statistics)
{
	uint64_t dropped = 0;

	for (struct wire_field field = wire_begin(statistics); wire_next_of(&field, STATISTICS_CPU);)
		dropped += wire_number(field.bytes, CPU_OVERRUN) + wire_number(field.bytes, CPU_DROPPED);
	if (wire_number(statistics, STATISTICS_PHASE) == PHASE_START)
		ftrace->dropped_at_start = dropped;
	else if (dropped > ftrace->dropped_at_start)
		ftrace->dropped_count = MAX(ftrace->dropped_count, dropped - ftrace->dropped_at_start);
}

void ftrace_describe_losses(const struct ftrace *ftrace)
{
	struct source *source = ftrace->records->source;

	recording_count_lost(source, NULL, ftrace->dropped_count);
	diagnostics_count_gap(&source->diagnostics, "it has", ftrace->gap_count, "gap",
			      "where the kernel's buffer overflowed");
	diagnostics_count_gap(&source->diagnostics, "it lacks the rest of", ftrace->bad_page_count, "page",
			      "of the kernel's buffer that the recorder could not parse");
	if (ftrace->unknown_count)
		diagnostics_warn(
			&source->diagnostics,
			"tracectl lacks the kind of %s kernel event%s, and lists such by number, as ftrace:kind-N",
			count_text(ftrace->unknown_count).text, plural(ftrace->unknown_count));
}

static uint32_t number_of(const struct ftrace *ftrace, const struct event *event)
{
	return event->schema < ftrace->numbers_of_schemas.count ? ftrace->numbers_of_schemas.items[event->schema] : 0;
}

/* The first two of these events' fields are a name and its thread, and a switch has another such pair. */
static void follow_names(struct tasks *tasks, const struct event *event, uint32_t second_name)
{
	struct bytes name = {0};

	for (struct wire_field field = wire_begin(event->payload); wire_next(&field);) {
		if (field.number == 1 || field.number == second_name) {
			name = field.bytes;
		} else if (field.number == 2 || field.number == second_name + 1) {
			tasks_rename(tasks, event->time_ns, (int32_t)field.value, name);
			name.size = 0;
		}
	}
}

void ftrace_follow_tasks(const struct ftrace *ftrace, const struct event *event)
{
	struct bytes message = event->payload;

	switch (number_of(ftrace, event)) {
	case FTRACE_SWITCH:
		follow_names(ftrace->tasks, event, 5);
		break;
	case FTRACE_WAKEUP:
	case FTRACE_WAKING:
		follow_names(ftrace->tasks, event, 1);
		break;
	case FTRACE_NEW_TASK:
		if (wire_id(message, 1) > 0)
			tasks_create(ftrace->tasks, event->time_ns, event->tid, wire_id(message, 1),
				     wire_number(message, 3) & CLONE_THREAD);
		tasks_rename(ftrace->tasks, event->time_ns, wire_id(message, 1), wire_bytes(message, 2));
		break;
	case FTRACE_RENAME:
		/* Since Linux 6.14 it has no pid. */
		tasks_rename(ftrace->tasks, event->time_ns, wire_id(message, 1) > 0 ? wire_id(message, 1) : event->tid,
			     wire_bytes(message, 3));
		break;
	case FTRACE_EXIT:
	case FTRACE_FREE:
		tasks_end(ftrace->tasks, event->time_ns, wire_id(message, 2));
		break;
	default:
		break;
	}
}

struct bytes ftrace_marker_text(const struct ftrace *ftrace, const struct event *event)
{
	return number_of(ftrace, event) == FTRACE_PRINT ? wire_bytes(event->payload, PRINT_TEXT) : (struct bytes){0};
}

void ftrace_free(struct ftrace *ftrace)
{
	map_free(&ftrace->kinds);
	vector_free(&ftrace->numbers_of_schemas);
	compact_free(&ftrace->compact);
}
