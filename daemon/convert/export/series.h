/* What the formats for profile stores share. A series is the profiles of one event and one owner, and the agent gets it
 * in parts, each of which it sends as one request. docs/reference/protocol.md has the layout of a part. */
#pragma once

#include "base/json.h"
#include "convert/export/exporter.h"

/* Pyroscope's default limits. A profile may have 4 MiB, but its rate limiter never lets more than 2 MiB pass at once. A
 * part ends with the sample that takes it past that size. */
enum { PART_SAMPLES_MAX = 16000, PART_SIZE_FULL = 1 << 20 };

/* The systemd unit or the container that a process runs in. Both are ids of strings, and at most one is not 0. */
struct owner {
	uint32_t unit, container_id;
};

struct part_head {
	const char *protocol;
	json_t *labels;
	int64_t unix_ns;
	uint64_t record_count, profile_count;
};

/* The cgroup is the id of its path. */
struct owner series_find_owner(struct pool *pool, uint32_t cgroup);
/* Returns the name with only letters, digits and '_', and no digit first. Stores join a profile's names with colons,
 * and parse the result as the name of a Prometheus metric. */
char *series_clean_name(const char *name);
json_t *series_labels(const struct pool *pool, const char *name, struct owner owner);
/* The start of the selected time; or now, if the source has no date or the view asks for that. */
int64_t series_start_unix_ns(const struct output *output);
void series_write_part(struct output *output, const struct part_head *head, struct bytes content);
