/* An ETL file is a row of buffers. Each has the records of one processor for a while, and may be compressed. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

enum { ETL_BUFFER_HEADER_SIZE = 72 };

struct etl_buffer {
	size_t offset, size; /* in the file, as its header says */
	struct bytes stored; /* less than that if the file is cut short */
	uint64_t sequence;   /* its number in its session, or 0 */
	uint32_t records_size;
	uint16_t cpu;
	bool is_compressed, is_cut, follows_loss;
};

/* False when no buffer starts there. */
bool etl_buffer_at(struct bytes content, size_t offset, struct etl_buffer *out);
/* Its records, as far as they can be had. They lie in the storage if it is compressed, and else in the file. */
struct bytes etl_buffer_records(const struct etl_buffer *buffer, byte_vector *storage);
/* Lets the kernel take back the memory of the file around it. */
void etl_buffer_release(struct bytes content, size_t offset, size_t size);
