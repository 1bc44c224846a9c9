/* The converter's side of the cache, which keeps the results of work that is the same from one command to the next,
 * such as inflating a library's debug sections. An entry's key is made from all the bytes that the work started from,
 * so no entry is ever out of date. An entry that is missing or damaged is simply made again.
 *
 * The converter can open no file, so it asks a cache_server over a socket. Until cache_connect() has been called,
 * nothing is found and nothing is kept. What an entry holds is as untrusted as the bytes that it was made from. Only
 * the main thread may use the cache. */
#pragma once

#include "base/fingerprint.h"

struct cache_key {
	const char *kind; /* a constant of small letters, which ends up in the entry's name */
	struct fingerprint hash;
};

/* Takes the socket. Entries are only found by the `program` that has kept them, so their layouts need no versions. */
void cache_connect(int socket, struct fingerprint program);
void cache_disconnect(void);

/* Gives a key without a hash, at no cost, if there is no cache. */
struct cache_key cache_key_of(const char *kind, struct bytes input);
/* For work that starts from several things. */
struct cache_key cache_key_extend(struct cache_key key, struct bytes input);

/* A descriptor of a file that starts with the entry's content, and has a few bytes more; or -1. */
int cache_open(struct cache_key key);
/* The content, or no bytes. The caller gives it to cache_unmap(). */
struct bytes cache_map(struct cache_key key);
void cache_unmap(struct bytes *content);

/* Says whether this has been asked of the key before. */
bool cache_has_seen(struct cache_key key);
void cache_keep(struct cache_key key, struct bytes content);
/* The same without a copy, for a file from memfd_create(). It appends a few bytes to that, which must not change
 * afterwards. */
void cache_keep_file(struct cache_key key, int fd);
