/* Stacks whose frames another tool has named. Those that it could not are looked up in the maps that the source has. */
#pragma once

#include "convert/resolve/sites.h"

/* All zeroes is an empty one. */
struct named_frames {
	MAP(struct jit) jits; /* by pid */
};

/* Appends the locations, from the leaf on. */
void named_frames_locate(struct named_frames *named, struct sites *sites, int32_t pid, const struct frame *frames,
			 size_t count, id_vector *out);
void named_frames_free(struct named_frames *named);
