/* libbabeltrace2 reads folders by their paths. This gives it one for each trace among the members. */
#pragma once

#include "convert/import/archive/members.h"
#include "convert/source/source.h"

struct ctf_folder {
	char *path;
	VECTOR(struct ctf_file {
		struct member *member;
		uint64_t size; /* of the part that is to be read */
		uint32_t trim_count;
	}) files; /* the metadata, then the streams */
	bool is_copy;
	char *problem; /* why it is left out, or NULL */
};

typedef VECTOR(struct ctf_folder) ctf_folders;

/* Leaves out the traces that are empty. */
struct error *ctf_folders_find(struct members *members, ctf_folders *out);
/* After the library's complaint about a folder or its kin: makes one anew without the last packet of the stream that is
 * named, or else leaves it out. */
void ctf_folders_repair(ctf_folders *folders, struct members *members, struct ctf_folder *refused,
			const char *complaint);
/* The words of its deepest cause, without the library's own particulars. */
char *ctf_complaint_summary(const char *complaint);
void ctf_folders_add_gaps(const ctf_folders *folders, struct diagnostics *diagnostics);
void ctf_folders_free(ctf_folders *folders);
