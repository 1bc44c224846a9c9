/* The processes that already descend from a target's, at any depth. Those born later need no search: they inherit the
 * capture. */
#pragma once

#include "capture/request.h"

/* Appends the descendants of the request's processes that are not among those themselves. Zombies are left out, and so
 * are the daemon and its converters. */
void descendants_list(const struct capture_request *request, int_vector *out);
/* Takes those out of the list that the owner may not capture, and gives their number. */
size_t descendants_drop_forbidden(const struct user *owner, int_vector *pids);
