/* Keeps a converter's cache entries as files in `tracectl` beneath XDG_CACHE_HOME, and never looks inside them. The
 * client does this for the converter of a file, and the daemon for that of a session, each on a thread of its own. When
 * the folder would grow past its limit, the entries that were used longest ago are removed.
 *
 * A cache is only ever a help, so nothing here fails: without a folder that is safe to use, no entry is kept. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

struct cache_server {
	int socket;
	/* Whom the converter works for. Entries are named after that user, and serve no other. */
	uid_t user;
	uint64_t size_limit; /* of all users' entries together */
};

/* TRACECTL_CACHE_SIZE, or else the default. With 0, there is to be no cache. */
struct error *cache_size_from_environment(uint64_t *out);
/* Answers until the converter has closed the socket, and then closes it too. */
void cache_server_run(const struct cache_server *server);
