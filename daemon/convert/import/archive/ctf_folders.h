/* libbabeltrace2 reads folders by their paths. This gives it one for each trace among the members. */
#pragma once

#include "convert/import/archive/members.h"
#include "convert/model/trace.h"

struct ctf_folder {
	char *path;
	VECTOR(struct ctf_file {
		struct member *member;
		uint64_t size; /* of the part that is to be read */
		uint32_t trim_count;
	}) files; /* the metadata, then the streams */
	bool is_copy;
};

typedef VECTOR(struct ctf_folder) ctf_folders;

/* Leaves out the traces that are empty. */
struct error *ctf_folders_find(struct members *members, ctf_folders *out);
/* Makes the folder anew without a stream's last packet, if that is what the library's complaint is about. */
bool ctf_folders_trim(ctf_folders *folders, struct members *members, const char *complaint);
void ctf_folders_add_gaps(const ctf_folders *folders, struct trace *trace);
void ctf_folders_free(ctf_folders *folders);
