#include "capture/kept_binaries.h"

#include "base/clock.h"
#include "capture/mapped_file.h"

#include <fcntl.h>
#include <sys/stat.h>

struct binary_version {
	enum { VERSION_UNSEEN, VERSION_KEPT, VERSION_MISSED } state;
	uint64_t size;
	int64_t modified_ns, changed_ns;
};

struct opened_binary {
	json_t *entry;
	int fd;
	struct stat status;
	const char *problem; /* when there is no descriptor */
};

static int64_t to_ns(struct statx_timestamp time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* Written to in place, or deleted with its inode number used again. A time in the future tells nothing. */
static bool is_newer_than_mapping(const struct statx *status, uint64_t mapped_ns)
{
	int64_t mapped = (int64_t)mapped_ns + clock_wall_offset_ns(), now = clock_read_ns(CLOCK_REALTIME);
	int64_t modified = to_ns(status->stx_mtime),
		born = status->stx_mask & STATX_BTIME ? to_ns(status->stx_btime) : 0;

	return (modified > mapped && modified <= now) || (born > mapped && born <= now);
}

static void queue(struct kept_binaries *binaries, const struct change_record *mapping, const char *path, int fd,
		  const struct statx *status, const char *problem)
{
	json_t *entry = json_pack("{s:s, s:o, s:I, s:I, s:I, s:I, s:I}", "kind", "binary", "path", json_text(path),
				  "device_major", (json_int_t)mapping->file.device_major, "device_minor",
				  (json_int_t)mapping->file.device_minor, "inode", (json_int_t)mapping->file.inode,
				  "generation", (json_int_t)mapping->file.generation, "since_ns",
				  (json_int_t)mapping->mapped_ns);

	struct opened_binary opened = {entry, fd, .problem = problem};

	if (status)
		opened.status = (struct stat){.st_size = (off_t)status->stx_size,
					      .st_mtim = {status->stx_mtime.tv_sec, status->stx_mtime.tv_nsec}};
	vector_push(&binaries->opened, opened);
}

void kept_binaries_note_mapping(struct kept_binaries *binaries, const struct change_record *mapping, const char *path)
{
	if (!mapping->file.inode)
		return;
	struct binary_version *known =
		vector_slot(&binaries->versions, intern(&binaries->identities, &mapping->file, sizeof(mapping->file)));
	AUTO_CLOSE int fd = mapped_file_open(mapping, path);
	struct statx status;

	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status)) {
		if (known->state == VERSION_UNSEEN) {
			known->state = VERSION_MISSED;
			queue(binaries, mapping, path, -1, NULL, "it was gone before it could be kept");
		}
		return;
	}
	struct binary_version found = {VERSION_KEPT, status.stx_size, to_ns(status.stx_mtime), to_ns(status.stx_ctime)};

	if (known->state == VERSION_KEPT && known->size == found.size && known->modified_ns == found.modified_ns &&
	    known->changed_ns == found.changed_ns)
		return;
	if (is_newer_than_mapping(&status, mapping->mapped_ns)) {
		if (known->state != VERSION_MISSED)
			queue(binaries, mapping, path, -1, NULL, "it was overwritten before it could be kept");
		known->state = VERSION_MISSED;
		return;
	}
	*known = found;
	queue(binaries, mapping, path, take_fd(&fd), &status, NULL);
}

bool kept_binaries_store_next(struct kept_binaries *binaries, struct file_index *index)
{
	if (binaries->stored_count == binaries->opened.count) {
		binaries->stored_count = binaries->opened.count = 0;
		return false;
	}
	/* A copy, since more may be queued while this one is stored. */
	struct opened_binary next = binaries->opened.items[binaries->stored_count++];

	if (next.fd < 0)
		file_index_add_problem(index, next.entry, error_new("%s", next.problem));
	else
		file_index_add_file(index, next.entry, next.fd, &next.status);
	cleanup_close(&next.fd);
	return true;
}

void kept_binaries_free(struct kept_binaries *binaries)
{
	for (size_t index = binaries->stored_count; index < binaries->opened.count; index++) {
		json_decref(binaries->opened.items[index].entry);
		cleanup_close(&binaries->opened.items[index].fd);
	}
	vector_free(&binaries->opened);
	vector_free(&binaries->versions);
	intern_table_free(&binaries->identities);
}
