/* Interned functions, locations and stacks. In each table the id 0 stands for none. */
#pragma once

#include "base/intern.h"

/* Names and files are ids of the pool's strings. */
struct function {
	uint32_t name, linkage_name;
	uint32_t file, start_line;
	uint32_t module;
};

struct line {
	uint32_t function, number;
};

/* A place in a module's file, or a label, which has no module. */
struct location {
	uint64_t file_offset;
	uint32_t module;
	uint16_t is_named; /* by a symbol, and not by its offset */
	uint16_t line_count;
	struct line lines[]; /* what was inlined comes before what it was inlined into */
};

/* A stack's id is greater than its parent's, which is the stack without its leaf. */
struct stack {
	uint32_t parent, location;
};

struct frames {
	struct intern_table functions, locations, stacks;
};

void frames_init(struct frames *frames);
uint32_t frames_add_function(struct frames *frames, struct function function);
uint32_t frames_add_location(struct frames *frames, const struct location *location, const struct line *lines);
/* The name is an id of the pool's strings. */
uint32_t frames_add_label(struct frames *frames, uint32_t name);
uint32_t frames_push(struct frames *frames, uint32_t parent, uint32_t location);
/* The stack without so many of its innermost functions, which may end inside a location with inlined ones. */
uint32_t frames_drop_functions(struct frames *frames, uint32_t stack, size_t count);
/* These append from the leaf to the root. */
void frames_list_locations(const struct frames *frames, uint32_t stack, id_vector *out);
void frames_list_functions(const struct frames *frames, uint32_t stack, id_vector *out);
void frames_free(struct frames *frames);

static inline const struct function *frames_function(const struct frames *frames, uint32_t id)
{
	return intern_key(&frames->functions, id);
}

static inline const struct location *frames_location(const struct frames *frames, uint32_t id)
{
	return intern_key(&frames->locations, id);
}

static inline const struct stack *frames_stack(const struct frames *frames, uint32_t id)
{
	return intern_key(&frames->stacks, id);
}

/* The stack is not 0. */
static inline uint32_t frames_leaf_function(const struct frames *frames, uint32_t stack)
{
	return frames_location(frames, frames_stack(frames, stack)->location)->lines[0].function;
}
