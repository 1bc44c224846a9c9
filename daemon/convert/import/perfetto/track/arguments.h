/* A track event's arguments, as a JSON object in which no number is narrowed. */
#pragma once

#include "convert/import/perfetto/sequence.h"
#include "convert/import/perfetto/track/descriptors.h"

struct arguments {
	struct bytes members; /* those that need their sequence, already as JSON */
	struct bytes typed;   /* fields of TrackEvent, whose names may come at the trace's end */
};

/* One that is a message of a named type goes to the typed arguments, and any other to the members. */
void arguments_add_annotation(byte_vector *members, byte_vector *typed, struct sequence *sequence,
			      struct bytes annotation);
/* These append a member. */
void arguments_add_location(byte_vector *out, const char *name, struct bytes source_location);
void arguments_add_text(byte_vector *out, const char *name, struct bytes text);

struct bytes annotation_name(struct sequence *sequence, struct bytes annotation);
/* Its number is 0 unless the annotation is a number. */
struct wire_field annotation_number(struct bytes annotation);
struct bytes annotation_text(struct sequence *sequence, struct bytes annotation);

/* Those of a slice's two ends together, or null. The bytes are in `text`. */
struct value arguments_value(byte_vector *text, const struct descriptors *descriptors, struct arguments first,
			     struct arguments second);
