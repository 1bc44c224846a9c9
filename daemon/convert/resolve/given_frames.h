/* Stacks whose frames another tool has named. Those that it could not are looked up in the maps that the source has. */
#pragma once

#include "convert/resolve/sites.h"

/* All zeroes is an empty one. */
struct given_frames {
	struct intern_table pids;
	VECTOR(struct jit) jits;
};

/* Appends the locations, from the leaf on. */
void given_frames_locate(struct given_frames *given, struct sites *sites, int32_t pid, struct bytes frames,
			 id_vector *out);
void given_frames_free(struct given_frames *given);
