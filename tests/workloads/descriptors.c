/*
 * descriptors CASE: writes through descriptors that it has come by in many ways. The size of each write says which it
 * is.
 */
#include "marker.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>

static void put(int fd, size_t size)
{
	static const char zeroes[65536];

	(void)!write(fd, zeroes, size);
}

static int create(const char *path, int flags)
{
	int fd = open(path, O_RDWR | O_CREAT | flags, 0600);

	require(fd >= 0, path);
	return fd;
}

static void put_once(const char *path, int flags, size_t size)
{
	int fd = create(path, flags);

	put(fd, size);
	close(fd);
}

/* The same number stands for a slow file and a quick one. */
static void reuse(void)
{
	for (int round = 0; round < 20; round++) {
		put_once("wal.log", O_DSYNC, 4096);
		put_once("cache.tmp", 0, 65536);
		put_once("cache.tmp", 0, 100);
	}
	require(sendfile(create("copy", 0), create("cache.tmp", 0), NULL, 5000) == 5000, "sendfile");
}

static void hand_on(char *program)
{
	int fd = create("first", 0);

	put(fd, 1);
	put(dup(fd), 2);
	dup2(create("second", 0), fd);
	put(fd, 3);
	require(!mkdir("folder", 0700) && !rename("second", "folder/moved\n\xff"), "rename");
	put(fd, 4);
	require(!rename("folder", "other"), "rename");
	put(fd, 5);
	dup2(create("inherited", 0), 50);
	dup3(50, 51, O_CLOEXEC);
	if (!fork()) {
		put(50, 6);
		execl("/proc/self/exe", program, "after-exec", NULL);
	}
	wait(NULL);
	unlink("inherited");
	put(50, 9);
	put(memfd_create("scratch", 0), 10);
}

static void connect_to_self(int family, struct sockaddr *address, socklen_t size)
{
	int listener = socket(family, SOCK_STREAM, 0), client = socket(family, SOCK_STREAM, 0);

	/* A machine may lack IPv6. */
	if (family == AF_INET6 && (listener < 0 || bind(listener, address, size)))
		return;
	require((family == AF_INET6 || !bind(listener, address, size)) && !listen(listener, 1) &&
			!getsockname(listener, address, &size) && !connect(client, address, size),
		"connect");
	int server = accept(listener, NULL, NULL);

	put(client, 1);
	put(server, 2);
}

static void use_channels(void)
{
	struct sockaddr_in version_4 = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	struct sockaddr_in6 version_6 = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
	struct sockaddr_un local = {.sun_family = AF_UNIX, .sun_path = "door"};
	int ends[2];

	connect_to_self(AF_INET, (struct sockaddr *)&version_4, sizeof(version_4));
	connect_to_self(AF_INET6, (struct sockaddr *)&version_6, sizeof(version_6));
	connect_to_self(AF_UNIX, (struct sockaddr *)&local, sizeof(local));
	require(!pipe(ends), "pipe");
	put(ends[1], 3);
	put(eventfd(0, 0), 8);
	put(open("/dev/null", O_WRONLY), 4);
	put(open("/proc/self/comm", O_RDONLY), 5);
}

/* Prints what a call takes: lseek() has a descriptor, and getpriority() is as cheap without one. */
FRAME void storm(const char *call, long count)
{
	int fd = create("stormed", 0);
	long number = !strcmp(call, "lseek") ? SYS_lseek : SYS_getpriority;
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long done = 0; done < count; done++)
		syscall(number, number == SYS_lseek ? fd : 0, 0, 0);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("ns_per_call %.1f\n",
	       ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) / (double)count);
}

int main(int argc, char **argv)
{
	require(argc >= 2, "usage: descriptors reuse|hand-on|channels|held, or descriptors lseek|getpriority COUNT");
	if (argc == 3)
		storm(argv[1], strtol(argv[2], NULL, 10));
	if (!strcmp(argv[1], "reuse"))
		reuse();
	if (!strcmp(argv[1], "hand-on"))
		hand_on(argv[0]);
	if (!strcmp(argv[1], "channels"))
		use_channels();
	if (!strcmp(argv[1], "after-exec")) {
		put(50, 7);
		put(51, 8);
	}
	if (!strcmp(argv[1], "held")) {
		int fd = create("early", 0);

		await_test();
		put(fd, 1);
	}
	return 0;
}
