#include "convert/sandbox.h"
#include "base/file.h"
#include "convert/model/workers.h"
#include "protocol/endpoint.h"
#include "unit.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

enum { NOT_CONFINED = 255, INHERITED_FD = 20 };

#define CONTENT "kept"

/* Holds `outside`, the script `source/inside`, and `source/link`, which leads to `outside`. */
static char *folder;

static int create_files(void **state)
{
	folder = string_format("%s/tracectl-sandbox-XXXXXX", temporary_folder());
	assert_non_null(mkdtemp(folder));
	assert_int_equal(chdir(folder) || mkdir("source", 0700) || symlink("../outside", "source/link"), 0);
	AUTO_CLOSE int root = open(".", O_RDONLY);

	assert_succeeds(file_replace(root, "outside", bytes_of_string(CONTENT)));
	assert_succeeds(file_replace(root, "source/inside", bytes_of_string("#!/bin/sh\n")));
	return chmod("source/inside", 0700);
}

static int remove_files(void **state)
{
	assert_succeeds(folder_remove(AT_FDCWD, folder));
	free(folder);
	return 0;
}

/* Returns the errno of an attempt that gave -1 in a confined child, else 0; or the negated signal that ended it. */
static int confined(const char *source, int (*attempt)(void))
{
	pid_t child = fork();
	int status, ends[2];

	if (!child) {
		int fd = fcntl(open(source, O_RDONLY), F_DUPFD, INHERITED_FD);
		const struct sandbox_descriptors kept = {.channel = CONVERTER_CHANNEL_FD,
							 .source = CONVERTER_SOURCE_FD,
							 .scratch_folder = -1,
							 .cache = -1};

		if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) || dup2(ends[0], CONVERTER_CHANNEL_FD) < 0 ||
		    dup2(fd, CONVERTER_SOURCE_FD) < 0 || sandbox_enter(kept, 1))
			_exit(NOT_CONFINED);
		_exit(attempt() < 0 ? errno : 0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

#define ATTEMPT(name, expression)    \
	static int name(void)        \
	{                            \
		return (expression); \
	}

ATTEMPT(read_inside, openat(CONVERTER_SOURCE_FD, "inside", O_RDONLY))
ATTEMPT(list_source, folder_list(CONVERTER_SOURCE_FD, ".", &(string_vector){0}) ? -1 : 0)
ATTEMPT(share_lock, flock(CONVERTER_SOURCE_FD, LOCK_SH))
ATTEMPT(take_lock, flock(CONVERTER_SOURCE_FD, LOCK_EX))

static void a_source_folder_can_be_read_and_only_shared_locks_taken(void **state)
{
	assert_int_equal(confined("source", read_inside), 0);
	assert_int_equal(confined("source", list_source), 0);
	assert_int_equal(confined("source", share_lock), 0);
	assert_int_equal(confined("source", take_lock), EPERM);
}

ATTEMPT(create_file, openat(CONVERTER_SOURCE_FD, "new", O_RDONLY | O_CREAT, 0600))
ATTEMPT(write_inside, openat(CONVERTER_SOURCE_FD, "inside", O_WRONLY))
ATTEMPT(empty_inside, openat(CONVERTER_SOURCE_FD, "inside", O_RDONLY | O_TRUNC))
ATTEMPT(remove_inside, unlinkat(CONVERTER_SOURCE_FD, "inside", 0))
ATTEMPT(change_mode, fchmod(CONVERTER_SOURCE_FD, 0755))

static void no_file_can_be_created_or_changed(void **state)
{
	assert_int_equal(confined("source", create_file), EPERM);
	assert_int_equal(confined("source", write_inside), EPERM);
	assert_int_equal(confined("source", empty_inside), EPERM);
	assert_int_equal(confined("source", remove_inside), EPERM);
	assert_int_equal(confined("source", change_mode), EPERM);
}

ATTEMPT(read_outside, open("outside", O_RDONLY))
ATTEMPT(read_above, openat(CONVERTER_SOURCE_FD, "../outside", O_RDONLY))
ATTEMPT(read_through_link, openat(CONVERTER_SOURCE_FD, "link", O_RDONLY))

static void nothing_outside_the_source_can_be_read(void **state)
{
	if (!sandbox_has_landlock())
		skip();
	assert_int_equal(confined("source", read_outside), EACCES);
	assert_int_equal(confined("source", read_above), EACCES);
	assert_int_equal(confined("source", read_through_link), EACCES);
}

static void nothing_can_be_opened_when_the_source_is_a_file(void **state)
{
#ifdef __SANITIZE_ADDRESS__
	/* The sanitizers open files, so it is left to Landlock. */
	if (!sandbox_has_landlock())
		skip();
	assert_int_equal(confined("source/inside", read_outside), EACCES);
#else
	assert_int_equal(confined("source/inside", read_outside), EPERM);
#endif
}

ATTEMPT(create_network_socket, socket(AF_INET, SOCK_STREAM, 0))
ATTEMPT(create_local_socket, socket(AF_UNIX, SOCK_STREAM, 0))
ATTEMPT(use_inherited, fcntl(INHERITED_FD, F_GETFD))

static void no_socket_can_be_created_or_inherited(void **state)
{
	assert_int_equal(confined("source", create_network_socket), EPERM);
	assert_int_equal(confined("source", create_local_socket), EPERM);
	assert_int_equal(confined("source", use_inherited), EBADF);
}

ATTEMPT(run_program, execve("source/inside", (char *[]){"inside", NULL}, environ))
ATTEMPT(create_process, fork())
ATTEMPT(signal_parent, kill(getppid(), 0))
ATTEMPT(signal_parent_thread, tgkill(getppid(), getppid(), 0))
ATTEMPT(map_code, mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED ? -1 : 0)

static void nothing_can_be_run_and_no_other_process_signalled(void **state)
{
	assert_int_equal(confined("source", run_program), EPERM);
	assert_int_equal(confined("source", create_process), EPERM);
	assert_int_equal(confined("source", map_code), EPERM);
	assert_int_equal(confined("source", signal_parent), EPERM);
	assert_int_equal(confined("source", signal_parent_thread), EPERM);
}

static void *do_nothing(void *unused)
{
	return NULL;
}

ATTEMPT(create_thread, (errno = pthread_create(&(pthread_t){0}, NULL, do_nothing, NULL)) ? -1 : 0)

static void create_socket_as_work(void *outcome)
{
	atomic_store((atomic_int *)outcome, socket(AF_UNIX, SOCK_STREAM, 0) < 0 ? errno : 0);
}

/* It does not call work_finish(), which could run the work on this thread. */
static int create_socket_on_worker(void)
{
	static atomic_int outcome = -1;
	static struct work work;

	work_begin(&work, create_socket_as_work, &outcome);
	while (atomic_load(&outcome) < 0)
		usleep(1000);
	return (errno = atomic_load(&outcome)) ? -1 : 0;
}

static void the_workers_are_confined_too_and_no_more_can_be_started(void **state)
{
	assert_int_equal(confined("source", create_socket_on_worker), EPERM);
	assert_int_equal(confined("source", create_thread), EPERM);
}

ATTEMPT(give_up, (abort(), 0))

static void abort_ends_the_process_with_its_own_signal(void **state)
{
	assert_int_equal(confined("source", give_up), -SIGABRT);
}

ATTEMPT(lift_cpu_limit,
	sandbox_limit_cpu_time() ? 0 : setrlimit(RLIMIT_CPU, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}))

static void the_limit_on_cpu_time_cannot_be_lifted(void **state)
{
	assert_int_equal(confined("source", lift_cpu_limit), EPERM);
}

static int check_time_zone(void)
{
	struct tm local;

	errno = ERANGE;
	return localtime_r(&(time_t){0}, &local)->tm_hour == 3 && mktime(&local) == 0 ? 0 : -1;
}

static void the_time_zone_is_known_though_its_file_is_out_of_reach(void **state)
{
	/* RFC 8536: no transitions, and one type, which is 10,800 seconds east and has a name of 4 bytes. */
	static const uint8_t zone[54] = {
		'T', 'Z', 'i', 'f', [39] = 1, [43] = 4, [46] = 0x2a, 0x30, [50] = 'E', 'A', 'T'};
	AUTO_FREE char *path = string_format(":%s/zone", folder);
	AUTO_CLOSE int root = open(".", O_RDONLY);

	assert_succeeds(file_replace(root, "zone", (struct bytes){zone, sizeof(zone)}));
	setenv("TZ", path, true);
	assert_int_equal(confined("source", check_time_zone), 0);
	unsetenv("TZ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_source_folder_can_be_read_and_only_shared_locks_taken),
		cmocka_unit_test(no_file_can_be_created_or_changed),
		cmocka_unit_test(nothing_outside_the_source_can_be_read),
		cmocka_unit_test(nothing_can_be_opened_when_the_source_is_a_file),
		cmocka_unit_test(no_socket_can_be_created_or_inherited),
		cmocka_unit_test(nothing_can_be_run_and_no_other_process_signalled),
		cmocka_unit_test(the_workers_are_confined_too_and_no_more_can_be_started),
		cmocka_unit_test(abort_ends_the_process_with_its_own_signal),
		cmocka_unit_test(the_limit_on_cpu_time_cannot_be_lifted),
		cmocka_unit_test(the_time_zone_is_known_though_its_file_is_out_of_reach),
	};

	return cmocka_run_group_tests(tests, create_files, remove_files);
}
