/* What is remembered of a task between two of its events. */
#pragma once

#include "capture/tracer/bpf/ring.bpf.h"

enum { WAIT_KERNEL_FRAMES_MAX = 64, HABITS_MAX = 4 };

enum call_state {
	CALL_NONE,
	CALL_KEPT,
	CALL_REJECTED,
	CALL_DEFERRED, /* the filter needs what only the exit knows, so the enter is written then */
};

/* What was noted in an earlier epoch means nothing: events went unseen during the pause. */
struct task_state {
	struct call {
		__u32 epoch;
		__u16 number, cpu;
		__u64 state, start_ns, blocked_ns;
		__u64 arguments[6];
		char comm[RECORD_COMM_SIZE];
	} call;
	/* While the task is off its CPU. */
	struct wait {
		__u32 epoch;
		__u8 is_clipped, is_for_disk;
		__u8 is_first; /* of a new task, for a CPU */
		__u64 state, start_ns;
		__u64 end_ns, weight_ns, tick_ns; /* from its end until it is written */
	} wait;
	/* The last since the task came onto a CPU. It may come just before the task has left that. */
	struct wake {
		__u64 time_ns;
		struct wait_wake waker;
	} wake;
	/* The time since the task's last wait that has a record, or was lost. */
	struct stretch {
		__u32 epoch;
		__u32 sweep; /* the last that has written a note of the task */
		__u64 start_ns, omitted_ns;
		__s32 pid, tid; /* in a pid namespace, a task has lost its ids by its last switch */
	} stretch;
	/* The long waits that the task has had of late, at a few places: see wait_sampling.bpf.h. */
	struct habit {
		__u32 place, count;
		__u64 duration_ns, last_ns;
	} habits[HABITS_MAX];
	/* The user stack's bytes are in storage of their own. */
	struct saved_stack {
		__u16 flags;
		__u8 kernel_frame_count, user_frame_count;
		__u32 user_size;
		__u32 has_python_frames; /* in the storage of python.bpf.h */
		__u64 switch_count;	 /* the task's, plus one, in the wait that it is of */
		__u32 is_being_read;	 /* by a program that may sleep meanwhile */
		__u32 is_worth_saving;	 /* the task's last wait was long */
		__u64 kernel_frames[WAIT_KERNEL_FRAMES_MAX];
	} stack;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct task_state);
} task_states SEC(".maps");

static __always_inline struct task_state *state_of(struct task_struct *task, bool creates)
{
	return bpf_task_storage_get(&task_states, task, NULL, creates ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
}
