#include "convert/import/perf/schemas.h"

#include "base/clock.h"
#include "convert/decode/constants.h"
#include "convert/decode/eventheader/eventheader.h"
#include "convert/decode/tracefs.h"
#include "convert/model/values.h"
#include "convert/source/recording.h"

#include <inttypes.h>

#define AT(member) offsetof(struct perf_sample, member)

/* Those of a sample that is no tracepoint's. A number is `width` bits of a member, from bit `shift` on. */
static const struct sample_field {
	const char *name;
	uint64_t sample_type; /* 0 for all */
	enum value_kind kind;
	size_t offset;
	uint8_t width, shift;
} sample_fields[] = {
	{"period", 0, VALUE_UNSIGNED, AT(period)},
	{"ip", PERF_SAMPLE_IP, VALUE_HEX, AT(ip)},
	{"addr", PERF_SAMPLE_ADDR, VALUE_POINTER, AT(address)},
	{"weight", PERF_SAMPLE_WEIGHT, VALUE_UNSIGNED, AT(weight)},
	{"weight", PERF_SAMPLE_WEIGHT_STRUCT, VALUE_UNSIGNED, AT(weight), 32},
	{"weight2", PERF_SAMPLE_WEIGHT_STRUCT, VALUE_UNSIGNED, AT(weight), 16, 32},
	{"weight3", PERF_SAMPLE_WEIGHT_STRUCT, VALUE_UNSIGNED, AT(weight), 16, 48},
	{"data_src", PERF_SAMPLE_DATA_SRC, VALUE_HEX, AT(data_source)},
	{"transaction", PERF_SAMPLE_TRANSACTION, VALUE_HEX, AT(transaction)},
	{"phys_addr", PERF_SAMPLE_PHYS_ADDR, VALUE_HEX, AT(physical_address)},
	{"cgroup", PERF_SAMPLE_CGROUP, VALUE_UNSIGNED, AT(cgroup)},
	{"data_page_size", PERF_SAMPLE_DATA_PAGE_SIZE, VALUE_UNSIGNED, AT(data_page_size)},
	{"code_page_size", PERF_SAMPLE_CODE_PAGE_SIZE, VALUE_UNSIGNED, AT(code_page_size)},
	{"counters", PERF_SAMPLE_READ, VALUE_JSON},
	{"raw", PERF_SAMPLE_RAW, VALUE_ARRAY},
	{"branches", PERF_SAMPLE_BRANCH_STACK, VALUE_JSON},
};

/* Only the waits of --off-cpu have it. */
static const struct sample_field summed_field = {.name = "summed", .kind = VALUE_BOOLEAN};

struct sample_decoder {
	const struct sample_field *fields[ARRAY_LENGTH(sample_fields)];
	struct perf_attributes reader; /* whose read_format lays out the counters */
	byte_vector text;
};

static struct bytes describe_branches(byte_vector *out, struct cursor in)
{
	out->count = 0;
	vector_push(out, '[');
	while (in.left) {
		uint64_t from = cursor_u64(&in), to = cursor_u64(&in), flags = cursor_u64(&in);

		text_append_format(out,
				   "%s{\"from\":\"0x%" PRIx64 "\",\"to\":\"0x%" PRIx64
				   "\",\"mispredicted\":%s,\"cycles\":%u}",
				   out->count > 1 ? "," : "", from, to,
				   flags >> (in.is_big_endian ? 63 : 0) & 1 ? "true" : "false",
				   (uint16_t)(flags >> (in.is_big_endian ? 44 : 4)));
	}
	vector_push(out, ']');
	return vector_bytes(out);
}

static struct bytes list_counters(byte_vector *out, const struct perf_attributes *event, struct cursor in)
{
	out->count = 0;
	vector_push(out, '[');
	for (struct perf_counter counter; in.left && perf_counter_next(event, &in, &counter);) {
		json_append_comma(out);
		value_append(out, (struct value){VALUE_UNSIGNED, counter.value}, TEXT_JSON);
	}
	vector_push(out, ']');
	return vector_bytes(out);
}

static struct value read_field(const struct schema *schema, const struct event *event, uint32_t index)
{
	struct sample_decoder *decoder = schema->decoder;
	const struct sample_field *field = decoder->fields[index];
	const struct perf_sample *sample = (const struct perf_sample *)event->payload.data;
	struct cursor in = cursor_at(event->payload, field->offset);

	if (field == &summed_field)
		return (struct value){VALUE_BOOLEAN, !sample->has_time};
	if (field->kind == VALUE_ARRAY)
		return (struct value){VALUE_ARRAY, 0, sample->raw, VALUE_UNSIGNED, 1};
	if (field->sample_type == PERF_SAMPLE_READ)
		return (struct value){VALUE_JSON, 0, list_counters(&decoder->text, &decoder->reader, sample->counters)};
	if (field->kind == VALUE_JSON)
		return (struct value){VALUE_JSON, 0, describe_branches(&decoder->text, sample->branches)};
	return (struct value){field->kind, cursor_u64(&in) >> field->shift & UINT64_MAX >> (64 - field->width) % 64};
}

static void free_decoder(void *decoder)
{
	vector_free(&((struct sample_decoder *)decoder)->text);
	free(decoder);
}

static void attach_sample_fields(struct schema *schema, const struct perf_attributes *event)
{
	struct sample_decoder *decoder = schema->decoder = NEW(struct sample_decoder);

	decoder->reader = *event;
	schema->read_field = read_field;
	schema->free_decoder = free_decoder;
	for (const struct sample_field *field = sample_fields; field < sample_fields + ARRAY_LENGTH(sample_fields);
	     field++) {
		if (field->sample_type && !(field->sample_type & event->sample_type))
			continue;
		decoder->fields[schema->fields.count] = field;
		schema_add_field(schema, field->name, field->kind);
	}
}

static void append_plain_name(byte_vector *out, const struct perf_attributes *event)
{
	bool is_hardware = event->type == PERF_TYPE_HARDWARE;
	/* The upper half may choose one of a hybrid processor's units. */
	const char *name = constants_counter_name(is_hardware, is_hardware ? (uint32_t)event->config : event->config);

	if (name && (is_hardware || event->type == PERF_TYPE_SOFTWARE))
		text_append_raw(out, name);
	else if (event->type == PERF_TYPE_RAW)
		text_append_format(out, "r%" PRIx64, event->config);
	else
		text_append_format(out, "type-%u/config=0x%" PRIx64 "/", event->type, event->config);
}

/* For a file that has no names: what one would type to record the event. */
static void append_name(byte_vector *out, const struct perf_attributes *event)
{
	uint64_t flags = event->flags;
	bool has_levels = flags & (ATTRIBUTE_NO_USER | ATTRIBUTE_NO_KERNEL | ATTRIBUTE_NO_HYPERVISOR);
	bool implies_guests = has_levels || flags & ATTRIBUTE_PRECISION;
	bool has_sides = flags & ATTRIBUTE_NO_HOST || !!(flags & ATTRIBUTE_NO_GUEST) == implies_guests;

	if (event->type == PERF_TYPE_TRACEPOINT) {
		text_append_format(out, "tracepoint-%" PRIu64, event->config);
		return;
	}
	append_plain_name(out, event);
	byte_vector_append(out, ":", implies_guests || has_sides);
	byte_vector_append(out, "k", has_levels && !(flags & ATTRIBUTE_NO_KERNEL));
	byte_vector_append(out, "u", has_levels && !(flags & ATTRIBUTE_NO_USER));
	byte_vector_append(out, "h", has_levels && !(flags & ATTRIBUTE_NO_HYPERVISOR));
	byte_vector_append(out, "ppp", (flags & ATTRIBUTE_PRECISION) >> __builtin_ctz(ATTRIBUTE_PRECISION));
	byte_vector_append(out, "H", has_sides && !(flags & ATTRIBUTE_NO_HOST));
	byte_vector_append(out, "G", has_sides && !(flags & ATTRIBUTE_NO_GUEST));
}

static void set_weight(struct schema *schema, const struct perf_attributes *event)
{
	bool is_time = event->type == PERF_TYPE_SOFTWARE && event->config <= PERF_COUNT_SW_TASK_CLOCK;

	schema->weight = is_time ? WEIGHT_CPU_NS : WEIGHT_COUNT;
	if (is_time && event->period)
		schema->period = event->flags & ATTRIBUTE_FREQUENCY ? NS_PER_SECOND / event->period : event->period;
}

static struct perf_schema add_off_cpu(struct trace *trace, const struct perf_attributes *event)
{
	uint32_t id = recording_add_waits(trace, false, 0);
	struct schema *schema = &trace->schemas.items[id];

	attach_sample_fields(schema, &(struct perf_attributes){.sample_type = event->sample_type &
									      (PERF_SAMPLE_IP | PERF_SAMPLE_CGROUP)});
	((struct sample_decoder *)schema->decoder)->fields[schema->fields.count] = &summed_field;
	schema_add_field(schema, summed_field.name, summed_field.kind);
	return (struct perf_schema){.id = id, .is_off_cpu = true};
}

struct perf_schema perf_schema_add(const struct perf_header *header, const struct perf_attributes *event)
{
	struct source *source = header->source;

	if (!event) {
		uint32_t id = recording_add_schema(&source->trace, "unknown-event");

		attach_sample_fields(source_schema(&source->trace, id),
				     &(struct perf_attributes){.sample_type = PERF_SAMPLE_IP});
		return (struct perf_schema){id};
	}
	if (event->is_off_cpu)
		return add_off_cpu(&source->trace, event);
	const struct perf_tracepoint *tracepoint =
		event->type == PERF_TYPE_TRACEPOINT ? map_find(&header->tracepoints, event->config) : NULL;
	AUTO_VECTOR byte_vector name = {0};
	/* The name that the user typed may have terms, as in sched:sched_switch/call-graph=fp/. */
	bool uses_own_name = tracepoint && (tracepoint->format || !event->name);

	text_append_raw(&name, pool_string(&source->pool, uses_own_name ? tracepoint->name : event->name));
	if (!name.count)
		append_name(&name, event);
	struct perf_schema result = {recording_add_schema(&source->trace, text_terminate(&name))};
	struct schema *schema = source_schema(&source->trace, result.id);

	schema->is_extra = schema->is_derived = !event->period && event->sample_type & PERF_SAMPLE_READ;
	schema->has_callers = event->sample_type & PERF_SAMPLE_STACK_USER;
	schema->stack_copy_size = event->stack_copy_size;
	if (tracepoint && tracepoint->format && event->sample_type & PERF_SAMPLE_RAW && !schema->is_derived) {
		struct error *error = tracefs_decoder_attach_whole(
			schema, pool_string(&source->pool, tracepoint->format), header->is_big_endian);

		result.has_format = !error;
		result.is_carrier = eventheader_is_carrier(schema);
		error_free(error);
	}
	if (!result.has_format)
		attach_sample_fields(schema, event);
	if (event->type != PERF_TYPE_TRACEPOINT || schema->is_derived)
		set_weight(schema, event);
	return result;
}
