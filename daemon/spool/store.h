/* The store holds each file's content once, under its SHA-256. A session refers to an entry by a hard link in its own
 * folder, so that folder stands alone, and an entry with no other link is one that nobody needs. An entry is verified
 * before it is reused, and a damaged one is replaced. */
#pragma once

#include "base/intern.h"
#include "spool/allowance.h"
#include "spool/digest.h"

/* The links, in a session's folder. Who adds or reads them has a shared flock() on it, and who removes some an
 * exclusive one. */
#define SESSION_FILES_FOLDER "files"

/* A descriptor, or bytes when it is -1. The size is fixed first, since a file may grow without end. */
struct store_content {
	int fd;
	struct bytes bytes;
};

struct store {
	int folder;	    /* shared by all sessions */
	int session_folder; /* SESSION_FILES_FOLDER of one */
	struct allowance *allowance;
	/* Called between the blocks of a long copy, if set. */
	void (*between_blocks)(void *context);
	void *context;
	/* The entries that were found sound, for this segment and for the one before. See struct entry_state. */
	struct intern_table verified, verified_before;
};

struct error *store_add(struct store *store, struct store_content content, struct digest *out);
/* Links an entry into the session; false when the store does not have it, or has it damaged. */
bool store_link(struct store *store, const struct digest *digest);
/* Forgets the entries that have not been asked for since the last call, so that a long session does not grow. */
void store_forget_unused(struct store *store);
void store_close(struct store *store);
/* Removes the entries that no session refers to. */
struct error *store_sweep(int folder);
