/* Finds the frames of the threads that are blocked right now. A wait's record is written when the wait ends, and if the
 * JVM's exit ends it, it is too late to ask about the frames in it. */
#pragma once

#include "base/json.h"
#include "convert/inspect/hotspot/layout.h"

/* Tells where each thread was at the last look. All zeroes is a new one. */
typedef VECTOR(uint64_t) jvm_positions;

/* Appends an address and a method, or 0, for each frame of the threads that have moved since the last look. */
void jvm_list_sleeping_frames(struct jvm *jvm, jvm_positions *positions, json_t *out);
