#include "cache/cache_server.h"

#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "protocol/channel.h"

#include <fnmatch.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define DEFAULT_SIZE_LIMIT (512ULL << 20)
/* The disk may be the spool's too, which needs the space more. This much stays free, or a tenth if that is less. */
#define FREE_SIZE_MIN (2ULL << 30)
#define NAME_PATTERN "+([a-z])-+([0-9a-f])"
#define FILE_PATTERN "+([0-9])-" NAME_PATTERN

enum { NAME_LENGTH_MAX = 64, CALL_SIZE_MAX = 1024 };

struct entry {
	const char *name;
	struct timespec used;
	uint64_t size;
};

struct error *cache_size_from_environment(uint64_t *out)
{
	const char *text = getenv("TRACECTL_CACHE_SIZE");

	*out = DEFAULT_SIZE_LIMIT;
	if (text && *text)
		TRY_WRAP(size_parse(text, out), "TRACECTL_CACHE_SIZE");
	return NULL;
}

/* Under sudo, the variables may still lead to another user's home. Nothing is created in that, or read from it. */
static int open_own_folder(const char *path)
{
	AUTO_FREE char *parent = string_format("%.*s", (int)MAX(strrchr(path, '/') - path, 1), path);
	AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat status;

	if (folder < 0 && errno == ENOENT) {
		AUTO_CLOSE int above = open_own_folder(parent);

		if (above >= 0 && (!mkdir(path, 0700) || errno == EEXIST))
			folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	}
	return !fstat(folder, &status) && status.st_uid == geteuid() ? take_fd(&folder) : -1;
}

/* A path that is not absolute is to be ignored, says the XDG Base Directory Specification. */
static int open_cache_folder(void)
{
	const char *chosen = getenv("XDG_CACHE_HOME") ?: "", *home = getenv("HOME") ?: "";
	AUTO_FREE char *path =
		*chosen == '/' ? string_format("%s/tracectl", chosen) : string_format("%s/.cache/tracectl", home);
	bool has_base = *chosen == '/' || (*home == '/' && !access(home, F_OK));
	AUTO_CLOSE int folder = has_base ? open_own_folder(path) : -1;
	struct stat status;

	return !fstat(folder, &status) && !(status.st_mode & (S_IWGRP | S_IWOTH)) ? take_fd(&folder) : -1;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(a->used.tv_sec, b->used.tv_sec) ?: COMPARE(a->used.tv_nsec, b->used.tv_nsec);
}

static void shrink_to(int folder, uint64_t size_max)
{
	AUTO_STRINGS string_vector names = {0};
	AUTO_VECTOR VECTOR(struct entry) entries = {0};
	struct stat status;
	uint64_t size = 0;

	error_free(folder_list(folder, ".", &names));
	vector_for_each(name, &names) {
		if (fnmatch(FILE_PATTERN, *name, FNM_EXTMATCH) || fstatat(folder, *name, &status, AT_SYMLINK_NOFOLLOW))
			continue;
		/* In whole blocks, so that the number of entries has a limit too. */
		vector_push(&entries, {*name, status.st_mtim, roundup(MAX(status.st_size, 1), 4096)});
		size += entries.items[entries.count - 1].size;
	}
	vector_sort(&entries, compare_entries);
	for (size_t index = 0; index < entries.count && size > size_max; size -= entries.items[index++].size)
		unlinkat(folder, entries.items[index].name, 0);
}

/* A file in memory cannot hold up the thread that reads it. Only such files have seals. */
static bool is_in_memory(int fd)
{
	return fcntl(fd, F_GET_SEALS) >= 0;
}

static bool disk_has_room(int folder, uint64_t size)
{
	struct statvfs disk;

	return !fstatvfs(folder, &disk) &&
	       (uint64_t)disk.f_bavail * disk.f_frsize >=
		       size + MIN(FREE_SIZE_MIN, (uint64_t)disk.f_blocks * disk.f_frsize / 10);
}

/* One who opens the entry before it is whole finds that its checksum is wrong, as after a crash. */
static void keep_entry(const struct cache_server *server, int folder, const char *name, int content)
{
	struct stat status;
	off_t offset = 0;

	if (!is_in_memory(content) || fstat(content, &status) || (uint64_t)status.st_size > server->size_limit / 2 ||
	    !disk_has_room(folder, status.st_size))
		return;
	unlinkat(folder, name, 0);
	shrink_to(folder, server->size_limit - MIN(server->size_limit, (uint64_t)roundup(status.st_size, 4096)));
	AUTO_CLOSE int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	while (file >= 0 && offset < status.st_size && sendfile(file, content, &offset, status.st_size - offset) > 0)
		continue;
	if (file >= 0 && offset < status.st_size)
		unlinkat(folder, name, 0);
}

static struct error *hand_over_entry(const struct cache_server *server, struct channel *channel, int folder,
				     const char *name)
{
	AUTO_CLOSE int file = regular_file_reopen(openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
	json_t *reply = json_pack("{s:I}", "size_max", (json_int_t)(folder >= 0 ? server->size_limit / 2 : 0));

	if (file >= 0) {
		futimens(file, NULL);
		json_set_integer(reply, "file", 0);
	}
	return channel_send(channel, message_reply(NULL, reply), &file, file >= 0);
}

static struct error *answer_calls(const struct cache_server *server, struct channel *channel)
{
	AUTO_CLOSE int folder = -1;

	for (bool is_first = true;; is_first = false) {
		AUTO_MESSAGE struct message call = {0};

		TRY(channel_receive(channel, &call));
		const char *name = json_get_string(message_parameters(&call), "name", "");
		AUTO_FREE char *own_name = string_format("%u-%s", server->user, name);

		if (!call.body || strlen(name) > NAME_LENGTH_MAX || fnmatch(NAME_PATTERN, name, FNM_EXTMATCH))
			return NULL;
		if (is_first)
			folder = open_cache_folder();
		if (!strcmp(message_method(&call), "OpenEntry"))
			TRY(hand_over_entry(server, channel, folder, own_name));
		else if (!strcmp(message_method(&call), "KeepEntry") && call.descriptors.count)
			keep_entry(server, folder, own_name, call.descriptors.items[0]);
	}
}

void cache_server_run(const struct cache_server *server)
{
	AUTO_CHANNEL struct channel channel = channel_over(server->socket);

	channel.size_limit = CALL_SIZE_MAX;
	error_free(answer_calls(server, &channel));
}
