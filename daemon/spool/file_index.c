#include "spool/file_index.h"

#include "base/file.h"
#include "base/log.h"
#include "base/quantity.h"

#include <sys/stat.h>

struct error *file_index_open(struct file_index *index, int session_folder, int store_folder)
{
	*index = (struct file_index){.store = {.folder = store_folder, .session_folder = -1}, .fd = -1};
	TRY(folder_ensure(session_folder, SESSION_FILES_FOLDER, &index->store.session_folder));
	index->fd = openat(session_folder, SESSION_FILES_INDEX, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	return index->fd < 0 ? error_errno("cannot create " SESSION_FILES_INDEX) : NULL;
}

static void append(struct file_index *index, json_t *entry, struct error *problem, const struct digest *digest)
{
	json_set_string(entry, problem ? "problem" : "sha256", problem ? problem->message : digest->text);
	error_free(problem);
	AUTO_FREE char *text = json_dumps(entry, JSON_COMPACT);
	/* The line end comes first, so that a line torn by a full disk spoils no other. */
	AUTO_FREE char *line = string_format("\n%s", text);
	struct error *error = file_write_all(index->fd, line, strlen(line));

	if (error)
		log_error(error_wrap(error, SESSION_FILES_INDEX));
	json_decref(entry);
}

static struct error *store_file(const struct store *store, int fd, const struct stat *opened, struct digest *out)
{
	struct stat status;

	if (!fstat(fd, &status) && status.st_size > STORED_FILE_SIZE_MAX)
		return error_new("it is larger than %s", size_text(STORED_FILE_SIZE_MAX).text);
	TRY(store_add_file(store, fd, out));
	if (opened &&
	    (fstat(fd, &status) || status.st_size != opened->st_size ||
	     status.st_mtim.tv_sec != opened->st_mtim.tv_sec || status.st_mtim.tv_nsec != opened->st_mtim.tv_nsec))
		return error_new("it was overwritten before it could be kept");
	return NULL;
}

void file_index_add_file(struct file_index *index, json_t *entry, int fd, const struct stat *opened)
{
	struct digest digest = {""};

	append(index, entry, store_file(&index->store, fd, opened, &digest), &digest);
}

void file_index_add_bytes(struct file_index *index, json_t *entry, struct bytes content)
{
	struct digest digest;

	append(index, entry, store_add_bytes(&index->store, content, &digest), &digest);
}

void file_index_add_problem(struct file_index *index, json_t *entry, struct error *problem)
{
	append(index, entry, problem, &(struct digest){""});
}

void file_index_sync(struct file_index *index)
{
	log_error(store_sync(&index->store));
	if (fdatasync(index->fd))
		log_error(error_errno("cannot save " SESSION_FILES_INDEX));
}

void file_index_close(struct file_index *index)
{
	cleanup_close(&index->store.session_folder);
	cleanup_close(&index->fd);
}
