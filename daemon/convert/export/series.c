#include "convert/export/series.h"

#include "base/clock.h"

#include <ctype.h>

enum { CONTAINER_ID_LENGTH = 64 };

/* Container runtimes name a cgroup ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. Podman and CRI-O also put the id in the
 * name of their monitor's cgroup, which is outside the container. */
static const char *find_container_id(const char *name)
{
	const char *id = name + strlen(name);

	while (id > name && id[-1] != '-' && id[-1] != ':')
		id--;
	return strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH && !strstr(name, "-conmon-") ? id : NULL;
}

/* The innermost unit counts, unless it is inside a container or is one. */
struct owner series_find_owner(struct pool *pool, uint32_t cgroup)
{
	AUTO_FREE char *path = string_copy(pool_string(pool, cgroup));
	struct owner owner = {0};
	char *rest = path;

	for (const char *name; (name = strsep(&rest, "/"));) {
		struct bytes id = {(const uint8_t *)find_container_id(name), CONTAINER_ID_LENGTH};

		if (id.data)
			return (struct owner){.container_id = pool_add_bytes(pool, id)};
		if (string_ends_with(name, ".service") || string_ends_with(name, ".scope"))
			owner.unit = pool_add_string(pool, name);
	}
	return owner;
}

char *series_clean_name(const char *name)
{
	char *clean = string_format("%s%s", isalpha((unsigned char)*name) ? "" : "event_", name);

	for (char *next = clean; *next; next++)
		*next = isalnum((unsigned char)*next) ? *next : '_';
	return clean;
}

json_t *series_labels(const struct pool *pool, const char *name, struct owner owner)
{
	json_t *labels = json_object();

	json_set_string(labels, "__name__", name);
	if (owner.unit)
		json_set_string(labels, "unit", pool_string(pool, owner.unit));
	if (owner.container_id)
		json_set_string(labels, "container_id", pool_string(pool, owner.container_id));
	return labels;
}

int64_t series_start_unix_ns(const struct output *output)
{
	bool is_dated = output->trace->start_unix_ns && !output->view->dated_now;

	return is_dated ? trace_unix_ns(output->trace, output->stream->start_ns) : clock_read_ns(CLOCK_REALTIME);
}

void series_write_part(struct output *output, const struct part_head *head, struct bytes content)
{
	AUTO_JSON json_t *members = json_pack("{s:s, s:O}", "protocol", head->protocol, "labels", head->labels);

	json_set_integer(members, "unix_ns", head->unix_ns);
	json_set_integer(members, "start_ns", output->stream->start_ns);
	json_set_integer(members, "duration_ns", output->stream->duration_ns);
	json_set_integer(members, "profiles", (int64_t)head->profile_count);
	json_set_integer(members, "records", (int64_t)(head->record_count & INT64_MAX));
	json_set_integer(members, "size", (int64_t)content.size);
	AUTO_FREE char *line = json_dumps(members, JSON_COMPACT);

	text_append_format(&output->pending, "%s\n", line);
	byte_vector_append(&output->pending, content.data, content.size);
	output_flush_if_full(output);
}
