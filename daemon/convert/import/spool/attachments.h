/* A session's stored files: which content each mapping had, and the symbols of code without a file. */
#pragma once

#include "convert/model/trace.h"
#include "spool/record.h"

struct attachments {
	struct intern_table identities;
	VECTOR(struct binary_entry) binaries;
	id_vector newest; /* for each identity, its last entry's index plus one */
	uint32_t vdso;
};

/* Also lists the symbol files in the trace, whose archive and clock origin must be set. */
void attachments_load(struct attachments *attachments, struct trace *trace);
uint32_t attachments_module(const struct attachments *attachments, struct trace *trace,
			    const struct change_record *mapping, struct bytes path);
void attachments_free(struct attachments *attachments);
