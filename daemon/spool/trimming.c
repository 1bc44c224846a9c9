#include "spool/trimming.h"

#include "base/file.h"
#include "spool/expiry.h"
#include "spool/file_index.h"
#include "spool/outages.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

enum { LATELY_SECONDS = 60 };

static void list_segments(int folder, id_vector *out)
{
	AUTO_STRINGS string_vector names = {0};

	error_free(folder_list(folder, ".", &names));
	vector_for_each(name, &names)
		if (string_ends_with(*name, SEGMENT_SUFFIX))
			vector_push(out, strtoul(*name, NULL, 10));
}

/* Fails unless the session has at least this many segments. */
static bool summarize_oldest(int session_folder, size_t count_min, struct oldest_segment *out)
{
	CLEANUP(file_unmap) struct bytes content = {0};
	AUTO_VECTOR id_vector numbers = {0};

	list_segments(session_folder, &numbers);
	if (numbers.count < count_min)
		return false;
	AUTO_FREE char *name = segment_name(numbers.items[0]);
	AUTO_CLOSE int fd = openat(session_folder, name, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		error_free(file_map(fd, &content));
	out->number = numbers.items[0];
	segment_summarize(content, &out->summary);
	out->summary.counts = out->summary.counts ?: json_object();
	json_set_integer(out->summary.counts, "bytes", (int64_t)content.size);
	return true;
}

bool trimming_find_oldest(int session_folder, struct oldest_segment *out)
{
	return summarize_oldest(session_folder, 2, out);
}

struct error *trimming_drop(int session_folder, uint32_t number)
{
	AUTO_FREE char *segment = segment_name(number), *index = file_index_name(number);

	if (unlinkat(session_folder, segment, 0))
		return error_errno("cannot remove %s", segment);
	unlinkat(session_folder, index, 0);
	return NULL;
}

json_t *trimming_read_expired(int session_folder)
{
	struct oldest_segment oldest;

	if (!summarize_oldest(session_folder, 1, &oldest))
		return NULL;
	json_t *expired = oldest.summary.earlier_counts ? expiry_read_kept(oldest.summary.earlier_counts) : NULL;

	segment_summary_free(&oldest.summary);
	return expired;
}

/* Says whether it could read them all. A list may outlive its segment by a crash, or by being written late. */
static bool list_needed(int folder, struct intern_table *digests)
{
	AUTO_STRINGS string_vector names = {0};
	AUTO_VECTOR id_vector numbers = {0};
	struct error *error = folder_list(folder, ".", &names);

	list_segments(folder, &numbers);
	vector_for_each(name, &names) {
		AUTO_VECTOR byte_vector index = {0};

		if (error || !string_ends_with(*name, FILE_INDEX_SUFFIX))
			continue;
		if (numbers.count && strtoul(*name, NULL, 10) < numbers.items[0])
			unlinkat(folder, *name, 0);
		else if (!(error = file_read(folder, *name, &index)))
			file_index_list_digests((struct bytes){index.items, index.count}, digests);
	}
	error_free(error);
	return !error;
}

bool trimming_has_readers(int session_folder)
{
	AUTO_CLOSE int files = openat(session_folder, SESSION_FILES_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return files >= 0 && flock(files, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
}

bool trimming_sweep_files(int session_folder)
{
	AUTO_CLOSE int files = openat(session_folder, SESSION_FILES_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	CLEANUP(intern_table_free) struct intern_table needed = {0};
	AUTO_STRINGS string_vector names = {0};

	if (files < 0 || flock(files, LOCK_EX | LOCK_NB) || !list_needed(session_folder, &needed))
		return false;
	error_free(folder_list(files, ".", &names));
	vector_for_each(name, &names)
		if (intern_find(&needed, *name, strlen(*name)) == INTERN_MISSING)
			unlinkat(files, *name, 0);
	return true;
}

/* Frees the name, and says whether the file was written to lately. */
static bool save_named(int folder, char *name)
{
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	struct stat status;

	free(name);
	return fd >= 0 && !fdatasync(fd) && !fstat(fd, &status) && labs(time(NULL) - status.st_mtime) < LATELY_SECONDS;
}

void trimming_save_newest(int session_folder)
{
	AUTO_VECTOR id_vector numbers = {0};

	list_segments(session_folder, &numbers);
	for (size_t index = numbers.count; index-- > 0;) {
		save_named(session_folder, file_index_name(numbers.items[index]));
		if (!save_named(session_folder, segment_name(numbers.items[index])))
			break;
	}
	save_named(session_folder, string_copy(OUTAGE_FILE_NAME));
	save_named(session_folder, string_copy(SESSION_FILES_FOLDER));
	fsync(session_folder);
}
