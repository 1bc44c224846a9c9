/* What the names on a stack say about a Java thread: which frames are the platform's, and what it is waiting for. */
#pragma once

#include <stdbool.h>

/* The modules of Java's methods, and of the other code that the JVM generates. */
#define JAVA_METHODS_MODULE "[java]"
#define JAVA_STUBS_MODULE "[jvm]"

/* Where frames tell of several, the first of these counts. */
enum java_wait {
	JAVA_WAIT_SAFEPOINT,
	JAVA_WAIT_MONITOR,
	JAVA_WAIT_LOCK,
	JAVA_WAIT_READ_WRITE_LOCK,
	JAVA_WAIT_SEMAPHORE,
	JAVA_WAIT_SLEEP,
	JAVA_WAIT_WORK, /* an idle pool or service thread */
	JAVA_WAIT_JOIN, /* for a thread, or for the result of a task */
	JAVA_WAIT_BARRIER,
	JAVA_WAIT_CONDITION,
	JAVA_WAIT_OWN_LOCK, /* one that the program has built on the platform's queue of waiters */
	JAVA_WAIT_PARK,
	JAVA_WAIT_NONE,
};

/* Both take the names of a frame's module and function. */
bool java_frame_is_of_platform(const char *module, const char *function);
enum java_wait java_frame_wait(const char *module, const char *function);
