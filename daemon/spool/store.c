#include "spool/store.h"

#include "base/file.h"
#include "base/log.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
	BLOCK_SIZE = 256 * 1024,
	/* From this size on, hashing a file takes longer than looking at the size of every entry. */
	LARGE_FILE_SIZE = 4 << 20,
};

#define PARTIAL_NAME "partial"

/* An entry is hashed again only if this has changed, since every segment lists all the files that are mapped. */
struct entry_state {
	char name[DIGEST_LENGTH];
	uint64_t inode, size;
	struct timespec modified;
};

/* Hashes the content, and copies it unless `copy` is -1. */
static struct error *scan(const struct store *store, struct store_content content, int copy, struct digest *out)
{
	AUTO_FREE uint8_t *buffer = content.fd >= 0 ? memory_resize(NULL, BLOCK_SIZE, 1) : NULL;
	CLEANUP(hasher_free) struct hasher *hasher = hasher_new();

	for (size_t done = 0; done < content.bytes.size;) {
		ssize_t size = (ssize_t)MIN(content.bytes.size - done, BLOCK_SIZE);
		const uint8_t *block = buffer ?: content.bytes.data + done;

		if (buffer && (size = pread(content.fd, buffer, size, (off_t)done)) <= 0)
			return size ? error_errno("cannot read") : error_new("the file shrank while it was read");
		hasher_add(hasher, (struct bytes){block, size});
		if (copy >= 0)
			TRY(file_write_all(copy, block, size));
		done += size;
		if (store->between_blocks)
			store->between_blocks(store->context);
	}
	hasher_finish(hasher, out);
	return NULL;
}

static struct entry_state state_of(const struct digest *digest, const struct stat *status)
{
	struct entry_state state = {.inode = status->st_ino, .size = status->st_size, .modified = status->st_mtim};

	memcpy(state.name, digest->text, sizeof(state.name));
	return state;
}

static bool has_content(const struct store *store, int folder, const struct digest *digest, size_t size)
{
	AUTO_CLOSE int fd = openat(folder, digest->text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct digest found = {.text = ""};

	if (fd >= 0)
		error_free(scan(store, (struct store_content){.fd = fd, .bytes.size = size}, -1, &found));
	return !strcmp(found.text, digest->text);
}

/* Says whether the folder has the entry, with the content that its name stands for. */
static bool is_sound(struct store *store, int folder, const struct digest *digest)
{
	struct stat status;

	if (fstatat(folder, digest->text, &status, AT_SYMLINK_NOFOLLOW))
		return false;
	struct entry_state state = state_of(digest, &status);

	if (intern_find(&store->verified, &state, sizeof(state)) == INTERN_MISSING &&
	    intern_find(&store->verified_before, &state, sizeof(state)) == INTERN_MISSING &&
	    !has_content(store, folder, digest, status.st_size))
		return false;
	intern(&store->verified, &state, sizeof(state));
	return true;
}

/* Gives the session the store's entry, in place of any that it has under that name. */
static bool link_shared(struct store *store, const struct digest *digest)
{
	int session = store->session_folder;

	if (faccessat(store->folder, digest->text, F_OK, AT_EACCESS))
		return false;
	if (!is_sound(store, store->folder, digest)) {
		/* Earlier sessions keep their links to it, and their readers are told of the damage. */
		if (!unlinkat(store->folder, digest->text, 0))
			log_about(LOG_LEVEL_WARNING, "store-damaged", NULL,
				  "the stored file %s is damaged, and is being replaced", digest->text);
		return false;
	}
	if (!linkat(store->folder, digest->text, session, digest->text, 0))
		return true;
	unlinkat(session, PARTIAL_NAME, 0);
	return !linkat(store->folder, digest->text, session, PARTIAL_NAME, 0) &&
	       !renameat(session, PARTIAL_NAME, session, digest->text);
}

bool store_link(struct store *store, const struct digest *digest)
{
	return is_sound(store, store->session_folder, digest) || link_shared(store, digest);
}

static struct error *copy_in(struct store *store, struct store_content content, struct digest *out)
{
	int session = store->session_folder;
	struct stat status;

	/* What a crash has left under this name may be a link to an entry, which must not be written through. */
	unlinkat(session, PARTIAL_NAME, 0);
	AUTO_CLOSE int copy = openat(session, PARTIAL_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (copy < 0)
		return error_errno("cannot create a copy");
	/* A file is hashed as it is copied, so that the name is true of the copy even if the file changes meanwhile. */
	struct error *error = content.fd < 0 ? file_write_all(copy, content.bytes.data, content.bytes.size)
					     : scan(store, content, copy, out);

	/* It must be whole before it has its name. */
	if (!error && (fdatasync(copy) || renameat(session, PARTIAL_NAME, session, out->text)))
		error = error_errno("cannot save the copy");
	if (error) {
		unlinkat(session, PARTIAL_NAME, 0);
		return error;
	}
	if (!fstat(copy, &status)) {
		struct entry_state state = state_of(out, &status);

		intern(&store->verified, &state, sizeof(state));
	}
	/* If another session has stored the same content just now, its copy is shared. A damaged one is removed by
	 * that, and the second attempt puts this one in its place. */
	for (int attempt = 0; attempt < 2; attempt++)
		if (!linkat(session, out->text, store->folder, out->text, 0) || errno != EEXIST ||
		    link_shared(store, out))
			break;
	return NULL;
}

static bool has_entry_of_size(const struct store *store, size_t size)
{
	AUTO_STRINGS string_vector names = {0};
	struct stat status;

	error_free(folder_list(store->folder, ".", &names));
	vector_for_each(name, &names)
		if (!fstatat(store->folder, *name, &status, AT_SYMLINK_NOFOLLOW) && (size_t)status.st_size == size)
			return true;
	return false;
}

struct error *store_add(struct store *store, struct store_content content, struct digest *out)
{
	/* A large file that is sure to be new is hashed only once, as it is copied. */
	if (content.fd < 0 || content.bytes.size < LARGE_FILE_SIZE || has_entry_of_size(store, content.bytes.size)) {
		TRY(scan(store, content, -1, out));
		if (store_link(store, out))
			return NULL;
	}
	TRY(allowance_borrow(store->allowance, content.bytes.size));
	struct error *error = copy_in(store, content, out);

	allowance_settle(store->allowance, content.bytes.size);
	return error;
}

void store_forget_unused(struct store *store)
{
	intern_table_free(&store->verified_before);
	store->verified_before = store->verified;
	store->verified = (struct intern_table){0};
}

void store_close(struct store *store)
{
	cleanup_close(&store->session_folder);
	intern_table_free(&store->verified);
	intern_table_free(&store->verified_before);
}

struct error *store_sweep(int folder)
{
	AUTO_STRINGS string_vector names = {0};
	struct stat status;

	TRY(folder_list(folder, ".", &names));
	vector_for_each(name, &names)
		if (!fstatat(folder, *name, &status, 0) && status.st_nlink == 1)
			unlinkat(folder, *name, 0);
	return NULL;
}
