/* A sample's fields, and those that any other event may have beside its own. */
#pragma once

#include "convert/import/nettrace/kinds.h"

enum nettrace_extra { EXTRA_RAW, EXTRA_ACTIVITY, EXTRA_RELATED_ACTIVITY, EXTRA_LABELS, EXTRA_COUNT };

/* Every event's payload is one of these. */
struct nettrace_payload {
	const struct nettrace_record *record;
	const struct nettrace_kind *kind;
	byte_vector *texts; /* one for each extra, to put its value in */
};

/* Completes the schemas after the first pass. */
void nettrace_fields_add(struct nettrace_kinds *kinds);
