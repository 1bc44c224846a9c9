/* Tells a program's own frames from those of its language's runtime, and what the latter say about a wait. */
#pragma once

#include "convert/model/java_frames.h"
#include "convert/model/pool.h"
#include "convert/model/python_frames.h"

/* The innermost frame of the program's own, past the libraries through which it locks and waits. The stack is not 0. */
struct frame_place {
	const struct location *location;
	const struct line *line;
	size_t depth; /* among the stack's functions */
} pool_own_frame(const struct pool *pool, uint32_t stack);
/* What the frames of the Java platform at the leaf of a waiting thread's stack say that it waits for. */
enum java_wait pool_java_wait(const struct pool *pool, uint32_t stack);
/* The same for Python, if the wait is for one of the interpreter's locks. */
enum python_wait pool_python_wait(const struct pool *pool, uint32_t stack);
