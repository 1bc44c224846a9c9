#include "capture/store/jit.h"

#include "base/clock.h"
#include "base/file.h"
#include "capture/processes/procfs.h"
#include "capture/store/mapped_file.h"

#include <fcntl.h>
#include <sys/stat.h>

struct jit_source {
	int pid;
	bool is_dump, is_due;
	int fd; /* the dump; or the process's /tmp, which then outlasts its container */
	long inner_pid, uid;
	int64_t started_unix_seconds;
	uint64_t since_ns, until_ns;
	json_t *entry; /* of the latest copy */
};

static bool is_held(const struct stored_jit *jit, int pid, bool is_dump)
{
	vector_for_each(source, &jit->sources)
		if (source->pid == pid && source->is_dump == is_dump && !source->until_ns)
			return true;
	return false;
}

static int64_t start_of_process(int pid, uint64_t fallback_ns)
{
	int64_t ticks = procfs_start_ticks(pid);

	if (ticks < 0)
		return ((int64_t)fallback_ns + clock_wall_offset_ns()) / NS_PER_SECOND;
	return (clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME)) / NS_PER_SECOND +
	       ticks / sysconf(_SC_CLK_TCK);
}

static void hold_map(struct stored_jit *jit, const struct change_record *mapping)
{
	struct jit_source source = {
		.pid = mapping->pid,
		.fd = task_path_open(mapping->tid, "/tmp"),
		.inner_pid = procfs_status_number(mapping->tid, "NStgid:"),
		.uid = procfs_status_number(mapping->tid, "Uid:"),
		.started_unix_seconds = start_of_process(mapping->pid, mapping->time_ns),
		.since_ns = mapping->time_ns,
	};

	/* It has ended already. If it ran in our namespaces, its map is still there. */
	if (source.fd < 0 || source.inner_pid < 0) {
		cleanup_close(&source.fd);
		source.fd = task_path_open(getpid(), "/tmp");
		source.inner_pid = mapping->pid;
		source.uid = jit->owner->uid;
	}
	if (source.fd >= 0)
		vector_push(&jit->sources, source);
}

bool stored_jit_note_mapping(struct stored_jit *jit, const struct change_record *mapping, const char *path)
{
	bool is_dump = path_is_jitdump(path);
	bool is_generated = mapping->file.inode
				    ? string_starts_with(path, "/memfd:") || !strcmp(path, "/dev/zero")
				    : !STRING_IS_ONE_OF(path, "[vdso]", "[vsyscall]", "[uprobes]", "[stack]");

	if (is_dump && !is_held(jit, mapping->pid, true)) {
		int fd = mapped_file_open(mapping, path);

		if (fd >= 0)
			vector_push(&jit->sources,
				    {.pid = mapping->pid, .is_dump = true, .fd = fd, .since_ns = mapping->time_ns});
	}
	if (is_generated && !is_held(jit, mapping->pid, false))
		hold_map(jit, mapping);
	return is_dump;
}

void stored_jit_note_end(struct stored_jit *jit, int pid, uint64_t time_ns)
{
	vector_for_each(source, &jit->sources) {
		if (source->pid == pid && !source->until_ns && source->since_ns <= time_ns) {
			source->until_ns = time_ns;
			source->is_due = true;
		}
	}
}

void stored_jit_note_sync(struct stored_jit *jit)
{
	vector_for_each(source, &jit->sources)
		source->is_due = true;
}

/* Anyone can write to /tmp, and an earlier process with this pid may have left its map there. */
static int open_map(const struct jit_source *source, const struct user *owner)
{
	AUTO_FREE char *name = string_format("perf-%ld.map", source->inner_pid);
	AUTO_CLOSE int fd = regular_file_reopen(openat(source->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || status.st_nlink != 1 ||
	    (status.st_uid != source->uid && status.st_uid != 0) || status.st_mtime < source->started_unix_seconds - 1)
		return -1;
	/* The process chooses what its /tmp is, and that may be a folder which its user cannot enter. */
	return owner->is_restricted && status.st_uid != owner->uid ? -1 : take_fd(&fd);
}

static void release(struct jit_source *source)
{
	close(source->fd);
	json_decref(source->entry);
}

bool stored_jit_store_next(struct stored_jit *jit, struct file_index *index)
{
	vector_for_each(held, &jit->sources) {
		if (!held->is_due)
			continue;
		AUTO_CLOSE int map = held->is_dump ? -1 : open_map(held, jit->owner);
		bool has_file = held->is_dump || map >= 0;

		held->is_due = false;
		if (has_file) {
			json_decref(held->entry);
			held->entry = json_pack("{s:s, s:i, s:I, s:I}", "kind", held->is_dump ? "jitdump" : "perf-map",
						"pid", held->pid, "since_ns", (json_int_t)held->since_ns, "until_ns",
						(json_int_t)held->until_ns);
		}
		/* A copy, since the vector may change while the file is stored. */
		struct jit_source source = *held;

		if (source.until_ns)
			*held = jit->sources.items[--jit->sources.count];
		if (has_file)
			file_index_add_file(index, source.entry, source.is_dump ? source.fd : map, NULL);
		if (source.until_ns)
			release(&source);
		return true;
	}
	return false;
}

void stored_jit_list_again(struct stored_jit *jit, struct file_index *index)
{
	vector_for_each(source, &jit->sources)
		source->is_due |= source->entry && !file_index_add_again(index, source->entry);
}

void stored_jit_free(struct stored_jit *jit)
{
	vector_for_each(source, &jit->sources)
		release(source);
	vector_free(&jit->sources);
}
