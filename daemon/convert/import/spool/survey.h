/* A first pass over a session, by its chunks' headers: what it holds, and what is missing from it. */
#pragma once

#include "convert/model/trace.h"
#include "spool/segment.h"

struct surveyed_segment {
	const char *name;
	struct bytes content;
	bool needs_snapshot; /* the changes before it are not all there */
};

struct survey {
	VECTOR(struct surveyed_segment) segments;
	uint64_t size;
	bool is_running;
	int64_t watermark_ns; /* the last */
	/* For each chunk of events: the oldest time in it or after it. A filter can keep an enter until its exit. */
	VECTOR(int64_t) oldest_ns;
	struct tally tally;
	/* Strings that were read at a system call's exit, by the time and thread of its entry. */
	struct intern_table late_keys, late_texts;
	id_vector late_strings;
};

struct late_key {
	uint64_t time_ns;
	int64_t tid;
};

/* Fills in the trace's schemas and duration. Its archive and description must be set. */
struct error *survey_take(struct survey *survey, struct trace *trace);
static inline int64_t survey_oldest_from(const struct survey *survey, uint64_t chunk)
{
	return chunk < survey->oldest_ns.count ? survey->oldest_ns.items[chunk] : INT64_MAX;
}

/* Counts a damaged chunk's records as lost. */
void survey_lose_chunk(struct survey *survey, struct trace *trace, const char *segment, const struct chunk *chunk);
/* Puts the counts into the trace's description. */
void survey_describe(const struct survey *survey, struct trace *trace);
void survey_free(struct survey *survey);
