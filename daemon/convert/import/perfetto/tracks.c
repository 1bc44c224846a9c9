#include "convert/import/perfetto/tracks.h"

enum {
	TRACK_UUID = 1,
	TRACK_NAME,
	TRACK_PROCESS,
	TRACK_THREAD,
	TRACK_PARENT,
	TRACK_COUNTER = 8,
	TRACK_STATIC_NAME = 10,
	TRACK_ATRACE_NAME = 13,
};
enum { OWNER_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };
enum { COUNTER_TYPE = 1, COUNTER_UNIT = 3, COUNTER_MULTIPLIER, COUNTER_IS_INCREMENTAL, COUNTER_UNIT_NAME };
enum { TYPE_THREAD_TIME = 1, TYPE_INSTRUCTIONS = 2, ANCESTORS_MAX = 64 };

static const struct track no_track = {.pid = ID_UNKNOWN, .tid = ID_UNKNOWN};

struct track tracks_read_thread(struct tracks *tracks, int64_t time_ns, struct bytes descriptor)
{
	struct track track = {.pid = wire_id(descriptor, OWNER_PID), .tid = wire_id(descriptor, THREAD_TID)};

	tasks_describe_thread(tracks->tasks, time_ns, track.pid, track.tid, wire_bytes(descriptor, THREAD_NAME));
	return track;
}

static void read_counter(struct pool *pool, struct bytes counter, struct track *out)
{
	static const char *const units[] = {"", "ns", "count", "bytes"};
	uint64_t type = wire_number(counter, COUNTER_TYPE), unit = wire_number(counter, COUNTER_UNIT);

	out->is_thread_time = type == TYPE_THREAD_TIME;
	out->is_incremental = wire_number(counter, COUNTER_IS_INCREMENTAL);
	out->multiplier = (int64_t)wire_number(counter, COUNTER_MULTIPLIER);
	const char *unit_name = unit < ARRAY_LENGTH(units) ? units[unit] : "";

	out->unit = pool_add_bytes(pool, wire_bytes(counter, COUNTER_UNIT_NAME))
			    ?: pool_add_string(pool, out->is_thread_time ? "ns" : unit_name);
	if (!out->name && type)
		out->name = pool_add_string(pool, type == TYPE_INSTRUCTIONS ? "instructions" : "thread time");
}

void tracks_read_descriptor(struct tracks *tracks, int64_t time_ns, struct bytes descriptor)
{
	struct pool *pool = tracks->tasks->pool;
	struct wire_field thread = wire_find(descriptor, TRACK_THREAD);
	struct track track = thread.number ? tracks_read_thread(tracks, time_ns, thread.bytes) : no_track;
	uint64_t uuid = 0;

	for (struct wire_field field = wire_begin(descriptor); wire_next(&field);) {
		if (field.number == TRACK_UUID) {
			uuid = field.value;
		} else if (field.number == TRACK_PARENT) {
			track.parent = field.value;
		} else if (field.number == TRACK_NAME || field.number == TRACK_STATIC_NAME ||
			   field.number == TRACK_ATRACE_NAME) {
			track.name = pool_add_bytes(pool, field.bytes);
		} else if (field.number == TRACK_PROCESS) {
			track.pid = wire_id(field.bytes, OWNER_PID);
			tasks_read_process(tracks->tasks, time_ns, field.bytes);
		}
	}
	read_counter(pool, wire_bytes(descriptor, TRACK_COUNTER), &track);
	/* Chrome describes a track for each operation, and says nothing of most. */
	if (!track.name && !track.parent && track.pid == ID_UNKNOWN && !wire_find(descriptor, TRACK_COUNTER).number)
		return;
	struct track *known = map_slot(&tracks->tracks, uuid);

	track.name = track.name ?: known->name;
	*known = track;
}

static const struct track *find(const struct tracks *tracks, uint64_t uuid)
{
	return map_find(&tracks->tracks, uuid) ?: &no_track;
}

struct track tracks_find(const struct tracks *tracks, uint64_t uuid)
{
	const struct track *owner = find(tracks, uuid);
	struct track track = *owner;

	for (int depth = 0; owner->pid == ID_UNKNOWN && owner->parent && depth < ANCESTORS_MAX; depth++)
		owner = find(tracks, owner->parent);
	track.is_child = track.pid == ID_UNKNOWN;
	track.pid = owner->pid;
	track.tid = owner->tid;
	return track;
}

void tracks_free(struct tracks *tracks)
{
	map_free(&tracks->tracks);
}
