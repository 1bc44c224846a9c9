/* A receiver of OTLP/HTTP, such as the OpenTelemetry Collector. */
#include "client/agent/collector.pb-c.h"
#include "client/agent/destination.h"

#include <libdeflate.h>

enum { COMPRESSION_LEVEL = 6 };

/* The labels that tracectl sets, and their names in OpenTelemetry. */
static const char *const attribute_keys[][2] = {
	{"host", "host.name"},	  {"service_name", "service.name"}, {"container_id", "container.id"},
	{"unit", "systemd.unit"}, {"session", "tracectl.session"},
};

/* A label that the user has given under OpenTelemetry's name wins. */
static json_t *name_attributes(const json_t *labels)
{
	json_t *attributes = json_deep_copy(labels);

	json_object_del(attributes, "__name__");
	for (size_t index = 0; index < ARRAY_LENGTH(attribute_keys); index++) {
		json_t *value = json_object_get(labels, attribute_keys[index][0]);

		if (value && !json_object_get(labels, attribute_keys[index][1]))
			json_object_set(attributes, attribute_keys[index][1], value);
		json_object_del(attributes, attribute_keys[index][0]);
	}
	return attributes;
}

/* What is added is on the heap, as the rest of the unpacked request is, and is freed with it. */
static void set_attributes(Collector__Resource *resource, const json_t *attributes)
{
	VECTOR(Collector__Attribute *) list = {0};

	for (size_t index = 0; index < resource->n_attributes; index++) {
		if (json_object_get(attributes, resource->attributes[index]->key))
			protobuf_c_message_free_unpacked(&resource->attributes[index]->base, NULL);
		else
			vector_push(&list, resource->attributes[index]);
	}
	json_for_each_member(key, text, attributes) {
		Collector__Attribute *attribute = NEW(Collector__Attribute);

		collector__attribute__init(attribute);
		attribute->key = string_copy(key);
		attribute->value = NEW(Collector__Value);
		collector__value__init(attribute->value);
		attribute->value->text = string_copy(json_string_value(text) ?: "");
		vector_push(&list, attribute);
	}
	free(resource->attributes);
	resource->attributes = list.items;
	resource->n_attributes = list.count;
}

/* The profiles of a request have ids that count up from its part's. */
static void set_ids(Collector__ScopeProfiles *scope, XXH128_hash_t *next_id)
{
	for (size_t index = 0; index < scope->n_profiles; index++, next_id->low64++) {
		ProtobufCBinaryData *id = &scope->profiles[index]->id;

		free(id->data);
		*id = (ProtobufCBinaryData){.len = sizeof(*next_id),
					    .data = (uint8_t *)memory_copy(next_id, sizeof(*next_id))};
	}
}

static void append_compressed(byte_vector *out, struct bytes content)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);

	if (!compressor)
		memory_exhausted();
	size_t bound = libdeflate_gzip_compress_bound(compressor, content.size);
	size_t size =
		libdeflate_gzip_compress(compressor, content.data, content.size, vector_extend(out, bound), bound);

	out->count -= bound - size;
	libdeflate_free_compressor(compressor);
}

static struct error *encode(const struct part *part, const json_t *labels, byte_vector *out)
{
	Collector__Request *request = collector__request__unpack(NULL, part->content.size, part->content.data);
	AUTO_JSON json_t *attributes = name_attributes(labels);
	AUTO_VECTOR byte_vector packed = {0};
	XXH128_hash_t next_id = part_identify(part, json_get_string(attributes, "host.name", ""));

	if (!request)
		return error_new("a profile in the queue is damaged");
	for (size_t index = 0; index < request->n_resources; index++) {
		Collector__ResourceProfiles *resource = request->resources[index];

		if (resource->resource)
			set_attributes(resource->resource, attributes);
		for (size_t scope = 0; scope < resource->n_scopes; scope++)
			set_ids(resource->scopes[scope], &next_id);
	}
	collector__request__pack(request, vector_extend(&packed, collector__request__get_packed_size(request)));
	collector__request__free_unpacked(request, NULL);
	append_compressed(out, vector_bytes(&packed));
	return NULL;
}

/* A request that has succeeded in part must not be sent again. A message without rejected profiles is a warning. */
static struct judgement judge_success(const struct http_response *response)
{
	Collector__Response *exported = collector__response__unpack(NULL, response->body.size, response->body.data);
	struct judgement judgement = {.verdict = VERDICT_TAKEN};

	if (!exported) {
		judgement.reason = string_copy("its answer is not in OTLP's protobuf, so what it rejects is not known");
		return judgement;
	}
	const Collector__PartialSuccess *partial = exported->partial_success;

	if (partial && *partial->text)
		judgement.reason = string_copy(partial->text);
	if (partial && partial->rejected_profiles > 0) {
		judgement.verdict = VERDICT_REFUSED;
		judgement.rejected_count = partial->rejected_profiles;
		judgement.reason = judgement.reason ?: string_copy("");
	}
	collector__response__free_unpacked(exported, NULL);
	return judgement;
}

/* OTLP allows a retry only after 429, 502, 503 and 504. But where the request has not reached a receiver, or was not
 * let in, the profiles are kept until the settings are mended. */
static enum verdict judge_failure(const struct http_response *response)
{
	long status = response->status;

	if (status == 408 || status == 429 || (status >= 502 && status <= 504))
		return VERDICT_LATER;
	/* Go's servers answer 400 without a content type to plain HTTP on a port for TLS. */
	if (status == 413 || status == 500 ||
	    (*response->content_type && (status == 400 || status == 409 || status == 422)))
		return VERDICT_REFUSED;
	return VERDICT_MISTAKEN;
}

static struct judgement judge(const struct http_response *response)
{
	if (response->status / 100 == 2)
		return judge_success(response);
	struct judgement judgement = {.verdict = judge_failure(response)};

	if (!strstr(response->content_type, "protobuf"))
		return judgement;
	Collector__Status *status = collector__status__unpack(NULL, response->body.size, response->body.data);

	judgement.reason = string_copy(status ? status->text : "");
	if (status)
		collector__status__free_unpacked(status, NULL);
	return judgement;
}

const struct destination otlp_destination = {
	.protocol = "otlp",
	.format = "otlp-parts",
	.path = "/v1development/profiles",
	.headers = (const char *const[]){"Content-Type: application/x-protobuf", "Content-Encoding: gzip", NULL},
	.allows_dots_in_labels = true,
	.encode = encode,
	.judge = judge,
};
