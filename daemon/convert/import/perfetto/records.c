#include "convert/import/perfetto/records.h"

#include "convert/source/recording.h"

enum { GROWTH_FREE_SIZE = 256 << 20, GROWTH_RATIO_MAX = 250 };

uint32_t records_schema(struct records *records, const char *name, const char *layout)
{
	uint32_t id = intern(&records->schemas.keys, name, strlen(name));

	if (id == records->schemas.count) {
		uint32_t schema = recording_add_schema(&records->source->trace, name);

		vector_push(&records->schemas, schema);
		if (layout)
			message_schema_init(source_schema(&records->source->trace, schema), layout);
		records->error = error_first(records->error, recording_check_schema(schema));
	}
	return records->schemas.items[id];
}

void records_grow(struct records *records, uint64_t size)
{
	records->grown_size += size;
	if (records->grown_size > GROWTH_FREE_SIZE + records->input_size * GROWTH_RATIO_MAX && !records->error)
		records->error = error_of_kind(
			ERROR_LIMIT, "the texts that its packets refer to come to more than %s plus %d times its size",
			size_text(GROWTH_FREE_SIZE).text, GROWTH_RATIO_MAX);
}

void records_add(struct records *records, struct record record, struct bytes payload)
{
	records_grow(records, payload.size);
	if (records->error)
		return;
	if (record.head.schema != RECORD_OF_TASK) {
		struct schema *schema = source_schema(&records->source->trace, record.head.schema);

		schema->record_count++;
		if (!schema->is_extra)
			recording_note_time(records->source, record.time_ns);
	}
	records->error = spill_add(&records->spill, record.time_ns, bytes_of_object(&record.head), payload);
}

void records_add_message(struct records *records, struct record record, struct bytes message)
{
	struct schema *schema = source_schema(&records->source->trace, record.head.schema);

	records->malformed_count += !message_schema_learn(schema, message);
	records_add(records, record, message);
}

void records_add_counter(struct records *records, struct record record, struct bytes name,
			 const struct wire_field *value, struct bytes unit, uint64_t track)
{
	byte_vector *out = records_begin(records);

	if (records->error)
		return;
	wire_append_bytes(out, 1, name);
	wire_append_field(out, 2, value);
	if (unit.size)
		wire_append_bytes(out, 3, unit);
	if (track)
		wire_append_number(out, 4, track);
	record.head.schema = records_schema(records, "counter", "sname nvalue sunit utrack");
	records_add(records, record, vector_bytes(&records->payload));
}

void records_add_log(struct records *records, struct record record, uint64_t priority, struct bytes tag,
		     struct bytes message, const char *buffer)
{
	static const char *const priorities[] = {NULL, NULL, "verbose", "debug", "info", "warn", "error", "fatal"};
	byte_vector *out = records_begin(records);

	if (priority < ARRAY_LENGTH(priorities) && priorities[priority])
		wire_append_bytes(out, 1, bytes_of_string(priorities[priority]));
	wire_append_bytes(out, 2, tag);
	wire_append_bytes(out, 3, message);
	if (buffer)
		wire_append_bytes(out, 4, bytes_of_string(buffer));
	record.head.schema = records_schema(records, "log", "spriority stag smessage sbuffer");
	records_add(records, record, vector_bytes(&records->payload));
}

void records_free(struct records *records)
{
	spill_free(&records->spill);
	map_free(&records->schemas);
	vector_free(&records->payload);
	error_free(records->error);
}
