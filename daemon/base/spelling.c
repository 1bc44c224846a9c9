#include "base/spelling.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

/* Levenshtein's, with letter case ignored. */
static size_t edit_distance(const char *from, const char *to)
{
	size_t length = strlen(to);
	AUTO_FREE size_t *row = memory_allocate(length + 1, sizeof(*row));

	for (size_t column = 0; column <= length; column++)
		row[column] = column;
	for (; *from; from++) {
		size_t diagonal = row[0]++;

		for (size_t column = 1; column <= length; column++) {
			size_t replaced =
				diagonal + (tolower((unsigned char)*from) != tolower((unsigned char)to[column - 1]));

			diagonal = row[column];
			row[column] = MIN(replaced, MIN(row[column], row[column - 1]) + 1);
		}
	}
	return row[length];
}

void spelling_consider(struct spelling *spelling, const char *candidate)
{
	size_t length = strlen(spelling->typed), allowed = length < 8 ? 2 : 3;

	if (length > strlen(candidate) + allowed)
		return;
	size_t distance = edit_distance(spelling->typed, candidate);

	/* A part of a name, such as an event without its system, counts as a distant match. */
	if (distance > allowed && length >= 4 && strcasestr(candidate, spelling->typed))
		allowed = distance;
	if (distance <= allowed && distance < MAX(length, allowed + 1) &&
	    (!spelling->best || distance < spelling->best_distance)) {
		spelling->best = candidate;
		spelling->best_distance = distance;
	}
}
