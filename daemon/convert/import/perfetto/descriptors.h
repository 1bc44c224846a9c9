/* Names and types for a track event's typed arguments, from the protobuf descriptors that a trace may carry. */
#pragma once

#include "base/intern.h"

enum { ARGUMENT_DEPTH_MAX = 32 };

/* All zeroes is an empty one. */
struct descriptors {
	struct intern_table texts, keys; /* a key is a type's full name, among the texts, and a number */
	VECTOR(struct member) members;	 /* for each key: a message's field, or an enumeration's value */
};

/* Adds the few that every trace may have. */
void descriptors_init(struct descriptors *descriptors);
void descriptors_read(struct descriptors *descriptors, struct bytes extension_descriptor);
/* Appends fields of TrackEvent as members of a JSON object. One without a descriptor is field_NUMBER. */
void descriptors_append_members(byte_vector *out, const struct descriptors *descriptors, struct bytes message);
void descriptors_free(struct descriptors *descriptors);
