/* A session's stored files: which content each mapping had, and the symbols of code without a file. */
#pragma once

#include "convert/import/spool/survey.h"

struct attachments {
	VECTOR(struct binary_entry) binaries;
	MAP(uint32_t) newest; /* by identity, its last entry's index plus one */
	id_vector boots;      /* for each run: its boot id, as a string */
	id_vector vdsos;      /* for each run */
};

/* Also lists the symbol files in the trace. */
void attachments_load(struct attachments *attachments, struct source *source, const struct survey *survey);
uint32_t attachments_module(const struct attachments *attachments, struct pool *pool, uint32_t run,
			    const struct change_record *mapping, struct bytes path);
void attachments_free(struct attachments *attachments);
