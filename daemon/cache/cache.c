#include "cache/cache.h"

#include "base/file.h"
#include "protocol/channel.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/random.h>

/* Behind an entry's content. */
struct trailer {
	struct fingerprint checksum; /* of the content and the key */
};

static struct {
	bool is_connected, has_seed;
	struct channel channel;
	struct fingerprint program;
	uint64_t seed;
	uint64_t entry_size_max; /* as the server has said */
} cache;

void cache_connect(int socket, struct fingerprint program)
{
	cache.is_connected = true;
	cache.has_seed = false;
	cache.channel = channel_over(socket);
	cache.program = program;
}

void cache_disconnect(void)
{
	if (cache.is_connected)
		channel_close(&cache.channel);
	cache.is_connected = false;
}

/* Keys are hashed with a random number that is itself an entry. Without that, a traced program or a stranger's trace
 * could bring a file that is made to have the key of a well-known library. */
static void load_seed(void)
{
	const struct cache_key key = {.kind = "seed", .hash = {1}};
	CLEANUP(cache_unmap) struct bytes kept = cache_map(key);
	struct cursor in = cursor_over(kept);

	cache.has_seed = true;
	if (cursor_read(&in, &cache.seed, sizeof(cache.seed)))
		return;
	if (getrandom(&cache.seed, sizeof(cache.seed), GRND_NONBLOCK) == sizeof(cache.seed))
		cache_keep(key, bytes_of_object(&cache.seed));
	else
		cache_disconnect();
}

struct cache_key cache_key_extend(struct cache_key key, struct bytes input)
{
	if (cache.is_connected && !cache.has_seed)
		load_seed();
	if (!cache.is_connected || !cache.entry_size_max)
		return (struct cache_key){key.kind};
	struct fingerprint hash = fingerprint_with_seed(input, cache.seed);

	key.hash = fingerprint_extend(key.hash, bytes_of_object(&hash));
	return key;
}

struct cache_key cache_key_of(const char *kind, struct bytes input)
{
	return cache_key_extend((struct cache_key){.kind = kind, .hash = cache.program}, input);
}

static bool is_usable(struct cache_key key)
{
	return cache.is_connected && fingerprint_is_set(key.hash);
}

static json_t *name_entry(struct cache_key key)
{
	return json_pack("{s:o}", "name",
			 json_sprintf("%s-%016" PRIx64 "%016" PRIx64, key.kind, key.hash.high, key.hash.low));
}

/* Gives the descriptor of an entry that is whole, and its content. */
static int open_entry(struct cache_key key, struct bytes *content)
{
	AUTO_MESSAGE struct message reply = {0};
	struct trailer trailer;
	struct bytes mapped;

	if (!is_usable(key))
		return -1;
	error_free(channel_call(&cache.channel, "OpenEntry", name_entry(key), NULL, &reply));
	cache.entry_size_max = json_get_integer(message_parameters(&reply), "size_max");
	int fd = message_descriptor(&reply, json_object_get(message_parameters(&reply), "file"));

	if (fd < 0)
		return -1;
	error_free(file_map(fd, &mapped));
	struct cursor in = cursor_over(mapped);
	struct bytes found = cursor_take(&in, mapped.size - sizeof(trailer));

	if (!cursor_read(&in, &trailer, sizeof(trailer)) || !found.size ||
	    !fingerprints_are_equal(trailer.checksum, fingerprint_extend(key.hash, found))) {
		file_unmap(&mapped);
		return -1;
	}
	*content = found;
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

int cache_open(struct cache_key key)
{
	CLEANUP(cache_unmap) struct bytes content = {0};

	return open_entry(key, &content);
}

struct bytes cache_map(struct cache_key key)
{
	struct bytes content = {0};
	int fd = open_entry(key, &content);

	cleanup_close(&fd);
	return content;
}

void cache_unmap(struct bytes *content)
{
	content->size += content->size ? sizeof(struct trailer) : 0;
	file_unmap(content);
}

static bool may_keep(struct cache_key key, size_t size)
{
	return is_usable(key) && size && size + sizeof(struct trailer) <= cache.entry_size_max;
}

/* The server copies the file while the converter goes on. */
static void send_entry(struct cache_key key, int fd, struct bytes content)
{
	struct trailer trailer = {fingerprint_extend(key.hash, content)};

	if (pwrite(fd, &trailer, sizeof(trailer), (off_t)content.size) == sizeof(trailer))
		error_free(channel_send(&cache.channel, message_call("KeepEntry", name_entry(key)), &fd, 1));
}

void cache_keep(struct cache_key key, struct bytes content)
{
	if (!may_keep(key, content.size))
		return;
	AUTO_CLOSE int fd = memfd_create("entry", MFD_CLOEXEC);
	struct error *error = file_write_all(fd, content.data, content.size);

	if (!error)
		send_entry(key, fd, content);
	error_free(error);
}

void cache_keep_file(struct cache_key key, int fd)
{
	CLEANUP(file_unmap) struct bytes content = {0};

	if (is_usable(key))
		error_free(file_map(fd, &content));
	if (may_keep(key, content.size))
		send_entry(key, fd, content);
}

bool cache_has_seen(struct cache_key key)
{
	key.kind = "seen";
	CLEANUP(cache_unmap) struct bytes mark = cache_map(key);

	if (!mark.size)
		cache_keep(key, bytes_of_string("seen"));
	return mark.size > 0;
}
