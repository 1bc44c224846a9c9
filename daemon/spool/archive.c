#include "spool/archive.h"

#include "base/file.h"
#include "base/intern.h"
#include "base/text.h"
#include "cache/cache.h"
#include "spool/segment.h"
#include "spool/store.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#define SIGNATURE_TEXT "tracectl-bun"
#define MEMBER_SIZE_MAX (4ULL << 30)

enum { MEMBER_NAME_MAX = 255, MEMBER_PLAIN = 0, MEMBER_ZSTD = 1, CACHED_SIZE_MIN = 256 << 10 };

/* Followed by the name, then the content. One without a name ends the bundle. */
struct member_header {
	uint32_t name_size, encoding;
	uint64_t stored_size, raw_size;
};

struct member {
	struct member_header header;
	struct bytes stored;
	struct bytes content;
	bool loaded, is_damaged, is_from_cache;
	char checksum[CHECKSUM_LENGTH + 1]; /* of a stored file; empty if it is not known */
};

struct archive {
	int folder; /* -1 for a bundle */
	int files_lock;
	struct bytes bundle;
	uint64_t cut_offset;
	string_vector names;
	struct intern_table ids;
	VECTOR(struct member) members;
};

bool archive_is_bundle(struct bytes start)
{
	return start.size >= strlen(SIGNATURE_TEXT) && !memcmp(start.data, SIGNATURE_TEXT, strlen(SIGNATURE_TEXT));
}

static void add_member(struct archive *archive, struct bytes name, struct member member)
{
	if (intern(&archive->ids, name.data, name.size) < archive->members.count)
		return;
	vector_push(&archive->names, memory_copy(name.data, name.size));
	vector_push(&archive->members, member);
}

static struct error *list_folder(struct archive *archive)
{
	AUTO_STRINGS string_vector names = {0}, stored = {0};

	archive->files_lock = openat(archive->folder, SESSION_FILES_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (archive->files_lock >= 0)
		flock(archive->files_lock, LOCK_SH);
	TRY(folder_list(archive->folder, ".", &names));
	vector_for_each(name, &names) {
		if (!strcmp(*name, SESSION_FILES_FOLDER))
			TRY(folder_list(archive->folder, *name, &stored));
		else if (!string_ends_with(*name, ".new"))
			add_member(archive, bytes_of_string(*name), (struct member){0});
	}
	vector_for_each(name, &stored) {
		AUTO_FREE char *path = string_format(SESSION_FILES_FOLDER "/%s", *name);

		if (strlen(*name) == DIGEST_LENGTH)
			add_member(archive, bytes_of_string(path), (struct member){0});
	}
	return NULL;
}

static struct error *list_bundle(struct archive *archive, int fd)
{
	TRY(file_map(fd, &archive->bundle));
	struct cursor in = cursor_at(archive->bundle, strlen(SIGNATURE_TEXT));
	uint32_t version = cursor_u32(&in);

	if (!archive_is_bundle(archive->bundle))
		return error_new("it is not a bundle");
	if (version > SPOOL_VERSION)
		return error_new("the bundle has format version %u, and this tracectl reads up to %d; use a newer one",
				 version, SPOOL_VERSION);
	for (;;) {
		uint64_t offset = archive->bundle.size - in.left;
		struct member member = {0};

		if (cursor_read(&in, &member.header, sizeof(member.header)) && !member.header.name_size && !in.left)
			return NULL;
		struct bytes name = cursor_take(&in, member.header.name_size);

		if (in.overrun || !name.size || name.size > MEMBER_NAME_MAX) {
			archive->cut_offset = offset;
			return NULL;
		}
		/* A segment that is cut short still has its first chunks. */
		member.stored = cursor_take(&in, MIN(member.header.stored_size, in.left));
		add_member(archive, bytes_until_nul(name), member);
	}
}

struct error *archive_open(int fd, struct archive **out)
{
	struct archive *archive = NEW(struct archive);
	struct stat status;

	archive->files_lock = -1;
	archive->folder = !fstat(fd, &status) && S_ISDIR(status.st_mode) ? fd : -1;
	struct error *error = archive->folder >= 0 ? list_folder(archive) : list_bundle(archive, fd);

	if (error)
		archive_free(archive);
	else
		*out = archive;
	return error;
}

const string_vector *archive_names(const struct archive *archive)
{
	return &archive->names;
}

static struct error *load_file(const struct archive *archive, const char *name, struct member *member)
{
	AUTO_CLOSE int fd = openat(archive->folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? error_errno("cannot open it") : file_map(fd, &member->content);
}

static struct error *load_packed(struct member *member)
{
	uint64_t size = member->header.raw_size;

	if (member->header.encoding == MEMBER_PLAIN) {
		member->content = member->stored;
		return NULL;
	}
	if (member->header.encoding != MEMBER_ZSTD || !size || size > MEMBER_SIZE_MAX ||
	    ZSTD_getFrameContentSize(member->stored.data, member->stored.size) != size)
		return error_new("it is damaged");
	struct cache_key key = size >= CACHED_SIZE_MIN ? cache_key_of("member", member->stored) : (struct cache_key){0};

	member->content = cache_map(key);
	member->is_from_cache = member->content.size > 0;
	if (member->is_from_cache)
		return NULL;
	void *raw = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (raw == MAP_FAILED)
		return error_errno("cannot unpack it");
	/* Faults on small pages would take as long as the unpacking. */
	madvise(raw, size, MADV_HUGEPAGE);
	member->content = (struct bytes){raw, size};
	if (ZSTD_decompress(raw, size, member->stored.data, member->stored.size) == size) {
		cache_keep(key, member->content);
		return NULL;
	}
	file_unmap(&member->content);
	return error_new("it is damaged");
}

/* Its pages can be given back, since they are read from the file again when they are touched. */
static bool is_mapped(const struct archive *archive, const struct member *member)
{
	return archive->folder >= 0 || member->header.encoding == MEMBER_PLAIN;
}

void archive_expect_checksum(struct archive *archive, const char *name, const char *checksum)
{
	uint32_t id = intern_find(&archive->ids, name, strlen(name));

	if (id != INTERN_MISSING && strlen(checksum) == CHECKSUM_LENGTH)
		memcpy(archive->members.items[id].checksum, checksum, CHECKSUM_LENGTH);
}

struct error *archive_read(struct archive *archive, const char *name, struct bytes *out)
{
	uint32_t id = intern_find(&archive->ids, name, strlen(name));

	if (id == INTERN_MISSING) {
		errno = ENOENT;
		return error_errno("%s", name);
	}
	struct member *member = &archive->members.items[id];

	if (!member->loaded) {
		struct error *error = archive->folder >= 0 ? load_file(archive, name, member) : load_packed(member);

		if (error)
			return error_wrap(error, "%s", name);
		member->loaded = true;
		member->is_damaged =
			string_starts_with(name, SESSION_FILES_FOLDER "/") &&
			!digest_matches(member->content, is_mapped(archive, member), basename(name), member->checksum);
	}
	if (member->is_damaged)
		return error_new("the stored copy is damaged: %s does not have that SHA-256", name);
	*out = member->content;
	return NULL;
}

void archive_release(struct archive *archive, const char *name)
{
	uint32_t id = intern_find(&archive->ids, name, strlen(name));
	const struct member *member = id == INTERN_MISSING ? NULL : &archive->members.items[id];

	if (member && is_mapped(archive, member))
		file_release(member->content);
}

bool archive_is_packed(const struct archive *archive)
{
	return archive->folder < 0;
}

uint64_t archive_cut_offset(const struct archive *archive)
{
	return archive->cut_offset;
}

void archive_free(struct archive *archive)
{
	if (!archive)
		return;
	vector_for_each(member, &archive->members)
		if (member->content.data != member->stored.data)
			(member->is_from_cache ? cache_unmap : file_unmap)(&member->content);
	vector_free(&archive->members);
	string_vector_free(&archive->names);
	intern_table_free(&archive->ids);
	file_unmap(&archive->bundle);
	cleanup_close(&archive->files_lock);
	free(archive);
}

void bundle_write_start(FILE *out)
{
	uint32_t version = SPOOL_VERSION;

	fputs(SIGNATURE_TEXT, out);
	fwrite(&version, sizeof(version), 1, out);
}

void bundle_write_member(FILE *out, const char *name, struct bytes content)
{
	struct member_header header = {strlen(name), MEMBER_PLAIN, content.size, content.size};
	AUTO_FREE uint8_t *packed = NULL;

	if (content.size && !string_ends_with(name, SEGMENT_SUFFIX)) {
		ZSTD_CCtx *compressor = ZSTD_createCCtx();
		size_t bound = ZSTD_compressBound(content.size);

		packed = memory_resize(NULL, bound, 1);
		ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
		ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
		content = (struct bytes){packed, ZSTD_compress2(compressor, packed, bound, content.data, content.size)};
		ZSTD_freeCCtx(compressor);
		if (ZSTD_isError(content.size))
			abort();
		header.encoding = MEMBER_ZSTD;
		header.stored_size = content.size;
	}
	fwrite(&header, sizeof(header), 1, out);
	fputs(name, out);
	if (content.size)
		fwrite(content.data, content.size, 1, out);
}

void bundle_write_end(FILE *out)
{
	fwrite(&(struct member_header){0}, sizeof(struct member_header), 1, out);
}
