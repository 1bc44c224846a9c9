/* What is remembered of a task between two of its events. */
#pragma once

#include "capture/tracer/bpf/ring.bpf.h"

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
	struct wait {
		__u32 epoch;
		__u16 flags;
		__u8 kernel_frame_count, user_frame_count;
		__u64 start_ns, stack_size;
		struct wait_payload payload;
	} wait;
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
