/* many_paths CALLS [PER-SECOND [THREADS]]: each thread makes CALLS futex calls, at this rate or as fast as it can.
 * Each comes from one of 256 paths in random order, through eight calls of left() or right() with 6 KiB of data in all.
 * `val` has a bit for each, the lowest for the outermost, which is 1 for right(). Prints the mean cost of a call. */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noclone))

enum { DEPTH = 8, FRAME_WORDS = 92, MAX_THREADS = 256 };

unsigned word;
static long calls, per_second;

void left(unsigned path, int depth, unsigned long noise);
void right(unsigned path, int depth, unsigned long noise);

static inline __attribute__((always_inline)) void go_on(unsigned path, int depth, unsigned long noise, char side)
{
	unsigned long data[FRAME_WORDS];

	for (int index = 0; index < FRAME_WORDS; index += 4)
		data[index] = noise * (index + side);
	if (depth == DEPTH)
		syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, path, NULL, NULL, 0);
	else
		(path >> depth & 1 ? right : left)(path, depth + 1, noise);
	__asm__ volatile("" : : "r"(data) : "memory");
}

FRAME void left(unsigned path, int depth, unsigned long noise)
{
	go_on(path, depth, noise, 'l');
}

FRAME void right(unsigned path, int depth, unsigned long noise)
{
	go_on(path, depth, noise, 'r');
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

FRAME void *wander(void *unused)
{
	unsigned long noise = 1;
	double start_ns = now_ns();

	for (long index = 0; index < calls; index++) {
		noise = noise * 6364136223846793005UL + 1442695040888963407UL;
		unsigned path = noise >> 56;

		while (per_second && now_ns() < start_ns + index * 1e9 / per_second)
			continue;
		(path & 1 ? right : left)(path, 1, noise);
	}
	return unused;
}

int main(int argc, char **argv)
{
	int threads = argc > 3 ? atoi(argv[3]) : 1;
	pthread_t others[MAX_THREADS];
	double start_ns = now_ns();

	calls = argc > 1 ? atol(argv[1]) : 0;
	per_second = argc > 2 ? atol(argv[2]) : 0;
	if (calls < 1 || threads < 1 || threads > MAX_THREADS) {
		fputs("usage: many_paths CALLS [PER-SECOND [THREADS]]\n", stderr);
		return 2;
	}
	for (int i = 1; i < threads; i++)
		pthread_create(&others[i], NULL, wander, NULL);
	wander(NULL);
	for (int i = 1; i < threads; i++)
		pthread_join(others[i], NULL);
	printf("ns_per_call %.1f\n", (now_ns() - start_ns) / calls);
	return 0;
}
