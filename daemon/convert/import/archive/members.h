/* The files of a zip archive or of a folder. A member's name is only ever compared: it never becomes a path to write.
 */
#pragma once

#include "convert/source/input.h"

struct member {
	char *name; /* with slashes */
	uint64_t size, index;
	struct bytes content; /* once it has been read */
};

struct members {
	const struct input *input;
	struct zip *zip;	    /* NULL for a folder */
	VECTOR(struct member) list; /* in order of name */
	string_vector problems;	    /* of the folders that could not be listed */
};

/* Even after a failure, the members are to be freed. */
struct error *members_list(struct members *members, const struct input *input);
/* Writes its first bytes, or all. */
struct error *members_copy(struct members *members, struct member *member, uint64_t size, int out);
struct error *members_open(struct members *members, struct member *member, int *out);
/* The bytes last as long as the members. */
struct error *members_read(struct members *members, struct member *member, struct bytes *out);
void members_free(struct members *members);

static inline bool member_is_ctf_metadata(const struct member *member)
{
	return !strcmp(basename(member->name), "metadata");
}
