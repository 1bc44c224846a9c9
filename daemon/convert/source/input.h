/* The bytes or the folder that an importer reads. */
#pragma once

#include "convert/model/host.h"

enum { INPUT_START_SIZE = 1 << 20 };

/* One of several files that are read as one source. Both members are borrowed. */
struct input_part {
	const char *name;
	struct bytes content;
};

struct input {
	int fd;
	bool is_folder;
	struct bytes content; /* mapped, and unpacked if the file is compressed */
	uint64_t file_size;
	char *damage;			    /* why the content ends early, or NULL */
	VECTOR(struct bytes) continuations; /* borrowed: the files data.N of a recording that perf made as a folder */
	VECTOR(struct input_part) parts;    /* in place of the content, for an importer that reads_parts */
	const char *member;		    /* what --member says, or NULL */
	struct host *host;
	/* The table of formats. It needs only the first INPUT_START_SIZE bytes, and gives NULL for no known format. */
	const struct importer *(*find_importer)(const struct input *input);
};

/* Sets the members before `member`, with a descriptor of its own. Even after a failure, the input is to be closed. */
struct error *input_open(struct input *input, int fd);
/* An error when so much more has come out of compressed data than real traces give. */
struct error *input_check_expansion(uint64_t packed_size, uint64_t unpacked_size);
/* Appends what zlib or zstd data inside a source holds. False if it is damaged, or holds more than the limit. */
bool input_unpack_part(struct bytes packed, size_t size_max, byte_vector *out);
/* Lets the kernel take back the memory of a part that has been read. It can be read again. */
void input_release(struct bytes content, size_t start, size_t end);
/* For a reader that goes through the content: releases what it has passed, a megabyte or more at a time, and with it
 * `revisited_size` bytes before that, to which it may have come back. */
void input_release_behind(struct bytes content, size_t *released, const uint8_t *place, size_t revisited_size);
void input_close(struct input *input);
