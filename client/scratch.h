/* Temporary files, for a converter that unpacks its source. */
#pragma once

#include "base/error.h"

struct scratch {
	int folder; /* -1 while there is none */
	int janitor, lifeline;
};

#define NO_SCRATCH \
	{          \
		-1 \
	}

/* Makes a folder if the source may hold CTF data, which is read by path. It is removed however this program ends. */
struct error *scratch_open(struct scratch *scratch, int source);
/* Without a name, the file has none, and needs no folder. */
struct error *scratch_create_file(const struct scratch *scratch, const char *name, int *out);
void scratch_close(struct scratch *scratch);
