#include "convert/import/archive/members.h"

#include "base/file.h"
#include "base/quantity.h"

#include <sys/stat.h>
#include <zip.h>

enum { MEMBERS_MAX = 100000, DEPTH_MAX = 16, BLOCK_SIZE = 1 << 18 };

static struct error *refuse_count(void)
{
	return error_of_kind(ERROR_LIMIT, "it holds more than %s files", count_text(MEMBERS_MAX).text);
}

/* The path is empty, or ends with a slash. No link to a folder is followed. */
static struct error *list_folder(struct members *members, const char *path, int depth, size_t *seen_count)
{
	AUTO_STRINGS string_vector names = {0};
	int root = members->input->fd;

	if (depth > DEPTH_MAX)
		return error_of_kind(ERROR_LIMIT, "its folders are nested more than %d deep", DEPTH_MAX);
	struct error *error = folder_list(root, *path ? path : ".", &names);

	if (error && !depth)
		return error;
	if (error)
		vector_push(&members->problems, string_copy(error->message));
	error_free(error);
	vector_for_each(name, &names) {
		AUTO_FREE char *inner = string_format("%s%s", path, *name), *folder = string_format("%s/", inner);
		struct stat status;

		if (++*seen_count > MEMBERS_MAX)
			return refuse_count();
		if (**name != '.' && !fstatat(root, inner, &status, AT_SYMLINK_NOFOLLOW) && S_ISDIR(status.st_mode))
			TRY(list_folder(members, folder, depth + 1, seen_count));
		else if (**name != '.' && !fstatat(root, inner, &status, 0) && S_ISREG(status.st_mode))
			vector_push(&members->list, {TAKE(inner), status.st_size});
	}
	return NULL;
}

static struct error *open_zip(struct members *members)
{
	struct bytes content = members->input->content;
	CLEANUP(zip_error_fini) zip_error_t problem;

	zip_error_init(&problem);
	zip_source_t *source = zip_source_buffer_create(content.data, content.size, false, &problem);

	members->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &problem) : NULL;
	if (members->zip)
		return NULL;
	zip_source_free(source);
	if (zip_error_code_zip(&problem) == ZIP_ER_NOZIP)
		return error_new("the archive ends at byte %s without its list of members; 'zip -FF' may recover some",
				 count_text(content.size).text);
	return error_new("the archive is damaged: %s", zip_error_strerror(&problem));
}

static struct error *list_zip(struct members *members)
{
	uint64_t total = 0;
	zip_stat_t status;

	TRY(open_zip(members));
	if (zip_get_num_entries(members->zip, 0) > MEMBERS_MAX)
		return refuse_count();
	for (uint64_t index = 0; !zip_stat_index(members->zip, index, ZIP_FL_ENC_RAW, &status); index++) {
		AUTO_FREE char *name = string_copy(status.name);

		for (char *backslash; (backslash = strchr(name, '\\'));)
			*backslash = '/';
		total += MIN(status.size, INT64_MAX / MEMBERS_MAX);
		/* macOS adds a hidden twin to each file. */
		if (*basename(name) && *basename(name) != '.')
			vector_push(&members->list, {TAKE(name), status.size, index});
	}
	return input_check_expansion(members->input->file_size, total);
}

static int compare_members(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return strcmp(a->name, b->name) ?: COMPARE(a->index, b->index);
}

struct error *members_list(struct members *members, const struct input *input)
{
	*members = (struct members){input};
	TRY(input->is_folder ? list_folder(members, "", 0, &(size_t){0}) : list_zip(members));
	vector_sort(&members->list, compare_members);
	return NULL;
}

static void close_file(zip_file_t **file)
{
	if (*file)
		zip_fclose(*file);
}

/* Never more than the archive has declared. Reading past the end checks the checksum. */
static struct error *extract(struct members *members, const struct member *member, uint64_t size, int out)
{
	CLEANUP(close_file) zip_file_t *file = zip_fopen_index(members->zip, member->index, 0);
	AUTO_FREE uint8_t *block = memory_allocate(1, BLOCK_SIZE);
	int64_t count = 1;

	if (!file)
		return error_new("%s cannot be unpacked: %s", member->name, zip_strerror(members->zip));
	for (uint64_t done = 0; count && (done < size || size == member->size); done += count) {
		count = zip_fread(file, block, BLOCK_SIZE);
		if (count < 0 || done + count > member->size)
			return error_new("%s is damaged after byte %s: %s", member->name, count_text(done).text,
					 count < 0 ? zip_file_strerror(file) : "it is larger than the archive says");
		TRY(file_write_all(out, block, MIN((uint64_t)count, size - done)));
	}
	return NULL;
}

struct error *members_copy(struct members *members, struct member *member, uint64_t size, int out)
{
	struct bytes content;

	size = MIN(size, member->size);
	if (members->zip)
		return extract(members, member, size, out);
	TRY(members_read(members, member, &content));
	return file_write_all(out, content.data, MIN(size, content.size));
}

struct error *members_open(struct members *members, struct member *member, int *out)
{
	struct host *host = members->input->host;

	if (members->zip)
		return host->create(host->context, NULL, out) ?: extract(members, member, member->size, *out);
	*out = openat(members->input->fd, member->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return *out < 0 ? error_errno("cannot open %s", member->name) : NULL;
}

struct error *members_read(struct members *members, struct member *member, struct bytes *out)
{
	AUTO_CLOSE int fd = -1;

	if (!member->content.size)
		TRY(members_open(members, member, &fd) ?: file_map(fd, &member->content));
	*out = member->content;
	return NULL;
}

void members_free(struct members *members)
{
	vector_for_each(member, &members->list) {
		free(member->name);
		file_unmap(&member->content);
	}
	vector_free(&members->list);
	string_vector_free(&members->problems);
	if (members->zip)
		zip_discard(members->zip);
}
