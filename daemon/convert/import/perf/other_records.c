#include "convert/import/perf/other_records.h"

#include "convert/source/recording.h"

/* Each field is a letter, then its name: 32 bits signed (i) or unsigned (u), 16 bits (h), 64 bits (q, or x for
 * hexadecimal), text (s), or bit 13 (b) or 14 (c) of `misc`. Without a name it is skipped. */
static const struct {
	const char *name, *fields;
} layouts[PERF_RECORD_TYPE_COUNT + 1] = {
	[PERF_RECORD_MMAP] = {"mmap", "ipid itid xaddr qlen xpgoff sfilename"},
	{"lost", "qid qlost"},
	{"comm", "ipid itid scomm bexec"},
	{"exit", "ipid ippid itid iptid"},
	{"throttle", "q qid qstream_id"},
	{"unthrottle", "q qid qstream_id"},
	{"fork", "ipid ippid itid iptid"},
	{"read", "ipid itid"},
	[PERF_RECORD_MMAP2] = {"mmap2", "ipid itid xaddr qlen xpgoff q q q uprot uflags sfilename"},
	{"aux", "xaux_offset qaux_size xflags"},
	{"itrace_start", "ipid itid"},
	{"lost_samples", "qlost"},
	{"switch", "bout cpreempt"},
	{"switch_cpu_wide", "bout cpreempt inext_prev_pid inext_prev_tid"},
	{"namespaces", "ipid itid qnr_namespaces"},
	{"ksymbol", "xaddr ulen hksym_type hflags sname"},
	{"bpf_event", "htype hflags uid"},
	{"cgroup", "qid spath"},
	{"text_poke", "xaddr hold_len hnew_len"},
	{"aux_output_hw_id", "qhw_id"},
	{"callchain_deferred", "xcookie qnr"},
	[PERF_TOOL_FIRST] = {"attr"},
	{"event_type"},
	{"tracing_data"},
	{"build_id"},
	{"finished_round"},
	{"id_index"},
	{"auxtrace_info"},
	{"auxtrace", "qpayload_size"},
	{"auxtrace_error"},
	{"thread_map"},
	{"cpu_map"},
	{"stat_config"},
	{"stat"},
	{"stat_round"},
	{"event_update"},
	{"time_conv"},
	{"feature", "qfeature"},
	[PERF_TOOL_FINISHED_INIT] = {"finished_init"},
	[PERF_TOOL_COMPRESSED_2 + 1] = {"bpf_metadata"},
	{"schedstat_cpu"},
	{"schedstat_domain"},
	[PERF_RECORD_TYPE_COUNT] = {"unknown", "ttype"},
};

bool perf_record_is_known(uint32_t type)
{
	return type < PERF_RECORD_TYPE_COUNT && layouts[type].name;
}

static uint32_t layout_of(uint32_t type)
{
	return perf_record_is_known(type) ? type : PERF_RECORD_TYPE_COUNT;
}

static struct cursor fields_of(uint32_t type)
{
	return cursor_over(bytes_of_string(layouts[layout_of(type)].fields ?: ""));
}

static enum value_kind kind_of(char letter)
{
	static const enum value_kind kinds[UINT8_MAX + 1] = {['i'] = VALUE_SIGNED,
							     ['x'] = VALUE_HEX,
							     ['s'] = VALUE_TEXT,
							     ['b'] = VALUE_BOOLEAN,
							     ['c'] = VALUE_BOOLEAN};

	return kinds[(uint8_t)letter] ?: VALUE_UNSIGNED;
}

uint32_t perf_others_schema(struct perf_others *others, struct trace *trace, uint32_t type)
{
	uint32_t *known = &others->schemas[layout_of(type)];

	if (*known)
		return *known - 1;
	*known = recording_add_schema(trace, layouts[layout_of(type)].name) + 1;
	struct schema *schema = &trace->schemas.items[*known - 1];

	schema->is_extra = true;
	schema_add_field(schema, "size", VALUE_UNSIGNED);
	for (struct cursor fields = fields_of(type); fields.left;) {
		char letter = (char)cursor_u8(&fields);
		struct bytes name = cursor_until(&fields, ' ');

		if (name.size)
			schema_add_raw_field(schema, name, kind_of(letter));
	}
	return *known - 1;
}

static struct value read_value(struct perf_record *record, char letter, byte_vector *text)
{
	if (letter == 's') {
		struct bytes string = cursor_until(&record->body, '\0');

		byte_vector_append(text, string.data, string.size);
		return (struct value){VALUE_TEXT};
	}
	if (letter == 't')
		return (struct value){VALUE_UNSIGNED, record->type};
	if (strchr("bc", letter))
		return (struct value){VALUE_BOOLEAN, record->misc >> (13 + letter - 'b') & 1};
	if (letter == 'h')
		return value_read(&record->body, VALUE_UNSIGNED, 2);
	return value_read(&record->body, kind_of(letter), strchr("iu", letter) ? 4 : 8);
}

void perf_others_decode(struct perf_others *others, struct perf_record record, struct event *event)
{
	struct value_list *values = &others->values;
	bool lacks_thread = event->tid == ID_UNKNOWN;

	value_list_clear(values);
	value_list_add(values, (struct value){VALUE_UNSIGNED, record.size});
	for (struct cursor fields = fields_of(record.type); fields.left;) {
		struct value value = read_value(&record, (char)cursor_u8(&fields), &values->text);
		struct bytes name = cursor_until(&fields, ' ');

		if (name.size)
			value_list_add(values, value);
		if (lacks_thread && value.kind && (bytes_equal(name, "pid") || bytes_equal(name, "tid")))
			*(*name.data == 'p' ? &event->pid : &event->tid) = (int32_t)value.number;
	}
	event->payload = value_list_payload(values);
}
