// Calls C from Go, Go from that C, and Go from a thread that C has started. Its system call, getppid, is one that the
// runtime never makes.
package main

/*
#include <pthread.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noclone)) static

extern void calledBack(void);
static volatile unsigned long sink;

FRAME void c_leaf(void) { for (long count = 0; count < 30000000; count++) sink += count; getppid(); sink++; }
FRAME void c_middle(void) { c_leaf(); sink++; }
// On x86-64, it uses the frame pointer's register for something else.
FRAME void c_naps(void)
{
#if defined(__x86_64__) && !defined(KEEP_FRAME_POINTERS)
	__asm__ volatile("mov $1, %%ebp" ::: "rbp");
#endif
	usleep(20000);
	sink++;
}
FRAME void c_calls_back(void) { calledBack(); sink++; }
FRAME void *c_thread(void *unused) { c_calls_back(); return unused; }
FRAME void c_starts_thread(void) { pthread_t thread; pthread_create(&thread, 0, c_thread, 0); pthread_join(thread, 0); }
*/
import "C"

import "syscall"

//export calledBack
func calledBack() {
	syscall.Getppid()
	callC()
}

//go:noinline
func callC() { C.c_middle() }

//go:noinline
func callThroughC() { C.c_calls_back() }

//go:noinline
func napInC() { C.c_naps() }

func main() {
	callC()
	napInC()
	callThroughC()
	C.c_starts_thread()
}
