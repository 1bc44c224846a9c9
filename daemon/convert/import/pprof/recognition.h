/* A pprof file has no signature, and its fields may come in any order. It is known by each of them having the layout
 * that the format gives a field of that number. */
#pragma once

#include "base/cursor.h"

/* The bytes may be only the file's start. */
bool pprof_is_recognised(struct bytes start);
