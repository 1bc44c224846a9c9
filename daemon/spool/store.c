#include "spool/store.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

enum { BLOCK_SIZE = 256 * 1024 };

#define PARTIAL_NAME "partial"

/* A descriptor, or bytes when it is -1. The size is fixed first, since a file may grow without end. */
struct content {
	int fd;
	struct bytes bytes;
};

/* Hashes the content, and copies it unless `copy` is -1. */
static struct error *scan(const struct store *store, struct content content, int copy, struct digest *out)
{
	AUTO_FREE uint8_t *buffer = content.fd >= 0 ? memory_resize(NULL, BLOCK_SIZE, 1) : NULL;
	uint8_t hash[SHA256_DIGEST_SIZE];
	struct sha256_ctx state;

	sha256_init(&state);
	for (size_t done = 0; done < content.bytes.size;) {
		ssize_t size = (ssize_t)MIN(content.bytes.size - done, BLOCK_SIZE);
		const uint8_t *block = buffer ?: content.bytes.data + done;

		if (buffer && (size = pread(content.fd, buffer, size, (off_t)done)) <= 0)
			return size ? error_errno("cannot read") : error_new("the file shrank while it was read");
		sha256_update(&state, size, block);
		if (copy >= 0)
			TRY(file_write_all(copy, block, size));
		done += size;
		if (store->between_blocks)
			store->between_blocks(store->context);
	}
	sha256_digest(&state, sizeof(hash), hash);
	AUTO_FREE char *hex = hex_encode((struct bytes){hash, sizeof(hash)});

	memcpy(out->text, hex, sizeof(out->text));
	return NULL;
}

bool store_link(const struct store *store, const struct digest *digest)
{
	return !faccessat(store->session_folder, digest->text, F_OK, AT_EACCESS) ||
	       !linkat(store->folder, digest->text, store->session_folder, digest->text, 0);
}

static struct error *copy_in(const struct store *store, struct content content, struct digest *out)
{
	int session = store->session_folder;
	AUTO_CLOSE int copy = openat(session, PARTIAL_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	/* A file is hashed again, so that the name is true of the copy even if the file changes meanwhile. */
	struct error *error = copy < 0	       ? error_errno("cannot create a copy")
			      : content.fd < 0 ? file_write_all(copy, content.bytes.data, content.bytes.size)
					       : scan(store, content, copy, out);

	/* Later sessions trust an entry by its name, so it must be whole before it has one. */
	if (!error && (fdatasync(copy) || renameat(session, PARTIAL_NAME, session, out->text)))
		error = error_errno("cannot save the copy");
	if (error) {
		unlinkat(session, PARTIAL_NAME, 0);
		return error;
	}
	if (!linkat(session, out->text, store->folder, out->text, 0))
		return NULL;
	/* Another session stored the same content just now: share its copy. */
	if (errno == EEXIST && !linkat(store->folder, out->text, session, PARTIAL_NAME, 0))
		renameat(session, PARTIAL_NAME, session, out->text);
	return NULL;
}

static struct error *add(const struct store *store, struct content content, struct digest *out)
{
	TRY(scan(store, content, -1, out));
	if (store_link(store, out))
		return NULL;
	TRY(allowance_borrow(store->allowance, content.bytes.size));
	struct error *error = copy_in(store, content, out);

	allowance_settle(store->allowance, content.bytes.size);
	return error;
}

struct error *store_add_file(const struct store *store, int fd, struct digest *out)
{
	struct stat status;

	if (fstat(fd, &status))
		return error_errno("cannot inspect the file");
	return add(store, (struct content){fd, {NULL, status.st_size}}, out);
}

struct error *store_add_bytes(const struct store *store, struct bytes content, struct digest *out)
{
	return add(store, (struct content){-1, content}, out);
}

struct error *store_sync(const struct store *store)
{
	return fsync(store->session_folder) ? error_errno("cannot save the stored files") : NULL;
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
