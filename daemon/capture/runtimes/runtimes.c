#include "capture/runtimes/runtimes.h"

#include <fnmatch.h>
#include <sys/param.h>

static const struct runtime_follower *const followers[] = {&python_follower, &hotspot_follower};

_Static_assert(ARRAY_LENGTH(followers) <= RUNTIME_FOLLOWERS_MAX, "each has a place");

#define TELL_FOLLOWERS(runtimes, function, ...)                                                       \
	for (size_t index = 0; (runtimes)->has_followers && index < ARRAY_LENGTH(followers); index++) \
		if ((runtimes)->followers[index] && followers[index]->function)                       \
	followers[index]->function((runtimes)->followers[index], ##__VA_ARGS__)

void runtimes_write_note(struct runtimes *runtimes, enum runtime_id runtime, int pid, uint64_t key, uint64_t time_ns,
			 struct bytes content)
{
	struct change_record note = {.kind = CHANGE_RUNTIME_NOTE,
				     .time_ns = time_ns,
				     .pid = pid,
				     .tid = pid,
				     .start = key,
				     .file_offset = runtime};

	content.size = MIN(content.size, RUNTIME_NOTE_SIZE_MAX);
	runtimes->scratch.count = 0;
	change_record_append(&runtimes->scratch, note, content);
	spool_writer_add_change(runtimes->writer, vector_bytes(&runtimes->scratch));
}

static void *open_follower(struct runtimes *runtimes, size_t index)
{
	runtimes->has_followers = true;
	return runtimes->followers[index] = runtimes->followers[index] ?: followers[index]->open(runtimes);
}

void runtimes_expect(struct runtimes *runtimes)
{
	const char *command = runtimes->request->options.command;

	if (runtimes->request->stacks == STACKS_NONE || !command)
		return;
	for (size_t index = 0; index < ARRAY_LENGTH(followers); index++)
		if (followers[index]->commands && !fnmatch(followers[index]->commands, command, FNM_EXTMATCH))
			followers[index]->expect(open_follower(runtimes, index));
}

void runtimes_note_mapping(struct runtimes *runtimes, const struct change_record *mapping, const char *path)
{
	if (runtimes->request->stacks == STACKS_NONE || !mapping->file.inode)
		return;
	for (size_t index = 0; index < ARRAY_LENGTH(followers); index++)
		if (!fnmatch(followers[index]->files, basename(path), FNM_EXTMATCH))
			followers[index]->note_mapping(open_follower(runtimes, index), mapping, path);
}

void runtimes_note_end(struct runtimes *runtimes, int pid, uint64_t time_ns)
{
	TELL_FOLLOWERS(runtimes, note_end, pid, time_ns);
}

void runtimes_note_fork(struct runtimes *runtimes, int parent_pid, int pid, uint64_t time_ns)
{
	TELL_FOLLOWERS(runtimes, note_fork, parent_pid, pid, time_ns);
}

void runtimes_note_record(struct runtimes *runtimes, const struct event_record *record)
{
	TELL_FOLLOWERS(runtimes, note_record, record);
}

bool runtimes_take_samples(struct runtimes *runtimes, int pid, uint64_t time_ns)
{
	for (size_t index = 0; index < ARRAY_LENGTH(followers); index++)
		if (runtimes->followers[index] && followers[index]->takes_samples &&
		    followers[index]->takes_samples(runtimes->followers[index], pid, time_ns))
			return true;
	return false;
}

void runtimes_note_segment(struct runtimes *runtimes)
{
	TELL_FOLLOWERS(runtimes, note_segment);
}

void runtimes_maintain(struct runtimes *runtimes, uint64_t now_ns, bool is_sync)
{
	runtimes->next_due_ns = UINT64_MAX;
	if (!runtimes->has_followers)
		return;
	inspector_collect(runtimes->inspector, is_sync);
	for (size_t index = 0; index < ARRAY_LENGTH(followers); index++) {
		if (!runtimes->followers[index] || !followers[index]->maintain)
			continue;
		uint64_t due_ns = followers[index]->maintain(runtimes->followers[index], now_ns, is_sync);

		runtimes->next_due_ns = MIN(runtimes->next_due_ns, due_ns);
	}
	if (is_sync)
		inspector_collect(runtimes->inspector, true);
}

void runtimes_free(struct runtimes *runtimes)
{
	if (runtimes->has_followers)
		inspector_collect(runtimes->inspector, true);
	TELL_FOLLOWERS(runtimes, free);
	inspector_free(runtimes->inspector);
	vector_free(&runtimes->scratch);
}
