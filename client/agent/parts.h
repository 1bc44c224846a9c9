/* The converter's profiles for Pyroscope, and the request that carries some of them. */
#pragma once

#include "base/error.h"
#include "base/json.h"

struct part {
	json_t *head;		   /* see docs/protocol.md */
	struct bytes whole, pprof; /* with the head, and without */
};

/* All zeroes is none. */
struct parts {
	struct bytes mapped;
	VECTOR(struct part) list;
};

/* Even after an error there are parts to free. */
struct error *parts_open(struct parts *parts, int fd);
/* The labels are added to each part's own, and win over them. The source names what belongs to no service. */
void parts_encode_request(const struct part *first, size_t count, const json_t *labels, const char *source,
			  byte_vector *out);
void parts_free(struct parts *parts);
