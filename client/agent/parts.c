#include "client/agent/parts.h"

#include "base/file.h"
#include "client/agent/push.pb-c.h"

#include <xxhash.h>

struct error *parts_open(struct parts *parts, int fd)
{
	TRY(file_map(fd, &parts->mapped));
	for (struct cursor in = cursor_over(parts->mapped); in.left;) {
		struct bytes line = cursor_until(&in, '\n');
		json_t *head = json_loadb((const char *)line.data, line.size, 0, NULL);
		struct bytes pprof = cursor_take(&in, json_get_integer(head, "size"));

		vector_push(&parts->list, {head, {line.data, line.size + 1 + pprof.size}, pprof});
		if (!pprof.size || !json_is_object(json_object_get(head, "labels")))
			return error_new("profile %zu is damaged", parts->list.count);
	}
	return NULL;
}

/* A UUID of the content, which has the time in it, and of the host. So a part that is sent again has the same. */
static char *identify(const struct part *part, const char *host)
{
	XXH128_hash_t hash = XXH3_128bits_withSeed(part->whole.data, part->whole.size, XXH3_64bits(host, strlen(host)));
	unsigned long long high = hash.high64, low = hash.low64;

	return string_format("%08llx-%04llx-8%03llx-8%03llx-%012llx", high >> 32, high >> 16 & 0xffff, high & 0xfff,
			     low >> 52, low & 0xffffffffffff);
}

static json_t *choose_labels(const struct part *part, const json_t *given, const char *source)
{
	json_t *labels = json_deep_copy(json_object_get(part->head, "labels"));
	const char *unit = json_get_string(labels, "unit", "");
	AUTO_FREE char *service =
		string_ends_with(unit, ".service") ? memory_copy(unit, strlen(unit) - strlen(".service")) : NULL;

	json_set_string(labels, "service_name", service && *service ? service : source);
	json_set_string(labels, "session", source);
	json_object_update_new(labels, json_deep_copy(given));
	return labels;
}

static int compare_labels(const void *left, const void *right)
{
	return strcmp(((const Push__Label *)left)->name, ((const Push__Label *)right)->name);
}

/* Encoded requests merge when they are concatenated. */
static void encode_series(const struct part *part, json_t *labels, byte_vector *out)
{
	AUTO_VECTOR VECTOR(Push__Label) pairs = {0};
	AUTO_VECTOR VECTOR(Push__Label *) pointers = {0};
	AUTO_FREE char *id = identify(part, json_get_string(labels, "host", ""));

	json_for_each_member(name, value, labels)
		vector_push(&pairs, {{&push__label__descriptor}, (char *)name, (char *)json_string_value(value)});
	vector_sort(&pairs, compare_labels);
	vector_for_each(pair, &pairs)
		vector_push(&pointers, pair);
	Push__Profile profile = {{&push__profile__descriptor}, {part->pprof.size, (uint8_t *)part->pprof.data}, id};
	Push__Series series = {
		{&push__series__descriptor}, pointers.count, pointers.items, 1, &(Push__Profile *){&profile}};
	Push__Request request = {{&push__request__descriptor}, 1, &(Push__Series *){&series}};

	push__request__pack(&request, vector_extend(out, push__request__get_packed_size(&request)));
}

void parts_encode_request(const struct part *first, size_t count, const json_t *labels, const char *source,
			  byte_vector *out)
{
	for (const struct part *part = first; part < first + count; part++) {
		AUTO_JSON json_t *chosen = choose_labels(part, labels, source);

		encode_series(part, chosen, out);
	}
}

void parts_free(struct parts *parts)
{
	vector_for_each(part, &parts->list)
		json_decref(part->head);
	vector_free(&parts->list);
	file_unmap(&parts->mapped);
}
