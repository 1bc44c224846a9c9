/* The store holds each file's content once, under its SHA-256. A session refers to an entry by a hard link in its own
 * folder, so that folder stands alone, and an entry with no other link is one that nobody needs. */
#pragma once

#include "base/cursor.h"
#include "spool/allowance.h"

/* The links, in a session's folder. Who adds or reads them has a shared flock() on it, and who removes some an
 * exclusive one. */
#define SESSION_FILES_FOLDER "files"

/* In hexadecimal; empty when there is no content. */
struct digest {
	char text[65];
};

struct store {
	int folder;	    /* shared by all sessions */
	int session_folder; /* SESSION_FILES_FOLDER of one */
	struct allowance *allowance;
	/* Called between the blocks of a long copy, if set. */
	void (*between_blocks)(void *context);
	void *context;
};

struct error *store_add_file(const struct store *store, int fd, struct digest *out);
struct error *store_add_bytes(const struct store *store, struct bytes content, struct digest *out);
/* Links an entry into the session; false when the store does not have it. */
bool store_link(const struct store *store, const struct digest *digest);
/* Makes the session's entries survive a loss of power. */
struct error *store_sync(const struct store *store);
/* Removes the entries that no session refers to. */
struct error *store_sweep(int folder);
