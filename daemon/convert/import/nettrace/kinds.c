#include "convert/import/nettrace/kinds.h"

#include "convert/source/recording.h"

enum { RUNTIME_VERSION_MAX = 7 };

static const struct layout_field no_fields[] = {{0}};

/* Before .NET 5, metadata could not describe an array, and so says nothing of these events. */
static const struct layout_field diagnostic_fields[] = {
	{"SourceName", LAYOUT_TEXT16},
	{"EventName", LAYOUT_TEXT16},
	{"Arguments", LAYOUT_ARRAY_PREFIXED,
	 .members = LAYOUT_OF_STRUCTURE({"Key", LAYOUT_TEXT16}, {"Value", LAYOUT_TEXT16})},
	{0},
};

void nettrace_kinds_open(struct nettrace_kinds *kinds, struct source *source, const struct nettrace_header *header)
{
	*kinds = (struct nettrace_kinds){source, header};
	recording_add_schema(&source->trace, "cpu-sample");
	source_schema(&source->trace, NETTRACE_SAMPLE_SCHEMA)->weight = WEIGHT_CPU_NS;
	source_schema(&source->trace, NETTRACE_SAMPLE_SCHEMA)->period = header->sample_period_ns;
}

static struct error *read_metadata(struct nettrace_kinds *kinds, uint32_t kind, enum layout_type boolean,
				   struct nettrace_metadata *out)
{
	struct cursor key = cursor_over(kinds->items.keys.keys.items[kind]);
	uint16_t version_plus_one = cursor_u16(&key);

	TRY(nettrace_metadata_read((struct metadata_query){&kinds->store, kinds->header->version, boolean},
				   cursor_rest(&key), out));
	out->version = version_plus_one ? version_plus_one - 1U : out->version;
	return NULL;
}

static const struct layout_field *choose_fields(const struct nettrace_kind *kind)
{
	const struct nettrace_metadata *metadata = &kind->metadata;

	if (kind->runtime_event)
		return kind->runtime_event->fields;
	if (metadata->fields && metadata->fields->type)
		return metadata->fields;
	if (!strcmp(metadata->provider, "Microsoft-Diagnostics-DiagnosticSource") &&
	    STRING_IS_ONE_OF(metadata->name, "Event", "Activity1Start", "Activity1Stop", "Activity2Start",
			     "Activity2Stop", "RecursiveActivity1Start", "RecursiveActivity1Stop"))
		return diagnostic_fields;
	return no_fields;
}

static enum nettrace_role choose_role(const struct nettrace_kind *kind)
{
	static const struct {
		const char *provider, *name;
		enum nettrace_role role;
	} roles[] = {
		{"Microsoft-DotNETCore-EventPipe", "ProcessInfo", KIND_COMMAND_LINE},
		{"Universal.Events", "cpu", KIND_KERNEL_SAMPLE},
		{"Universal.Events", "cswitch", KIND_SWITCH},
		{"Universal.System", "ExistingProcess", KIND_PROCESS_NAME},
		{"Universal.System", "ProcessCreate", KIND_PROCESS_NAME},
		{"Universal.System", "ProcessMapping", KIND_MAPPING},
		{"Universal.System", "ProcessMappingUnload", KIND_UNLOAD},
		{"Universal.System", "ProcessSymbol", KIND_SYMBOL},
	};
	const struct nettrace_metadata *metadata = &kind->metadata;

	if (kind->runtime_event)
		return kind->runtime_event->role == CLR_INFORMATION ? KIND_COMMAND_LINE : KIND_PLAIN;
	if (!strcmp(metadata->provider, "Microsoft-DotNETCore-SampleProfiler") && !metadata->id)
		return KIND_SAMPLE;
	for (size_t index = 0; index < ARRAY_LENGTH(roles); index++)
		if (!strcmp(metadata->provider, roles[index].provider) && !strcmp(metadata->name, roles[index].name))
			return roles[index].role;
	return KIND_PLAIN;
}

static struct error *add_kind(struct nettrace_kinds *kinds, uint16_t version_plus_one, struct bytes description,
			      uint32_t *out)
{
	kinds->key.count = 0;
	byte_vector_append(&kinds->key, &version_plus_one, sizeof(version_plus_one));
	byte_vector_append(&kinds->key, description.data, description.size);
	*out = intern(&kinds->items.keys, kinds->key.items, kinds->key.count);
	if (*out < kinds->items.count)
		return NULL;
	struct nettrace_kind *kind = vector_slot(&kinds->items, *out);
	const struct nettrace_metadata *metadata = &kind->metadata;

	TRY(recording_check_schema(*out));
	TRY(read_metadata(kinds, *out, LAYOUT_BOOLEAN32, &kind->metadata));
	if (!metadata->provider)
		return NULL;
	kind->runtime_event = clr_event_find(clr_provider_of_name(bytes_of_string(metadata->provider)), metadata->id);
	kind->role = choose_role(kind);
	kind->layout = (struct layout){choose_fields(kind), metadata->version, kinds->header->pointer_size};
	return NULL;
}

struct error *nettrace_kinds_add(struct nettrace_kinds *kinds, struct bytes description, uint32_t *out)
{
	return add_kind(kinds, 0, description, out);
}

struct error *nettrace_kinds_set_version(struct nettrace_kinds *kinds, uint8_t version, uint32_t *kind)
{
	struct cursor key = cursor_at(kinds->items.keys.keys.items[*kind], sizeof(uint16_t));

	return kinds->items.items[*kind].runtime_event ? add_kind(kinds, version + 1, cursor_rest(&key), kind) : NULL;
}

static bool fits_exactly(const struct layout *layout, struct bytes payload)
{
	struct cursor in = cursor_over(payload);

	return layout_read(layout, &in, NULL) && !in.left;
}

/* A self-describing EventSource writes a boolean as one byte, where its metadata calls for four. */
static struct error *settle_booleans(struct nettrace_kinds *kinds, const struct nettrace_record *record)
{
	struct nettrace_kind *kind = &kinds->items.items[record->kind];
	struct nettrace_metadata narrow;
	struct layout layout = kind->layout;

	if (layout.fields != kind->metadata.fields || fits_exactly(&layout, record->payload))
		return NULL;
	TRY(read_metadata(kinds, record->kind, LAYOUT_BOOLEAN8, &narrow));
	layout.fields = narrow.fields;
	if (fits_exactly(&layout, record->payload))
		kind->layout = layout;
	return NULL;
}

/* Version 6 lets metadata leave out an event's version. That of one of the runtime's is then the first that fits. */
static void settle_version(struct nettrace_kind *kind, struct bytes payload)
{
	for (struct layout layout = kind->layout; layout.version <= RUNTIME_VERSION_MAX; layout.version++) {
		if (fits_exactly(&layout, payload)) {
			kind->layout = layout;
			return;
		}
	}
}

static struct error *add_schema(struct trace *trace, struct nettrace_kind *kind)
{
	const char *event = kind->runtime_event ? kind->runtime_event->name : kind->metadata.name;
	AUTO_FREE char *name = *event ? string_format("%s:%s", kind->metadata.provider, event)
				      : string_format("%s:event-%u", kind->metadata.provider, kind->metadata.id);

	kind->has_schema = true;
	kind->fixed_size = layout_fixed_offset(&kind->layout, NULL);
	kind->schema = recording_add_schema(trace, name);
	layout_attach(&kind->layout, &trace->schemas.items[kind->schema]);
	return recording_check_schema(kind->schema);
}

static void check_payload(struct nettrace_kinds *kinds, struct nettrace_kind *kind, struct bytes payload)
{
	struct cursor in = cursor_over(payload);

	kinds->misfit_count += !layout_read(&kind->layout, &in, NULL);
	kinds->undescribed_count += kind->layout.fields == no_fields && in.left;
	kind->has_raw |= in.left || in.overrun;
}

struct error *nettrace_kinds_survey(struct nettrace_kinds *kinds, const struct nettrace_record *record)
{
	struct nettrace_kind *kind = &kinds->items.items[record->kind];

	if (nettrace_kind_is_sample(kind)) {
		source_schema(&kinds->source->trace, NETTRACE_SAMPLE_SCHEMA)->record_count++;
		return NULL;
	}
	if (!kind->has_schema) {
		if (kind->runtime_event && !kind->layout.version && kinds->header->version >= NETTRACE_PLAIN_VERSION)
			settle_version(kind, record->payload);
		TRY(settle_booleans(kinds, record));
		TRY(add_schema(&kinds->source->trace, kind));
	}
	source_schema(&kinds->source->trace, kind->schema)->record_count++;
	if (record->payload.size != kind->fixed_size)
		check_payload(kinds, kind, record->payload);
	kind->has_activities |= record->activity || record->related_activity;
	kind->has_labels |= record->labels.size > 0;
	return NULL;
}

void nettrace_kinds_free(struct nettrace_kinds *kinds)
{
	intern_table_free(&kinds->store);
	map_free(&kinds->items);
	vector_free(&kinds->key);
}
