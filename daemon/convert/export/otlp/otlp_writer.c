#include "convert/export/otlp/otlp_writer.h"

#include "base/clock.h"
#include "config.h"
#include "convert/export/otlp/otlp_dictionary.h"
#include "convert/export/series.h"

/* What a sample and a resource with its profiles' headings usually take, when encoded. */
enum { SAMPLE_SIZE = 24, RESOURCE_SIZE = 512 };

/* Texts are ids of the pool's strings. */
struct process_key {
	int32_t pid;
	uint32_t name, executable;
	struct owner owner;
};

struct profile {
	struct otlp_type type;
	/* The value of each distinct sample. Its key is the index of its stack, and then those of its attributes. */
	MAP(uint64_t) samples;
};

struct resource {
	struct process_key process;
	id_vector profiles;
};

struct otlp_writer {
	const struct output *output;
	const otlp_types *types;
	struct otlp_dictionary dictionary;
	MAP(struct resource) resources;
	MAP(uint32_t) resources_of_tasks;
	MAP(struct profile) profiles;
	size_t sample_count;
};

/* Messages that are packed ahead, for a field of another. */
typedef VECTOR(ProtobufCBinaryData) packed_messages;

static void pack(packed_messages *list, const ProtobufCMessage *message)
{
	uint8_t *data = memory_allocate(protobuf_c_message_get_packed_size(message), 1);

	vector_push(list, {.len = protobuf_c_message_pack(message, data), .data = data});
}

static void free_packed(packed_messages *list)
{
	vector_for_each(message, list)
		free(message->data);
	vector_free(list);
}

#define AUTO_PACKED CLEANUP(free_packed)

struct otlp_writer *otlp_writer_new(const struct output *output, const otlp_types *types)
{
	struct otlp_writer *writer = NEW(struct otlp_writer);

	*writer = (struct otlp_writer){.output = output, .types = types};
	otlp_dictionary_init(&writer->dictionary, output->pool);
	return writer;
}

static uint32_t find_resource(struct otlp_writer *writer, uint32_t task_id)
{
	const uint32_t *known = map_find(&writer->resources_of_tasks, task_id);

	if (known)
		return *known;
	struct pool *pool = writer->output->pool;
	const struct task *task = pool_task(pool, task_id);
	struct process_key key = {
		.pid = writer->output->trace->has_no_tasks ? ID_UNKNOWN : task->pid,
		.name = task->executable ? pool_add_string(pool, basename(pool_string(pool, task->executable)))
					 : task->process_name,
		.executable = task->executable,
		.owner = series_find_owner(pool, task->cgroup),
	};
	struct resource *resource = map_slot(&writer->resources, key);

	resource->process = key;
	return *map_slot(&writer->resources_of_tasks, task_id) = resource - writer->resources.items;
}

static struct profile *find_profile(struct otlp_writer *writer, uint32_t resource, const struct otlp_type *type)
{
	uint32_t key[] = {resource, type->name, type->unit}, id = intern(&writer->profiles.keys, key, sizeof(key));

	if (id == writer->profiles.count) {
		vector_push(&writer->profiles, {.type = *type});
		vector_push(&writer->resources.items[resource].profiles, id);
	}
	return &writer->profiles.items[id];
}

/* A key may occur only once among a sample's attributes. */
static bool is_key_taken(const struct pool *pool, const struct group_label *labels, size_t index)
{
	for (size_t earlier = 0; earlier < index; earlier++)
		if (labels[earlier].name == labels[index].name)
			return true;
	return STRING_IS_ONE_OF(pool_string(pool, labels[index].name), "thread.id", "thread.name",
				"cpu.logical_number");
}

static void add_sample_attributes(struct otlp_writer *writer, const struct otlp_sum_key *key, id_vector *out)
{
	struct otlp_dictionary *dictionary = &writer->dictionary;
	const struct pool *pool = writer->output->pool;
	const struct task *task = pool_task(pool, key->task);
	size_t label_count;
	const struct group_label *labels = pool_group(pool, key->group, &label_count);

	if (task->tid >= 0 && !writer->output->trace->has_no_tasks)
		vector_push(out, otlp_dictionary_add_integer_attribute(dictionary, "thread.id", task->tid));
	if (task->thread_name)
		vector_push(out, otlp_dictionary_add_text_attribute(dictionary, "thread.name",
								    pool_bytes(pool, task->thread_name)));
	if (key->cpu >= 0)
		vector_push(out, otlp_dictionary_add_integer_attribute(dictionary, "cpu.logical_number", key->cpu));
	for (size_t index = 0; index < label_count; index++)
		if (!is_key_taken(pool, labels, index))
			vector_push(out, otlp_dictionary_add_text_attribute(dictionary,
									    pool_string(pool, labels[index].name),
									    pool_bytes(pool, labels[index].value)));
}

static void add_value(struct otlp_writer *writer, struct profile *profile, const id_vector *key, uint64_t value)
{
	uint32_t id = intern(&profile->samples.keys, key->items, key->count * sizeof(*key->items));

	writer->sample_count += id == profile->samples.count;
	*vector_slot(&profile->samples, id) += value;
}

void otlp_writer_add(struct otlp_writer *writer, const struct otlp_sum *sum)
{
	const struct otlp_event_types *types = &writer->types->items[sum->key.schema];
	uint64_t count = types->count.name ? sum->count : 0;
	uint64_t weight = types->weight.name ? sum->weight / types->divisor : 0;
	AUTO_VECTOR id_vector key = {0};

	if (!count && !weight)
		return;
	uint32_t resource = find_resource(writer, sum->key.task);

	vector_push(&key, otlp_dictionary_add_stack(&writer->dictionary, sum->key.stack));
	add_sample_attributes(writer, &sum->key, &key);
	/* Viewers open on the first profile. */
	if (weight)
		add_value(writer, find_profile(writer, resource, &types->weight), &key, weight);
	if (count)
		add_value(writer, find_profile(writer, resource, &types->count), &key, count);
}

size_t otlp_writer_size(const struct otlp_writer *writer)
{
	return writer->dictionary.size + writer->sample_count * SAMPLE_SIZE + writer->resources.count * RESOURCE_SIZE;
}

static void pack_attribute(packed_messages *list, const char *key, Otlp__Value value)
{
	Otlp__KeyValue pair = OTLP_MESSAGE(key_value, .key = (char *)key, .value = &value);

	pack(list, &pair.base);
}

static void pack_text_attribute(packed_messages *list, const char *key, struct bytes text)
{
	AUTO_FREE char *clean = text_clean(text, TEXT_PLAIN);

	if (*clean)
		pack_attribute(list, key,
			       (Otlp__Value)OTLP_MESSAGE(value, .kind_case = OTLP__VALUE__KIND_TEXT, .text = clean));
}

static void pack_resource_attributes(packed_messages *list, const struct output *output,
				     const struct process_key *process)
{
	const struct pool *pool = output->pool;
	struct bytes unit = pool_bytes(pool, process->owner.unit),
		     service = bytes_of_string(basename(output->trace->name));

	if (string_ends_with(pool_string(pool, process->owner.unit), ".service"))
		service = (struct bytes){unit.data, unit.size - strlen(".service")};
	pack_text_attribute(list, "service.name", service);
	pack_text_attribute(list, "host.name", pool_bytes(pool, output->trace->host_name));
	pack_text_attribute(list, "systemd.unit", unit);
	pack_text_attribute(list, "container.id", pool_bytes(pool, process->owner.container_id));
	pack_text_attribute(list, "process.executable.name", pool_bytes(pool, process->name));
	pack_text_attribute(list, "process.executable.path", pool_bytes(pool, process->executable));
	if (process->pid >= 0)
		pack_attribute(list, "process.pid",
			       (Otlp__Value)OTLP_MESSAGE(value, .kind_case = OTLP__VALUE__KIND_INTEGER,
							 .integer = process->pid));
}

/* Returns 0 if the capture lost nothing. */
static uint32_t add_losses(struct otlp_writer *writer)
{
	AUTO_VECTOR byte_vector text = {0};

	vector_for_each(gap, &writer->output->diagnostics->gaps)
		text_append_format(&text, "%s%s", text.count ? "\n" : "", *gap);
	return text.count
		       ? otlp_dictionary_add_text_attribute(&writer->dictionary, "tracectl.losses", vector_bytes(&text))
		       : 0;
}

static Otlp__ValueType make_value_type(struct otlp_writer *writer, const char *name, const char *unit)
{
	Otlp__ValueType type = OTLP_MESSAGE(value_type);

	type.name = otlp_dictionary_add_string(&writer->dictionary, bytes_of_string(name));
	type.unit = otlp_dictionary_add_string(&writer->dictionary, bytes_of_string(unit));
	return type;
}

static void pack_samples(packed_messages *list, const struct profile *profile)
{
	for (size_t id = 0; id < profile->samples.count; id++) {
		uint32_t *key = (uint32_t *)intern_key(&profile->samples.keys, id);
		size_t key_length = profile->samples.keys.keys.items[id].size / sizeof(*key);
		int64_t value = (int64_t)profile->samples.items[id];
		Otlp__Sample sample = OTLP_MESSAGE(sample, .stack = key[0], .n_attributes = key_length - 1,
						   .attributes = key + 1, .n_values = 1, .values = &value);

		pack(list, &sample.base);
	}
}

static void pack_profile(packed_messages *list, struct otlp_writer *writer, const struct profile *profile,
			 int64_t start_unix_ns, int64_t delay_ns)
{
	const struct pool *pool = writer->output->pool;
	AUTO_PACKED packed_messages samples = {0};
	uint32_t losses = add_losses(writer);
	Otlp__ValueType period_type, sample_type = make_value_type(writer, pool_string(pool, profile->type.name),
								   pool_string(pool, profile->type.unit));

	pack_samples(&samples, profile);
	Otlp__Profile message =
		OTLP_MESSAGE(profile, .sample_type = &sample_type, .n_samples = samples.count, .samples = samples.items,
			     .unix_ns = saturated_sum(start_unix_ns, delay_ns),
			     .duration_ns = MAX(writer->output->stream->duration_ns, delay_ns) - delay_ns,
			     .n_attributes = losses != 0, .attributes = &losses);

	if (profile->type.cpu_period_ns) {
		period_type = make_value_type(writer, "cpu", "nanoseconds");
		message.period_type = &period_type;
		message.period = (int64_t)profile->type.cpu_period_ns;
	}
	pack(list, &message.base);
}

static void write_resource(struct otlp_writer *writer, const struct resource *resource, struct otlp_dates *dates,
			   byte_vector *out)
{
	AUTO_PACKED packed_messages attributes = {0}, profiles = {0}, resources = {0};

	pack_resource_attributes(&attributes, writer->output, &resource->process);
	vector_for_each(id, &resource->profiles) {
		const struct profile *profile = &writer->profiles.items[*id];
		uint32_t key[] = {profile->type.name, resource->process.name};
		int64_t earlier_count = dates->keeps_profiles_apart ? (*map_slot(&dates->profile_counts, key))++ : 0;

		pack_profile(&profiles, writer, profile, dates->start_unix_ns, earlier_count * NS_PER_MS);
	}
	Otlp__Resource process =
		OTLP_MESSAGE(resource, .n_attributes = attributes.count, .attributes = attributes.items);
	Otlp__Scope scope = OTLP_MESSAGE(scope, .name = "tracectl", .version = PACKAGE_VERSION);
	Otlp__ScopeProfiles scoped =
		OTLP_MESSAGE(scope_profiles, .scope = &scope, .n_profiles = profiles.count, .profiles = profiles.items);
	Otlp__ResourceProfiles whole = OTLP_MESSAGE(resource_profiles, .resource = &process, .scope_profiles = &scoped);

	pack(&resources, &whole.base);
	/* Encoded messages of one type merge when they are concatenated. */
	Otlp__Data data = OTLP_MESSAGE(data, .n_resource_profiles = 1, .resource_profiles = resources.items);

	otlp_append(out, &data.base);
}

size_t otlp_writer_close(struct otlp_writer *writer, struct otlp_dates *dates, byte_vector *out)
{
	size_t profile_count = writer->profiles.count;
	AUTO_VECTOR byte_vector resources = {0};

	vector_for_each(resource, &writer->resources) {
		write_resource(writer, resource, dates, &resources);
		vector_free(&resource->profiles);
	}
	/* Fields may come in any order. A file that started with field 1 would look like a Perfetto trace. */
	otlp_dictionary_write(&writer->dictionary, out);
	byte_vector_append(out, resources.items, resources.count);
	otlp_dictionary_free(&writer->dictionary);
	vector_for_each(profile, &writer->profiles)
		map_free(&profile->samples);
	map_free(&writer->profiles);
	map_free(&writer->resources);
	map_free(&writer->resources_of_tasks);
	free(writer);
	return profile_count;
}
