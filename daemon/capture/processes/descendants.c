#include "capture/processes/descendants.h"

#include "base/intern.h"
#include "capture/access.h"
#include "capture/processes/procfs.h"

struct birth {
	int parent_pid, pid;
};

static int compare_births(const void *left, const void *right)
{
	const struct birth *a = left, *b = right;

	return COMPARE(a->parent_pid, b->parent_pid) ?: COMPARE(b->pid, a->pid);
}

/* A process whose main thread has ended shows as a zombie too, but has other threads. */
static bool has_ended(int pid)
{
	return procfs_status_number(pid, "VmSize:") < 0 && procfs_status_number(pid, "Threads:") <= 1;
}

size_t descendants_list(const struct capture_request *request, int_vector *out)
{
	CLEANUP(intern_table_free) struct intern_table family = {0};
	AUTO_VECTOR VECTOR(struct birth) births = {0};
	AUTO_VECTOR int_vector everyone = {0};
	size_t forbidden_count = 0;

	procfs_list_processes(&everyone);
	vector_for_each(pid, &everyone)
		if (*pid != getpid())
			vector_push(&births, {.parent_pid = (int)procfs_status_number(*pid, "PPid:"), .pid = *pid});
	vector_sort(&births, compare_births);
	vector_for_each(pid, &request->pids)
		intern(&family, pid, sizeof(*pid));
	/* The family grows while it is gone through. */
	for (uint32_t member = 0; member < intern_count(&family); member++) {
		int parent_pid = *(const int *)intern_key(&family, member);

		for (size_t count = vector_count_up_to(&births, parent_pid, parent_pid);
		     count && births.items[count - 1].parent_pid == parent_pid; count--) {
			int pid = births.items[count - 1].pid;
			uint32_t known_count = intern_count(&family);

			if (intern(&family, &pid, sizeof(pid)) != known_count || has_ended(pid))
				continue;
			if (access_grants_process(&request->owner, pid))
				vector_push(out, pid);
			else
				forbidden_count++;
		}
	}
	return forbidden_count;
}
