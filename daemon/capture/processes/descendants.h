/* The processes that already descend from a target's, at any depth. Those born later need no search: they inherit the
 * capture. */
#pragma once

#include "capture/request.h"

/* Appends the descendants of the request's processes that are not among those themselves. Zombies are left out, and so
 * are the daemon and its converters. Returns the number left out because the owner may not capture them. */
size_t descendants_list(const struct capture_request *request, int_vector *out);
