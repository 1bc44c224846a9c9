/* What ends a thread's wait. Spools store these numbers, and the BPF programs use them too. */
#pragma once

enum {
	/* A task is asleep to its wakers from a little before it leaves the CPU. */
	EARLY_WAKE_MAX_NS = 1000000,
	TASK_UNINTERRUPTIBLE = 0x2, /* in the state with which it leaves */
};

enum wake_kind {
	WAKE_UNKNOWN,
	WAKE_TASK,    /* a thread that is captured too */
	WAKE_OUTSIDE, /* a thread beyond the capture's target */
	WAKE_TIMER,
	WAKE_DISK,
	WAKE_NETWORK,
	WAKE_INTERRUPT, /* of any other kind */
	WAKE_NONE,	/* the thread never slept, and waited only for a CPU */
	WAKE_KINDS,
};

/* NULL for an unknown one. */
static inline const char *wake_kind_name(enum wake_kind kind)
{
	static const char *const names[WAKE_KINDS] = {
		[WAKE_TASK] = "task", [WAKE_OUTSIDE] = "outside", [WAKE_TIMER] = "timer",
		[WAKE_DISK] = "disk", [WAKE_NETWORK] = "network", [WAKE_INTERRUPT] = "interrupt",
		[WAKE_NONE] = "none",
	};

	return names[kind];
}
