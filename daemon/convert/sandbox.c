#include "convert/sandbox.h"

#include "base/file.h"
#include "base/json.h"
#include "convert/model/workers.h"
#include "protocol/endpoint.h"

#include <linux/capability.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#define DATA_LIMIT_MIN (4ULL << 30)

enum { DESCRIPTORS_MAX = 1024, CPU_GRACE_SECONDS = 5 };

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#include <sanitizer/common_interface_defs.h>

enum { IS_SANITIZED = true };

static int sanitizer_log = -1;

/* Whoever watches the sanitizers' log_path learns of a report even where standard error is thrown away. */
static void note_report(void)
{
	static const char note[] = "tracectl-convert wrote a sanitizer's report to its standard error\n";

	error_free(file_write_all(sanitizer_log, note, strlen(note)));
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): GCC's UBSan is a library apart, which has only this hook. */
void __ubsan_on_report(void)
{
	/* It has just read its own options, and applied their log_path. */
	__sanitizer_set_report_path("stderr");
	note_report();
}

/* The sanitizers create their log when they first need it, which is too late here. */
static void redirect_sanitizers(void)
{
	const char *option = strstr(getenv("ASAN_OPTIONS") ?: "", "log_path=/");

	if (option) {
		const char *prefix = strchr(option, '/');
		AUTO_FREE char *path = string_format("%.*s.converter", (int)strcspn(prefix, ":, "), prefix);

		sanitizer_log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
	}
	__sanitizer_set_report_path("stderr");
	__sanitizer_set_death_callback(note_report);
}
#else
enum { IS_SANITIZED = false };

static void redirect_sanitizers(void)
{
}
#endif

/* What the client inherited may be a connection, or a file open for writing. */
static struct error *close_inherited(struct sandbox_descriptors kept)
{
	int last_kept = MAX(MAX(kept.channel, kept.source), MAX(kept.scratch_folder, kept.cache));

	for (int fd = STDERR_FILENO + 1; fd < last_kept; fd++)
		if (fd != kept.channel && fd != kept.source && fd != kept.scratch_folder && fd != kept.cache)
			close(fd);
	closefrom(last_kept + 1);
	int null = open("/dev/null", O_RDWR);

	if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0)
		return error_errno("cannot open /dev/null");
	if (null > STDERR_FILENO)
		close(null);
	return NULL;
}

/* Libraries read these on first use. */
static void load_ahead(void)
{
	/* Without TZ, mktime() and strftime() look at the file again on every call. */
	setenv("TZ", ":/etc/localtime", false);
	tzset();
	json_object_seed(0);
}

/* Where there is no /proc, the kernel chooses by size alone. */
static void volunteer_for_oom_killer(void)
{
	AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	error_free(file_write_all(fd, "1000", strlen("1000")));
}

/* A limit that is lower already stays. */
static struct error *lower_limit(int resource, rlim_t soft, rlim_t hard)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return error_errno("cannot read a resource limit");
	limit = (struct rlimit){MIN(limit.rlim_cur, soft), MIN(limit.rlim_max, hard)};
	return setrlimit(resource, &limit) ? error_errno("cannot set a resource limit") : NULL;
}

static struct error *limit_resources(void)
{
	/* Not the address space, into which a source of any size is mapped at no cost. */
	rlim_t data = MAX((rlim_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / 4 * 3, DATA_LIMIT_MIN);

	TRY(lower_limit(RLIMIT_CORE, 0, 0));
	TRY(lower_limit(RLIMIT_NOFILE, DESCRIPTORS_MAX, DESCRIPTORS_MAX));
	/* ASan's shadow counts as terabytes of data. */
	if (!IS_SANITIZED)
		TRY(lower_limit(RLIMIT_DATA, data, data));
	/* The limit on core files does not hold for those that are piped to a program. */
	return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) ? error_errno("cannot turn off core files") : NULL;
}

static struct error *drop_capabilities(void)
{
	struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	/* This ends after the kernel's last one, or at once without CAP_SETPCAP: no_new_privs then has the effect. */
	for (unsigned long capability = 0; !prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);)
		capability++;
	/* The ambient set is emptied along with the permitted one. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_capset, &header, none))
		return error_errno("cannot give up privileges");
	return NULL;
}

static long landlock_version(void)
{
	return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

bool sandbox_has_landlock(void)
{
	return landlock_version() > 0;
}

static bool allow_reading(int ruleset, int fd, bool is_folder)
{
	struct landlock_path_beneath_attr rule = {
		LANDLOCK_ACCESS_FS_READ_FILE | (is_folder ? LANDLOCK_ACCESS_FS_READ_DIR : 0), fd};

	return !syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

/* The sanitizers list the threads, and name a report's frames from the program and its libraries. */
static void allow_sanitizer_files(int ruleset)
{
	static const char *const paths[] = {"/proc/self/exe", "/proc/self/", "/usr/lib/", "/usr/lib64/", "/lib/"};

	for (size_t index = 0; index < ARRAY_LENGTH(paths); index++) {
		/* Left open, since a rule holds for an inode, and /proc makes new ones for what is not in use. */
		int fd = open(paths[index], O_PATH | O_CLOEXEC);

		if (fd >= 0)
			allow_reading(ruleset, fd, paths[index][strlen(paths[index]) - 1] == '/');
	}
}

/* Either may be -1. */
static struct error *restrict_files(int folder, int scratch_folder)
{
	long version = landlock_version();

	if (version <= 0)
		return NULL;
	/*
	 * Each version's rights are the lowest bits, and the oldest supported header lacks the later names: versions 2,
	 * 3 and 5 add linking, truncating and ioctl(), 4 TCP's bind() and connect(), 6 abstract sockets and signals.
	 */
	int file_right_count = 13 + (version >= 2) + (version >= 3) + (version >= 5);
	struct {
		uint64_t files, network, scopes;
	} denied = {(1ULL << file_right_count) - 1, version >= 4 ? 3 : 0, version >= 6 ? 3 : 0};
	AUTO_CLOSE int ruleset = syscall(SYS_landlock_create_ruleset, &denied, sizeof(denied), 0);

	if (IS_SANITIZED)
		allow_sanitizer_files(ruleset);
	if (ruleset < 0 || (folder >= 0 && !allow_reading(ruleset, folder, true)) ||
	    (scratch_folder >= 0 && !allow_reading(ruleset, scratch_folder, true)) ||
	    syscall(SYS_landlock_restrict_self, ruleset, 0))
		return error_errno("cannot restrict access to files with Landlock");
	return NULL;
}

/* A call is allowed when all tests of one of its rules hold. libseccomp leaves out what a processor lacks. */
struct call_rule {
	int call;
	struct scmp_arg_cmp tests[2];
};

/* The upper half of a register that holds an int may be anything. */
#define ARGUMENT_IS(index, value)                            \
	{                                                    \
		index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value \
	}
#define ARGUMENT_LACKS(index, bits)                \
	{                                          \
		index, SCMP_CMP_MASKED_EQ, bits, 0 \
	}

static const struct call_rule basic_rules[] = {
	/* Memory, none of which becomes code. */
	{SCMP_SYS(brk)},
	{SCMP_SYS(madvise)},
	{SCMP_SYS(mmap), {ARGUMENT_LACKS(2, PROT_EXEC)}},
	{SCMP_SYS(mprotect), {ARGUMENT_LACKS(2, PROT_EXEC)}},
	{SCMP_SYS(mremap)},
	{SCMP_SYS(munmap)},
	/* Open descriptors. Other commands of fcntl() and ioctl() can signal a process or type on a terminal. */
	{SCMP_SYS(close)},
	{SCMP_SYS(fcntl), {ARGUMENT_IS(1, F_DUPFD_CLOEXEC)}},
	{SCMP_SYS(fcntl), {ARGUMENT_IS(1, F_GETFD)}},
	{SCMP_SYS(fcntl), {ARGUMENT_IS(1, F_GETFL)}},
	{SCMP_SYS(fcntl), {ARGUMENT_IS(1, F_SETFD)}},
	{SCMP_SYS(fstat)},
	{SCMP_SYS(ioctl), {ARGUMENT_IS(1, TCGETS)}},
	{SCMP_SYS(lseek)},
	{SCMP_SYS(newfstatat)},
	{SCMP_SYS(pread64)},
	{SCMP_SYS(read)},
	{SCMP_SYS(write)},
	{SCMP_SYS(writev)},
	/* Compressed debug sections are unpacked into a file in memory. */
	{SCMP_SYS(ftruncate)},
	{SCMP_SYS(memfd_create)},
	{SCMP_SYS(pwrite64)},
	/* Time. A sleep that was stopped goes on with restart_syscall(). */
	{SCMP_SYS(clock_gettime)},
	{SCMP_SYS(clock_nanosleep)},
	{SCMP_SYS(gettimeofday)},
	{SCMP_SYS(nanosleep)},
	{SCMP_SYS(restart_syscall)},
	/* The process itself. qsort() asks for the size of memory, and malloc() for a random key. */
	{SCMP_SYS(exit)},
	{SCMP_SYS(exit_group)},
	{SCMP_SYS(futex)},
	{SCMP_SYS(getpid)},
	{SCMP_SYS(getppid)},
	{SCMP_SYS(getrandom)},
	{SCMP_SYS(gettid)},
	{SCMP_SYS(prlimit64), {ARGUMENT_IS(0, 0), ARGUMENT_IS(1, RLIMIT_CPU)}},
	{SCMP_SYS(rt_sigaction)},
	{SCMP_SYS(rt_sigprocmask)},
	{SCMP_SYS(rt_sigreturn)},
	{SCMP_SYS(sysinfo)},
};

/* O_TRUNC empties even a file that is opened for reading, and Landlock does not look at O_PATH. */
static const struct call_rule folder_rules[] = {
	{SCMP_SYS(flock), {ARGUMENT_IS(1, LOCK_SH)}},
	{SCMP_SYS(getdents64)},
	{SCMP_SYS(openat), {ARGUMENT_LACKS(2, O_ACCMODE | O_CREAT | O_TRUNC | O_PATH)}},
};

/* The leak check stops the process with ptrace(), from a second one that shares its memory. */
static const struct call_rule sanitizer_rules[] = {
	{SCMP_SYS(clone), {ARGUMENT_IS(0, CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_UNTRACED)}},
	{SCMP_SYS(getdents)},
	{SCMP_SYS(open), {ARGUMENT_LACKS(1, O_ACCMODE | O_CREAT | O_TRUNC | O_PATH)}},
	{SCMP_SYS(pipe)},
	{SCMP_SYS(pipe2)},
	{SCMP_SYS(prctl)},
	{SCMP_SYS(ptrace)},
	{SCMP_SYS(readlink)},
	{SCMP_SYS(readlinkat)},
	{SCMP_SYS(sched_yield)},
	{SCMP_SYS(sigaltstack)},
	{SCMP_SYS(wait4)},
};

static int allow_calls(scmp_filter_ctx filter, const struct call_rule *rules, size_t count)
{
	int result = 0;

	for (const struct call_rule *rule = rules; rule < rules + count && !result; rule++)
		result = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, rule->call,
						!!rule->tests[0].op + !!rule->tests[1].op, rule->tests);
	return result;
}

static struct error *restrict_calls(struct sandbox_descriptors kept, bool reads_folder)
{
	int cache = kept.cache >= 0 ? kept.cache : kept.channel;
	const struct call_rule own_rules[] = {
		{SCMP_SYS(recvfrom), {ARGUMENT_IS(0, kept.channel)}},
		{SCMP_SYS(recvmsg), {ARGUMENT_IS(0, kept.channel)}},
		{SCMP_SYS(sendmsg), {ARGUMENT_IS(0, kept.channel)}},
		{SCMP_SYS(recvfrom), {ARGUMENT_IS(0, cache)}},
		{SCMP_SYS(recvmsg), {ARGUMENT_IS(0, cache)}},
		{SCMP_SYS(sendmsg), {ARGUMENT_IS(0, cache)}},
		/* For abort(). */
		{SCMP_SYS(tgkill), {ARGUMENT_IS(0, getpid())}},
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int result = filter ? seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1) : -ENOSYS;

	/* The filter is for the workers too. */
	result = result ?: seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
	result = result ?: allow_calls(filter, basic_rules, ARRAY_LENGTH(basic_rules));
	result = result ?: allow_calls(filter, own_rules, ARRAY_LENGTH(own_rules));
	if (reads_folder || IS_SANITIZED)
		result = result ?: allow_calls(filter, folder_rules, ARRAY_LENGTH(folder_rules));
	if (IS_SANITIZED)
		result = result ?: allow_calls(filter, sanitizer_rules, ARRAY_LENGTH(sanitizer_rules));
	result = result ?: seccomp_load(filter);
	seccomp_release(filter);
	errno = -result;
	return result ? error_errno("cannot filter system calls, for which the kernel needs seccomp") : NULL;
}

struct error *sandbox_enter(struct sandbox_descriptors kept, size_t worker_count)
{
	struct stat status;
	bool is_folder = !fstat(kept.source, &status) && S_ISDIR(status.st_mode);

	TRY(close_inherited(kept));
	redirect_sanitizers();
	load_ahead();
	volunteer_for_oom_killer();
	TRY(limit_resources());
	TRY(drop_capabilities());
	TRY(restrict_files(is_folder ? kept.source : -1, kept.scratch_folder));
	/* Threads inherit all of the above. Once they run, nothing more need be started, so the filter allows no
	 * clone(). */
	workers_start(worker_count);
	/* ASan's leak check runs in a process of its own. */
	if (!IS_SANITIZED)
		TRY(lower_limit(RLIMIT_NPROC, 0, 0));
	return restrict_calls(kept, is_folder || kept.scratch_folder >= 0);
}

struct error *sandbox_limit_cpu_time(void)
{
	const rlim_t seconds = CONVERTER_CPU_HOURS * 3600;

	/* The soft limit's signal tells the cause, and the hard limit's cannot be ignored. */
	return lower_limit(RLIMIT_CPU, seconds, seconds + CPU_GRACE_SECONDS);
}
