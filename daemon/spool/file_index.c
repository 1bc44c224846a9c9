#include "spool/file_index.h"

#include "base/file.h"
#include "base/log.h"
#include "base/quantity.h"

#include <errno.h>
#include <sys/file.h>

char *file_index_name(uint32_t segment)
{
	return string_format("%08u" FILE_INDEX_SUFFIX, segment);
}

static struct error *open_list(struct file_index *index)
{
	AUTO_FREE char *name = file_index_name(index->segment);

	if (index->fd < 0)
		index->fd = openat(index->session_folder, name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	return index->fd < 0 ? error_errno("cannot create %s", name) : NULL;
}

struct error *file_index_open(struct file_index *index, int session_folder, uint32_t segment)
{
	AUTO_FREE char *name = file_index_name(segment);

	index->store.session_folder = index->fd = -1;
	index->session_folder = session_folder;
	index->segment = segment;
	TRY(folder_ensure(session_folder, SESSION_FILES_FOLDER, &index->store.session_folder));
	/* Left by a capture that ended before it had a segment. */
	unlinkat(session_folder, name, 0);
	return open_list(index);
}

void file_index_begin_segment(struct file_index *index, uint32_t segment)
{
	file_index_sync(index);
	cleanup_close(&index->fd);
	index->segment = segment;
	store_forget_unused(&index->store);
}

/* From a file's link to its line, it must not be swept away as one that no list names. */
static void hold_files(const struct file_index *index)
{
	flock(index->store.session_folder, LOCK_SH);
}

static void append_and_release(struct file_index *index, const json_t *entry)
{
	AUTO_FREE char *text = json_dumps(entry, JSON_COMPACT);
	/* The line end comes first, so that a line torn by a full disk spoils no other. */
	AUTO_FREE char *line = string_format("\n%s", text);
	struct error *error = open_list(index) ?: file_write_all(index->fd, line, strlen(line));

	flock(index->store.session_folder, LOCK_UN);
	if (!error)
		return;
	if (index->has_lacked_space)
		error_free(error);
	else
		log_error(error_wrap(error, "the list of stored files"));
	index->has_lacked_space = true;
}

static void finish_entry(struct file_index *index, json_t *entry, struct error *problem, const struct digest *digest)
{
	if (problem) {
		json_object_del(entry, DIGEST_KEY);
		json_object_del(entry, CHECKSUM_KEY);
		json_set_string(entry, "problem", problem->message);
	} else {
		json_object_del(entry, "problem");
		json_set_string(entry, DIGEST_KEY, digest->text);
		json_set_string(entry, CHECKSUM_KEY, digest->checksum);
	}
	append_and_release(index, entry);
	if (problem &&
	    (problem->kind == ERROR_LIMIT || problem->system_code == ENOSPC || problem->system_code == EDQUOT))
		index->has_lacked_space = true;
	error_free(problem);
}

static struct error *store_file(struct file_index *index, int fd, const struct stat *opened, struct digest *out)
{
	struct stat status;

	if (!user_may_read(index->owner, fd))
		return error_new("the session's owner may not read it");
	if (fstat(fd, &status))
		return error_errno("cannot inspect the file");
	if (status.st_size > STORED_FILE_SIZE_MAX)
		return error_new("it is larger than %s", size_text(STORED_FILE_SIZE_MAX).text);
	TRY(store_add(&index->store, (struct store_content){.fd = fd, .bytes.size = status.st_size}, out));
	if (opened &&
	    (fstat(fd, &status) || status.st_size != opened->st_size ||
	     status.st_mtim.tv_sec != opened->st_mtim.tv_sec || status.st_mtim.tv_nsec != opened->st_mtim.tv_nsec))
		return error_new("it was overwritten before it could be kept");
	return NULL;
}

void file_index_add_file(struct file_index *index, json_t *entry, int fd, const struct stat *opened)
{
	struct digest digest = {""};

	hold_files(index);
	finish_entry(index, entry, store_file(index, fd, opened, &digest), &digest);
}

void file_index_add_bytes(struct file_index *index, json_t *entry, struct bytes content)
{
	struct digest digest = {""};

	hold_files(index);
	finish_entry(index, entry,
		     store_add(&index->store, (struct store_content){.fd = -1, .bytes = content}, &digest), &digest);
}

void file_index_add_problem(struct file_index *index, json_t *entry, struct error *problem)
{
	finish_entry(index, entry, problem, &(struct digest){""});
}

bool file_index_add_again(struct file_index *index, const json_t *entry)
{
	struct digest digest = {.text = ""};

	snprintf(digest.text, sizeof(digest.text), "%s", json_get_string(entry, DIGEST_KEY, ""));
	hold_files(index);
	bool is_stored = *digest.text && store_link(&index->store, &digest);

	if (is_stored)
		append_and_release(index, entry);
	else
		flock(index->store.session_folder, LOCK_UN);
	return is_stored;
}

void file_index_sync(struct file_index *index)
{
	if (fsync(index->store.session_folder))
		log_error(error_errno("cannot save the stored files"));
	if (index->fd >= 0 && fdatasync(index->fd))
		log_error(error_errno("cannot save the list of stored files"));
}

void file_index_close(struct file_index *index)
{
	store_close(&index->store);
	cleanup_close(&index->fd);
}

struct bytes file_index_read(struct archive *archive, uint32_t segment)
{
	struct bytes index = {0};

	for (uint32_t back = 0; back < 2 && !index.size; back++) {
		AUTO_FREE char *name = file_index_name(segment - back);

		error_free(archive_read(archive, name, &index));
	}
	return index;
}

/* Inside a string the quotes would be escaped, so a path cannot pass for the key. */
void file_index_list_digests(struct bytes index, struct intern_table *out)
{
	static const char key[] = "\"" DIGEST_KEY "\":\"";
	struct cursor in = cursor_over(index);

	for (const uint8_t *found; in.left && (found = memmem(in.next, in.left, key, strlen(key)));) {
		cursor_take(&in, found + strlen(key) - in.next);
		struct bytes digest = cursor_until(&in, '"');

		if (digest.size == DIGEST_LENGTH && !memchr(digest.data, '/', digest.size))
			intern(out, digest.data, digest.size);
	}
}
