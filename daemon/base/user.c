#include "base/user.h"

#include <sys/stat.h>
#include <sys/xattr.h>

bool user_is_in_group(const struct user *user, uint32_t gid)
{
	vector_for_each(group, &user->groups)
		if (*group == gid)
			return true;
	return false;
}

bool user_may_read(const struct user *user, int fd)
{
	struct stat status;

	if (!user->is_restricted)
		return true;
	if (fstat(fd, &status))
		return false;
	if (status.st_uid == user->uid)
		return status.st_mode & S_IRUSR;
	return fgetxattr(fd, "system.posix_acl_access", NULL, 0) < 0 &&
	       status.st_mode & (user_is_in_group(user, status.st_gid) ? S_IRGRP : S_IROTH);
}

struct user user_copy(const struct user *user)
{
	struct user copy = {user->uid, .is_restricted = user->is_restricted};

	vector_for_each(group, &user->groups)
		vector_push(&copy.groups, *group);
	return copy;
}

void user_free(struct user *user)
{
	vector_free(&user->groups);
}
