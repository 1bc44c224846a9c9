/* Names and types for a track event's typed arguments, from the protobuf descriptors that a trace may carry. */
#pragma once

#include "base/intern.h"

enum { ARGUMENT_DEPTH_MAX = 32 };

/* All zeroes is an empty one. */
struct descriptors {
	struct intern_table texts;
	MAP(struct member) members; /* fields and enumerators, by their type's full name and their number */
};

/* Adds the few that every trace may have. */
void descriptors_init(struct descriptors *descriptors);
void descriptors_read(struct descriptors *descriptors, struct bytes extension_descriptor);
/* Adds to fields of TrackEvent a message that has a name and a type of its own. */
void descriptors_add_argument(byte_vector *fields, struct bytes name, struct bytes type, struct bytes message);
/* Appends fields of TrackEvent as members of a JSON object. One without a descriptor is field_NUMBER. */
void descriptors_append_members(byte_vector *out, const struct descriptors *descriptors, struct bytes message);
/* The same for a message of no known type. */
void descriptors_append_untyped(byte_vector *out, struct bytes message);
void descriptors_free(struct descriptors *descriptors);
/* As json_append_key(), for a name of any bytes. */
void json_append_raw_key(byte_vector *out, struct bytes name);
