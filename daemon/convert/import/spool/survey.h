/* A first pass over a session, by its chunks' headers: what it holds of the time that was asked for, and what is
 * missing from it. */
#pragma once

#include "convert/decode/eventheader/eventheader.h"
#include "spool/inventory.h"

/* What one capture wrote. A configured session has a run for each time that it was started. */
struct surveyed_run {
	uint32_t first_segment;
	json_t *opening;   /* NULL when none is whole, and then its segments cannot be read */
	id_vector schemas; /* for each of its events */
};

struct surveyed_segment {
	const struct listed_segment *listed;
	uint32_t run;
	bool needs_snapshot; /* the changes before it are not all there */
};

struct surveyed_chunk {
	int64_t oldest_ns;	   /* in it or after it. A filter can keep an enter until its exit */
	uint64_t place;		   /* grows from chunk to chunk, and stays when segments are dropped */
	int64_t changes_oldest_ns; /* of the changes between it and the next */
};

struct survey {
	struct inventory inventory;
	windows reach; /* the range, and what is read past its end for the waits that were open there */
	/* These three have only what reaches into that. */
	VECTOR(struct surveyed_run) runs;
	VECTOR(struct surveyed_segment) segments;
	VECTOR(struct surveyed_chunk) chunks; /* of events */
	struct intern_table schema_keys;
	uint64_t size;
	bool is_running;
	int64_t watermark_ns; /* the last */
	struct tally tally;   /* by schema */
	uint64_t damaged_count;
	/* Strings that were read at a system call's exit, by the time and thread of its entry. */
	struct intern_table late_texts;
	MAP(uint32_t) late_strings;
};

struct late_key {
	int64_t time_ns, tid;
};

/* Fills in the trace's schemas, marks and times, and resolves its range. Its archive and description must be set. */
struct error *survey_take(struct survey *survey, struct source *source);
static inline int64_t survey_oldest_from(const struct survey *survey, uint64_t chunk)
{
	int64_t oldest_ns = chunk < survey->chunks.count ? survey->chunks.items[chunk].oldest_ns : INT64_MAX;

	return chunk - 1 < survey->chunks.count ? MIN(oldest_ns, survey->chunks.items[chunk - 1].changes_oldest_ns)
						: oldest_ns;
}

/* Counts a damaged chunk's records as lost. */
void survey_lose_chunk(struct survey *survey, struct diagnostics *diagnostics, const struct surveyed_segment *segment,
		       const struct chunk *chunk);
/* Puts the counts into the source's description. */
void survey_describe(const struct survey *survey, struct source *source);
void survey_free(struct survey *survey);

/* The EventHeader events of a session. Which ones a tracepoint has carried, only its payloads tell. */

/* All zeroes is an empty one. */
struct carried {
	byte_vector carriers; /* for each schema of the capture, whether it is one */
	struct eventheaders headers;
	uint64_t undecoded_count;
};

/* Adds their schemas, and moves their counts to those. It reads the records only if there is a carrier. */
void carried_survey(struct carried *carried, struct survey *survey, struct source *source, ZSTD_DCtx *decompressor);
void carried_free(struct carried *carried);
