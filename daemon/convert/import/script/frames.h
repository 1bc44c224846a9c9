/* The lines of a call chain: ADDRESS SYMBOL+OFFSET (MODULE), and under one perhaps FILE:LINE. */
#pragma once

#include "convert/source/source.h"

/* All zeroes but the pool is an empty one. */
struct script_frames {
	struct pool *pool;
	VECTOR(struct frame) stack;
	/* Most lines have been seen before. */
	MAP(struct frame) parsed;
};

/* For a line that is not marked by its tab. */
bool script_line_looks_like_frame(struct bytes line);
bool script_line_looks_like_source(struct bytes line);
/* These take lines without the blanks around them. */
void script_frames_add(struct script_frames *frames, struct bytes line);
void script_frames_add_source(struct script_frames *frames, struct bytes line);
void script_frames_free(struct script_frames *frames);
