#include "convert/import/nettrace/fields.h"

#include "convert/decode/windows_values.h"
#include "convert/import/nettrace/labels.h"
#include "convert/source/recording.h"

enum { SAMPLE_PERIOD, SAMPLE_TYPE };

static const struct {
	const char *name;
	enum value_kind kind;
} extras[EXTRA_COUNT] = {
	{"raw", VALUE_TEXT},
	{META_PREFIX "activity", VALUE_TEXT},
	{META_PREFIX "related_activity", VALUE_TEXT},
	{META_PREFIX "labels", VALUE_JSON},
};

static struct value read_sample_field(const struct schema *schema, const struct event *event, uint32_t field)
{
	static const char *const types[] = {"error", "external", "managed"};
	struct nettrace_payload payload = *(const struct nettrace_payload *)event->payload.data;
	struct cursor in = cursor_over(payload.record->payload);
	uint32_t type = cursor_u32(&in);

	if (field == SAMPLE_PERIOD)
		return (struct value){VALUE_UNSIGNED, event->weight};
	if (payload.kind->role != KIND_SAMPLE || in.overrun || type >= ARRAY_LENGTH(types))
		return (struct value){VALUE_NULL};
	return (struct value){VALUE_TEXT, .bytes = bytes_of_string(types[type])};
}

static bool has_extra(const struct nettrace_kind *kind, enum nettrace_extra extra)
{
	if (extra == EXTRA_RAW)
		return kind->has_raw;
	return extra == EXTRA_LABELS ? kind->has_labels : kind->has_activities;
}

static void append_extra(byte_vector *out, struct nettrace_payload payload, enum nettrace_extra extra)
{
	const struct nettrace_record *record = payload.record;
	const uint8_t *guid = extra == EXTRA_ACTIVITY ? record->activity : record->related_activity;
	struct cursor in = cursor_over(record->payload);

	if (extra == EXTRA_RAW)
		hex_bytes_append(out,
				 layout_read(&payload.kind->layout, &in, NULL) ? cursor_rest(&in) : record->payload);
	else if (extra == EXTRA_LABELS && record->labels.size)
		nettrace_labels_append_json(out, record->labels);
	else if (extra != EXTRA_LABELS && guid)
		guid_append(out, (struct bytes){guid, GUID_SIZE});
}

static struct value read_field(const struct schema *schema, const struct event *event, uint32_t field)
{
	struct nettrace_payload payload = *(const struct nettrace_payload *)event->payload.data;
	uint32_t place = payload.kind->own_field_count;

	if (field < place)
		return layout_read_field(schema, &(struct event){.payload = payload.record->payload}, field);
	for (size_t extra = 0; extra < EXTRA_COUNT; extra++) {
		byte_vector *text = &payload.texts[extra];

		if (!has_extra(payload.kind, extra) || place++ != field)
			continue;
		text->count = 0;
		append_extra(text, payload, extra);
		return (struct value){text->count ? extras[extra].kind : VALUE_NULL, 0, vector_bytes(text)};
	}
	return (struct value){VALUE_NULL};
}

void nettrace_fields_add(struct nettrace_kinds *kinds)
{
	struct schema *schemas = kinds->source->trace.schemas.items;

	schema_add_field(&schemas[NETTRACE_SAMPLE_SCHEMA], "period", VALUE_UNSIGNED);
	schema_add_field(&schemas[NETTRACE_SAMPLE_SCHEMA], "type", VALUE_TEXT);
	schemas[NETTRACE_SAMPLE_SCHEMA].read_field = read_sample_field;
	vector_for_each(kind, &kinds->items) {
		struct schema *schema = &schemas[kind->schema];

		if (!kind->has_schema)
			continue;
		kind->own_field_count = schema->fields.count;
		schema->read_field = read_field;
		for (size_t extra = 0; extra < EXTRA_COUNT; extra++)
			if (has_extra(kind, extra))
				schema_add_field(schema, extras[extra].name, extras[extra].kind)->is_meta =
					extra != EXTRA_RAW;
	}
}
