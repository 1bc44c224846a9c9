#include "capture/access.h"

#include "base/file.h"
#include "base/quantity.h"
#include "capture/processes/procfs.h"

#include <sys/stat.h>

/* The real, effective, saved and file-system id. */
static bool has_only_ids(const char *status, const char *key, const uint32_t *allowed, size_t allowed_count)
{
	char *next = strstr(status, key);

	if (!next)
		return false;
	next += strlen(key);
	for (int count = 0; count < 4; count++) {
		unsigned long id = strtoul(next, &next, 10);
		size_t index = 0;

		while (index < allowed_count && allowed[index] != id)
			index++;
		if (index == allowed_count)
			return false;
	}
	return true;
}

enum access_verdict access_judge_task(const struct user *owner, int tid)
{
	if (!owner->is_restricted)
		return ACCESS_GRANTED;
	AUTO_FREE char *path = string_format("/proc/%d/status", tid);
	AUTO_VECTOR byte_vector text = {0};
	struct stat file;
	/* The file is root's if the task is not dumpable, and also once it has no memory, so that is looked at after.
	 */
	bool is_dumpable = !stat(path, &file) && file.st_uid == owner->uid;
	const char *status = procfs_read(tid, "status", &text);
	bool is_theirs = has_only_ids(status, "\nUid:", &owner->uid, 1) &&
			 has_only_ids(status, "\nGid:", owner->groups.items, owner->groups.count) &&
			 strstr(status, "\nCapPrm:\t0000000000000000\n");

	if (!text.count || (is_theirs && !strstr(status, "\nVmSize:")))
		return ACCESS_TASK_ENDED;
	return is_theirs && is_dumpable ? ACCESS_GRANTED : ACCESS_DENIED;
}

bool access_grants_process(const struct user *owner, int pid)
{
	AUTO_VECTOR int_vector tids = {0};

	if (owner->is_restricted)
		procfs_list_threads(pid, &tids);
	vector_for_each(tid, &tids)
		if (access_judge_task(owner, *tid) == ACCESS_DENIED)
			return false;
	return true;
}

struct error *access_check_request(const struct capture_request *request)
{
	AUTO_VECTOR byte_vector setting = {0};

	if (!request->owner.is_restricted)
		return NULL;
	if (request->target != TARGET_PROCESSES)
		return error_of_kind(ERROR_PERMISSION, "you may capture only your own processes; " ACCESS_ADVICE);
	if (request->options.buffer_size > ACCESS_BUFFER_SIZE_MAX)
		return error_of_kind(ERROR_LIMIT, "your --buffer-size may be at most %s; lower it, or " ACCESS_ADVICE,
				     size_text(ACCESS_BUFFER_SIZE_MAX).text);
	TRY(file_read(AT_FDCWD, "/proc/sys/fs/suid_dumpable", &setting));
	if (setting.items[0] == '1')
		return error_of_kind(ERROR_PERMISSION,
				     "fs.suid_dumpable is 1, so the kernel would not end your capture "
				     "at a setuid program; " ACCESS_ADVICE);
	vector_for_each(pid, &request->pids)
		if (!access_grants_process(&request->owner, *pid))
			return error_of_kind(
				ERROR_PERMISSION,
				"process %d is not yours, has privileges or forbids inspection; " ACCESS_ADVICE, *pid);
	return NULL;
}
