#include "convert/import/etl/events/kinds.h"

#include "convert/source/recording.h"

static const struct layout_field undecoded[] = {{"payload", LAYOUT_REST}, {0}};

/* What the description leaves out is told by number. */
static void apply_description(struct etl_kind *kind, struct etl_description description)
{
	static const char *const words[] = {[FAMILY_KERNEL] = "Hook",
					    [FAMILY_CLASSIC] = "Opcode",
					    [FAMILY_MANIFEST] = "EventID",
					    [FAMILY_MESSAGE] = "Message"};
	byte_vector name = {0};

	if (kind->key.family == FAMILY_KERNEL)
		text_append_raw(&name, "Kernel");
	else if (*description.provider)
		text_append_raw(&name, description.provider);
	else
		guid_append(&name, (struct bytes){kind->key.provider, GUID_SIZE});
	if (*description.event)
		text_append_format(&name, ":%s", description.event);
	else
		text_append_format(&name, ":%s(%u)", words[kind->key.family], kind->key.id);
	kind->name = text_terminate(&name);
	kind->layout.fields = description.fields ?: undecoded;
}

static void identify_as_known(struct etl_kind *kind, const char *group, const struct etl_known_event *known)
{
	kind->name = known ? string_copy(known->name) : string_format("%s/Opcode(%u)", group, kind->key.id & UINT8_MAX);
	if (!known)
		return;
	kind->role = known->role;
	kind->layout.fields = known->fields ?: undecoded;
	kind->is_of_kernel &= known->id >> 8 < GROUP_IMAGE_ID && known->role < ETL_STACK;
	kind->pid_offset = MIN(layout_fixed_offset(&kind->layout, "ProcessID"), ETL_NO_OFFSET);
	kind->tid_offset = MIN(layout_fixed_offset(&kind->layout, "ThreadID"), ETL_NO_OFFSET);
}

static struct etl_kind identify(struct etl_kinds *kinds, const struct etl_record *record)
{
	const struct etl_key *key = &record->key;
	const struct etl_known_event *known;
	const char *group = etl_known_event_find(key, &known);
	struct etl_kind kind = {*key, .layout = {undecoded, key->version, key->pointer_size},
				.is_of_kernel = group || key->family == FAMILY_KERNEL, ETL_NO_OFFSET, ETL_NO_OFFSET};

	if (key->family == FAMILY_MANIFEST)
		kind.clr_provider = clr_provider_of_guid((struct bytes){key->provider, GUID_SIZE});
	const struct clr_event *clr = clr_event_find(kind.clr_provider, key->id);

	if (group) {
		identify_as_known(&kind, group, known);
	} else if (record->description.size) {
		apply_description(&kind, etl_describe_trace_logging(&kinds->descriptions, record->description,
								    record->provider_traits));
	} else if (clr) {
		apply_description(
			&kind, (struct etl_description){clr_provider_name(kind.clr_provider), clr->name, clr->fields});
		kind.clr_role = clr->role;
	}
	return kind;
}

struct etl_kind *etl_kinds_find(struct etl_kinds *kinds, const struct etl_record *record)
{
	struct bytes key = bytes_of_object(&record->key);

	if (record->description.size) {
		kinds->long_key.count = 0;
		byte_vector_append(&kinds->long_key, key.data, key.size);
		byte_vector_append(&kinds->long_key, record->description.data, record->description.size);
		key = vector_bytes(&kinds->long_key);
	}
	uint32_t id = intern(&kinds->kinds.keys, key.data, key.size);

	if (id == kinds->kinds.count)
		vector_push(&kinds->kinds, identify(kinds, record));
	return &kinds->kinds.items[id];
}

void etl_kinds_note_description(struct etl_kinds *kinds, struct bytes payload)
{
	struct etl_key key = etl_event_info_key(payload);

	if (kinds->described.count < RECORDING_EVENTS_MAX &&
	    intern(&kinds->described.keys, &key, sizeof(key)) == kinds->described.count)
		vector_push(&kinds->described, etl_describe_event_info(&kinds->descriptions, payload));
}

static struct etl_description find_description(const struct etl_kinds *kinds, const struct etl_kind *kind)
{
	struct etl_key key = kind->key;

	key.pointer_size = 0;
	const struct etl_description *described = map_find(&kinds->described, key);

	if (described)
		return *described;
	return (struct etl_description){kind->clr_provider ? clr_provider_name(kind->clr_provider) : "", ""};
}

void etl_kinds_add_schemas(struct etl_kinds *kinds, struct trace *trace)
{
	vector_for_each(kind, &kinds->kinds) {
		if (kind->role == ETL_SAMPLE || kind->role == ETL_SWITCH) {
			trace->schemas.items[kind->schema].record_count += kind->count;
			continue;
		}
		if (!kind->name)
			apply_description(kind, find_description(kinds, kind));
		kind->schema = recording_add_schema(trace, kind->name);
		if (!strcmp(kind->name, "Dispatcher/ReadyThread"))
			trace->schemas.items[kind->schema].role = ROLE_WAKEUP;
		struct schema *schema = &trace->schemas.items[kind->schema];

		schema->record_count = kind->count;
		schema->is_extra =
			kind->role >= ETL_STACK || kind->role == ETL_SWITCH_BATCH || kind->clr_role == CLR_STACK;
		layout_attach(&kind->layout, schema);
	}
}

void etl_kinds_free(struct etl_kinds *kinds)
{
	vector_for_each(kind, &kinds->kinds)
		free(kind->name);
	map_free(&kinds->kinds);
	map_free(&kinds->described);
	vector_free(&kinds->long_key);
	etl_descriptions_free(&kinds->descriptions);
	value_list_free(&kinds->values);
}

struct etl_fields etl_fields_read(struct etl_kinds *kinds, const struct etl_kind *kind, struct bytes payload)
{
	layout_decode(&kind->layout, payload, &kinds->values);
	return (struct etl_fields){&kind->layout, &kinds->values};
}

struct value etl_field(struct etl_fields fields, const char *name)
{
	return layout_value(fields.layout, fields.values, name);
}
