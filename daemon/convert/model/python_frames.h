/* What names say about a Python thread: which frames are of the standard library, and what it is waiting for. */
#pragma once

#include "base/python.h"

#include <stdbool.h>

enum python_wait { PYTHON_WAIT_NONE, PYTHON_WAIT_LOCK, PYTHON_WAIT_CONDITION, PYTHON_WAIT_JOIN };

/* Takes the path of a frame's module, and its source file. Parts of that library are in C. */
bool python_frame_is_of_platform(const char *module, const char *file);
/* Takes the name of the standard library's function in which the interpreter waits for a lock. */
enum python_wait python_frame_wait(const char *function);
/* Takes the name of the variable that a futex lies in. */
bool python_lock_is_gil(const char *variable);
