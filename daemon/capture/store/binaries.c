#include "capture/store/binaries.h"

#include "base/clock.h"
#include "capture/store/mapped_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#define PROBLEM_GONE "it was gone before it could be kept"
#define PROBLEM_OVERWRITTEN "it was overwritten before it could be kept"

struct binary_version {
	json_t *entry;
	uint64_t since_ns;
	const char *problem; /* if it could not be opened; the members below are then 0 */
	uint64_t size;
	struct statx_timestamp modified, changed;
};

struct stored_binary {
	struct live_file location; /* by which it is opened again */
	VECTOR(struct binary_version) versions;
};

struct opened_binary {
	struct binary_version version;
	int fd;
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

static void queue(struct stored_binaries *binaries, struct stored_binary *file, struct binary_version version, int fd)
{
	const struct change_record *mapping = &file->location.mapping;

	version.since_ns = mapping->mapped_ns;
	version.entry = json_pack(
		"{s:s, s:o, s:I, s:I, s:I, s:I, s:I}", "kind", "binary", "path", json_text(file->location.path),
		"device_major", (json_int_t)mapping->file.device_major, "device_minor",
		(json_int_t)mapping->file.device_minor, "inode", (json_int_t)mapping->file.inode, "generation",
		(json_int_t)mapping->file.generation, "since_ns", (json_int_t)mapping->mapped_ns);
	vector_push(&file->versions, version);
	json_incref(version.entry);
	vector_push(&binaries->opened, {version, fd});
}

static void set_location(struct stored_binary *file, const struct change_record *mapping, const char *path)
{
	free(file->location.path);
	file->location = (struct live_file){*mapping, string_copy(path)};
}

void stored_binaries_note_mapping(struct stored_binaries *binaries, const struct change_record *mapping,
				  const char *path)
{
	if (!mapping->file.inode)
		return;
	struct stored_binary *file = map_slot(&binaries->files, mapping->file);
	const struct binary_version *known =
		file->versions.count ? &file->versions.items[file->versions.count - 1] : NULL;
	AUTO_CLOSE int fd = mapped_file_open(mapping, path);
	struct statx status;

	set_location(file, mapping, path);
	if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status)) {
		if (!known)
			queue(binaries, file, (struct binary_version){.problem = PROBLEM_GONE}, -1);
		return;
	}
	if (known && !known->problem && known->size == status.stx_size &&
	    to_ns(known->modified) == to_ns(status.stx_mtime) && to_ns(known->changed) == to_ns(status.stx_ctime))
		return;
	if (!is_newer_than_mapping(&status, mapping->mapped_ns))
		queue(binaries, file,
		      (struct binary_version){
			      .size = status.stx_size, .modified = status.stx_mtime, .changed = status.stx_ctime},
		      take_fd(&fd));
	else if (!known || !known->problem)
		queue(binaries, file, (struct binary_version){.problem = PROBLEM_OVERWRITTEN}, -1);
}

static void store(struct file_index *index, const struct binary_version *version, int fd)
{
	struct stat opened = {.st_size = (off_t)version->size,
			      .st_mtim = {version->modified.tv_sec, version->modified.tv_nsec}};

	if (fd < 0)
		file_index_add_problem(index, version->entry, error_new("%s", version->problem ?: PROBLEM_GONE));
	else
		file_index_add_file(index, version->entry, fd, &opened);
}

bool stored_binaries_store_next(struct stored_binaries *binaries, struct file_index *index)
{
	if (binaries->stored_count == binaries->opened.count) {
		binaries->stored_count = binaries->opened.count = 0;
		return false;
	}
	/* A copy, since more may be queued while this one is stored. */
	struct opened_binary next = binaries->opened.items[binaries->stored_count++];

	store(index, &next.version, next.fd);
	json_decref(next.version.entry);
	cleanup_close(&next.fd);
	return true;
}

static void forget_oldest_versions(struct stored_binary *file, size_t count)
{
	if (!count)
		return;
	for (size_t index = 0; index < count; index++)
		json_decref(file->versions.items[index].entry);
	file->versions.count -= count;
	memmove(file->versions.items, file->versions.items + count,
		file->versions.count * sizeof(*file->versions.items));
}

static void forget_files(struct stored_binaries *binaries)
{
	vector_for_each(file, &binaries->files) {
		forget_oldest_versions(file, file->versions.count);
		vector_free(&file->versions);
		free(file->location.path);
	}
	map_free(&binaries->files);
}

void stored_binaries_retain(struct stored_binaries *binaries, const live_file_vector *live)
{
	struct stored_binaries retained = {0};

	vector_for_each(file, live) {
		const struct file_identity *identity = &file->mapping.file;
		uint32_t old_id = intern_find(&binaries->files.keys, identity, sizeof(*identity));

		if (old_id == INTERN_MISSING)
			continue;
		struct stored_binary *old = &binaries->files.items[old_id];
		struct stored_binary *new = map_slot(&retained.files, *identity);

		/* One file may be mapped under several paths. */
		if (old->location.path)
			*new = *old;
		if (old->location.path || file->mapping.mapped_ns < new->location.mapping.mapped_ns)
			set_location(new, &file->mapping, file->path);
		*old = (struct stored_binary){0};
	}
	vector_for_each(file, &retained.files) {
		size_t not_newer = vector_count_up_to(&file->versions, since_ns, file->location.mapping.mapped_ns);

		forget_oldest_versions(file, not_newer ? not_newer - 1 : 0);
	}
	forget_files(binaries);
	binaries->files = retained.files;
}

/* By index and by copy, since more may be noted while one is stored. */
void stored_binaries_list_again(struct stored_binaries *binaries, struct file_index *index)
{
	for (size_t id = 0, count = binaries->files.count; id < count; id++) {
		for (size_t number = 0; number < binaries->files.items[id].versions.count; number++) {
			const struct stored_binary *file = &binaries->files.items[id];
			struct binary_version version = file->versions.items[number];

			if (file_index_add_again(index, version.entry))
				continue;
			AUTO_CLOSE int fd =
				version.problem ? -1 : mapped_file_open(&file->location.mapping, file->location.path);

			store(index, &version, fd);
		}
	}
}

void stored_binaries_free(struct stored_binaries *binaries)
{
	for (size_t index = binaries->stored_count; index < binaries->opened.count; index++) {
		json_decref(binaries->opened.items[index].version.entry);
		cleanup_close(&binaries->opened.items[index].fd);
	}
	vector_free(&binaries->opened);
	forget_files(binaries);
}

void live_files_free(live_file_vector *files)
{
	vector_for_each(file, files)
		free(file->path);
	vector_free(files);
}
