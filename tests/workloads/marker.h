/* A marker is a futex call that wakes nobody, with a number as its `val`: a test finds its record, and so its stack. */
#pragma once

#define _GNU_SOURCE
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noclone))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static inline __attribute__((always_inline)) void marker(int number)
{
	static unsigned word;

	syscall(SYS_futex, &word, FUTEX_WAKE, number, NULL, NULL, 0);
	NO_TAIL_CALL();
}

static inline void require(int condition, const char *what)
{
	if (!condition) {
		perror(what);
		exit(1);
	}
}

/* Tells a test that the workload is ready, and waits for a line on standard input. */
static inline void await_test(void)
{
	puts("ready");
	fflush(stdout);
	require(getchar() != EOF, "standard input");
}
