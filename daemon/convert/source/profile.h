/* A source that is already a profile: sums by stack, which its importer reads whole. All zeroes is an empty one. */
#pragma once

#include "convert/source/source.h"

struct profile_sample {
	uint32_t schema, task, stack;
	uint32_t labels; /* a group */
	uint64_t count, weight;
};

struct profile {
	struct source *source;
	VECTOR(struct profile_sample) samples;
};

struct error *profile_check_size(const struct input *input);
/* Starts the source's description. */
struct profile *profile_new(struct source *source, const char *format, const struct input *input);
/* Its fields are the count, the weight if it has one, and the labels that profile_add_label_field() adds. */
void profile_add_schema(struct profile *profile, const char *name, enum weight_kind weight, uint8_t decimals);
void profile_add_label_field(struct profile *profile, const char *name, enum value_kind kind);
/* The names are strings. */
uint32_t profile_add_task(struct profile *profile, uint32_t process_name, uint32_t thread_name);
/* Takes a loss over from the comment in which tracectl told of it. */
void profile_note_loss(struct profile *profile, const char *text);
/* Puts the counts into the description. */
void profile_finish(struct profile *profile);

/* For the importer's table. */
struct error *profile_run(void *state, struct stage *sink);
void profile_free(void *state);
