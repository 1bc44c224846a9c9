/* The hashes of a stored file. Its SHA-256 names it, so that no traced program can pass one file off as another. Its
 * XXH3 checksum is many times as fast, and is enough for a reader to notice damage. */
#pragma once

#include "base/cursor.h"

enum { DIGEST_LENGTH = 64, CHECKSUM_LENGTH = 16 };

/* Both are in hexadecimal, and empty when there is no content. */
struct digest {
	char text[DIGEST_LENGTH + 1];
	char checksum[CHECKSUM_LENGTH + 1];
};

/* Works out both hashes of content that comes in blocks. */
struct hasher;

struct hasher *hasher_new(void);
void hasher_add(struct hasher *hasher, struct bytes block);
void hasher_finish(struct hasher *hasher, struct digest *out);
void hasher_free(struct hasher **hasher);

/* Says whether the content has the checksum, which may be empty, or else the SHA-256. If it is a mapped file, a large
 * one is not left in memory. */
bool digest_matches(struct bytes content, bool is_mapped, const char *sha256, const char *checksum);
