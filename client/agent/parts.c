#include "client/agent/parts.h"

#include "base/file.h"

static struct part read_part(struct cursor *in)
{
	struct bytes line = cursor_until(in, '\n');
	json_t *head = json_loadb((const char *)line.data, line.size, 0, NULL);
	struct bytes content = cursor_take(in, json_get_integer(head, "size"));
	AUTO_FREE char *labels = json_dumps(json_object_get(head, "labels"), JSON_SORT_KEYS);

	return (struct part){
		.head = head,
		.whole = {line.data, line.size + 1 + content.size},
		.content = content,
		.series = labels ? XXH3_64bits(labels, strlen(labels)) : 0,
		.profile_count = MAX(json_get_integer(head, "profiles"), 1),
		.record_count = json_get_integer(head, "records"),
		.unix_ns = json_get_integer(head, "unix_ns"),
		.start_ns = json_get_integer(head, "start_ns"),
		.duration_ns = json_get_integer(head, "duration_ns"),
	};
}

struct error *parts_open(struct parts *parts, int fd)
{
	TRY(file_map(fd, &parts->mapped));
	for (struct cursor in = cursor_over(parts->mapped); in.left;) {
		struct part part = read_part(&in);

		vector_push(&parts->list, part);
		if (!part.content.size || !json_is_object(json_object_get(part.head, "labels")))
			return error_new("profile %zu is damaged", parts->list.count);
	}
	return NULL;
}

struct part *parts_first_waiting(const struct parts *parts)
{
	vector_for_each(part, &parts->list)
		if (!part->is_done)
			return part;
	return NULL;
}

void parts_free(struct parts *parts)
{
	vector_for_each(part, &parts->list)
		json_decref(part->head);
	vector_free(&parts->list);
	file_unmap(&parts->mapped);
}

json_t *part_choose_labels(const struct part *part, const json_t *given, const char *source)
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

XXH128_hash_t part_identify(const struct part *part, const char *host)
{
	return XXH3_128bits_withSeed(part->whole.data, part->whole.size, XXH3_64bits(host, strlen(host)));
}
