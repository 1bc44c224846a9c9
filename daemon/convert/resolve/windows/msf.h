/* The container of a PDB file: numbered streams, each scattered over blocks of one size. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"

struct msf {
	struct bytes content; /* borrowed */
	uint32_t block_size;
	byte_vector directory;
	VECTOR(struct msf_stream) streams;
};

/* Even after a failure, it is to be freed. */
struct error *msf_open(struct msf *msf, struct bytes content);
/* Fills the storage and gives its bytes: none for a stream that is absent. Each stream is given only once, so that no
 * file can cause more work than its size. */
struct bytes msf_take_stream(struct msf *msf, uint32_t index, byte_vector *storage);
void msf_free(struct msf *msf);
