/* What a file says of one kind of event. */
#pragma once

#include "base/intern.h"
#include "convert/decode/layout.h"
#include "convert/import/nettrace/blocks.h"

struct nettrace_metadata {
	const char *provider, *name; /* NULL if the description is too damaged to tell them */
	uint32_t id, version;
	const struct layout_field *fields; /* NULL if they cannot be understood */
};

struct metadata_query {
	struct intern_table *store; /* keeps the result's texts and tables */
	uint32_t file_version;
	enum layout_type boolean;
};

/* The description is a row of metadata without its id. Only a limit is an error. */
struct error *nettrace_metadata_read(struct metadata_query query, struct bytes description,
				     struct nettrace_metadata *out);
