/* What the converter writes for a push. A part has profiles of one series and one window, and is sent as one request.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"

#include <xxhash.h>

struct part {
	json_t *head;		     /* see docs/reference/protocol.md */
	struct bytes whole, content; /* with the head, and without */
	uint64_t series;	     /* a hash of its labels */
	uint64_t profile_count, record_count;
	int64_t unix_ns;
	int64_t start_ns, duration_ns; /* of its window, in the session's time; 0 where an earlier release wrote it */
	bool is_done;		       /* it was taken, refused for good, or given up */
};

/* All zeroes is none. */
struct parts {
	struct bytes mapped;
	VECTOR(struct part) list;
};

/* Even after an error there are parts to free. */
struct error *parts_open(struct parts *parts, int fd);
/* Returns the first that is not done, or NULL. */
struct part *parts_first_waiting(const struct parts *parts);
void parts_free(struct parts *parts);

/* The given labels are added to the part's own, and win over them. The source names what belongs to no service. */
json_t *part_choose_labels(const struct part *part, const json_t *given, const char *source);
/* A hash of the content, which has the time in it, and of the host. So a part that is sent again has the same. */
XXH128_hash_t part_identify(const struct part *part, const char *host);
