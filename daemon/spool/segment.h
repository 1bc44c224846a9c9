/* A session's records are in segments: files that can each be read, or dropped, alone. A segment is a signature and
 * then chunks, each compressed and checksummed by itself. docs/internals/spool-format.md specifies both. */
#pragma once

#include "base/error.h"
#include "spool/packing.h"
#include "spool/tally.h"

#include <zstd.h>

enum { SPOOL_VERSION = 2, SPOOL_EVENTS_MAX = 4096, CHUNK_RAW_SIZE_MAX = 256 << 20 };

#define SEGMENT_SUFFIX ".segment"

enum chunk_kind {
	CHUNK_OPENING = 1,   /* JSON: the machine, the clock and the events */
	CHUNK_SNAPSHOT,	     /* change records that rebuild the processes alive at the segment's start */
	CHUNK_CHANGES,	     /* change records */
	CHUNK_EVENTS,	     /* event records */
	CHUNK_LATE_STRINGS,  /* event records with RECORD_LATE_STRINGS */
	CHUNK_MARKS,	     /* JSON: a list of marks, pauses and resumptions */
	CHUNK_CLOSING,	     /* JSON: the segment's summary */
	CHUNK_OUTAGE_REPORT, /* JSON: the counts during an outage. It is in a file of its own, and in no segment */
};

/* Followed by the counters, then one zstd frame. */
struct chunk_header {
	char magic[4];
	uint32_t kind;
	uint64_t header_checksum; /* of the rest of the header and the counters */
	uint64_t body_checksum;
	uint32_t stored_size, raw_size;
	uint32_t counter_count;
	uint32_t times_size; /* of packed records, whose times follow them and are no part of raw_size */
	uint64_t first_ns, last_ns;
	uint64_t watermark_ns; /* no record in a later chunk is older */
	int64_t wall_offset_ns;
};

struct chunk {
	struct chunk_header header;
	struct bytes counters, body;
};

/* Compresses chunks, keeping its buffers from one to the next. All zeroes is a new one. */
struct chunk_encoder {
	ZSTD_CCtx *compressor;
	byte_vector encoded;
};

char *segment_name(uint32_t number);
struct bytes segment_signature(void);
/* The header brings kind and times. The result lasts until the next call. */
struct bytes chunk_encode(struct chunk_encoder *encoder, struct chunk_header header, const counter_vector *counters,
			  struct bytes raw);
/* For event records, which it leaves packed. */
struct bytes chunk_encode_records(struct chunk_encoder *encoder, struct chunk_header header,
				  const counter_vector *counters, byte_vector *records);
struct bytes chunk_encode_json(struct chunk_encoder *encoder, struct chunk_header header, const json_t *body);
void chunk_encoder_free(struct chunk_encoder *encoder);

struct segment_reader {
	struct cursor in;
	uint64_t damaged_spans; /* stretches between chunks that were no chunk */
	bool torn;		/* the segment ends inside a chunk */
};

/* The manifest has said that the version is one that can be read, so any other here is damage. */
struct segment_reader segment_reader_over(struct bytes segment);
/* Finds the next chunk with a sound header. */
bool segment_next_chunk(struct segment_reader *reader, struct chunk *out);
/* The chunk with which a segment ends, if that is whole and no larger than this. */
bool segment_last_chunk(struct bytes segment, size_t size_max, struct chunk *out);
/* Says whether the bytes are one chunk with a sound header. */
bool chunk_parse(struct bytes encoded, struct chunk *out);
/* From its header to the end of its body. */
struct bytes chunk_bytes(const struct chunk *chunk);
/* Fails when the body is damaged. The result has raw_size bytes, and is the caller's to free. */
struct error *chunk_decode(const struct chunk *chunk, ZSTD_DCtx *decompressor, uint8_t **out);
struct error *chunk_decode_json(const struct chunk *chunk, json_t **out);
/* Gives the chunk's counters one by one, leaving out kinds that this version does not know. */
bool chunk_next_counter(struct cursor *counters, struct counter *out);
