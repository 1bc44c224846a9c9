#include "service/host.h"

#include "capture/events/tracefs.h"
#include "capture/processes/procfs.h"

#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/resource.h>

/* In a pid namespace entered without a new /proc, the numbers there are another namespace's. */
static struct error *ensure_own_proc(void)
{
	char link[16] = "";

	if (readlink("/proc/self", link, sizeof(link) - 1) > 0 && strtol(link, NULL, 10) == getpid())
		return NULL;
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) ||
	    mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL))
		return error_errno("/proc is not that of this pid namespace, and a new one cannot be mounted");
	return NULL;
}

/* The kernel stamps records with its own clock, whatever ours is shifted by. */
static struct error *check_clock(void)
{
	AUTO_VECTOR byte_vector text = {0};
	char *offsets = strstr(procfs_read(getpid(), "timens_offsets", &text), "monotonic");

	if (offsets && (strtoll(offsets + strlen("monotonic"), &offsets, 10) || strtoll(offsets, NULL, 10)))
		return error_new("this time namespace shifts the monotonic clock; run the daemon outside it");
	return NULL;
}

struct error *host_prepare(void)
{
	AUTO_CLOSE int tracefs = -1;
	struct rlimit files;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* Large buffers then go back to the system when they are freed. */
	mallopt(M_MMAP_THRESHOLD, 256 * 1024);
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
	TRY(ensure_own_proc());
	/* A failure matters only to captures of tracepoints, which try again and report it. */
	error_free(tracefs_open(&tracefs));
	return check_clock();
}
