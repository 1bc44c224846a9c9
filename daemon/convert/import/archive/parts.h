/* Finds the members of an archive or a folder that one importer reads together, as it does logs. */
#pragma once

#include "convert/import/archive/members.h"
#include "convert/source/source.h"

/* All zeroes is an empty one. */
struct parts {
	const struct importer *importer; /* NULL if there are none */
	VECTOR(struct input) inputs;	 /* they own the parts' bytes */
};

/* Lists them in `out`. A member that cannot be read, or is of another format, is left out with a warning. The first
 * that cannot be read is an error if there are no parts, since it may have been one. */
struct error *parts_find(struct parts *parts, struct members *members, struct diagnostics *diagnostics,
			 struct input *out);
void parts_free(struct parts *parts);
