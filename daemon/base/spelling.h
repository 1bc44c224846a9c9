/* Finds what a mistyped name was probably meant to be. */
#pragma once

#include <stddef.h>

struct spelling {
	const char *typed;
	const char *best; /* the nearest candidate so far, if any was near */
	size_t best_distance;
};

void spelling_consider(struct spelling *spelling, const char *candidate);
