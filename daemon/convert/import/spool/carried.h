/* The EventHeader events of a session. Which ones a tracepoint has carried, only its payloads tell. */
#pragma once

#include "convert/decode/eventheader/eventheader.h"
#include "convert/import/spool/survey.h"

#include <zstd.h>

/* All zeroes is an empty one. */
struct carried {
	byte_vector carriers; /* for each schema of the capture, whether it is one */
	struct eventheaders headers;
	uint64_t undecoded_count;
};

/* Adds their schemas, and moves their counts to those. It reads the records only if there is a carrier. */
void carried_survey(struct carried *carried, struct survey *survey, struct source *source, ZSTD_DCtx *decompressor);
void carried_free(struct carried *carried);
