/* Who is on the other side of the socket, and so owns a session. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

struct user {
	uint32_t uid;
	id_vector groups;
	bool is_restricted; /* to their own processes and sessions */
};

bool user_is_in_group(const struct user *user, uint32_t gid);
/* By the file's owner and mode. One with an access control list counts as readable for its owner alone. */
bool user_may_read(const struct user *user, int fd);
struct user user_copy(const struct user *user);
void user_free(struct user *user);
