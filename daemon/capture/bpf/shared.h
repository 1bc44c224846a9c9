/* What the BPF programs and their loader agree on. */
#pragma once

#include "spool/record.h"

enum stack_mode { STACKS_NONE, STACKS_FP, STACKS_AUTO, STACKS_DWARF };
enum target_kind { TARGET_SYSTEM, TARGET_PROCESSES, TARGET_CGROUP };
enum exec_kind { EXEC_NONE, EXEC_BY_PATH, EXEC_BY_DESCRIPTOR };

enum {
	TRACER_EVENTS_MAX = 4096,
	TRACER_SYSCALLS_MAX = 1024,
	TRACER_PIDS_MAX = 100,
	SYSCALL_STRINGS_MAX = 3,
	SYSCALL_STRING_SIZE_MAX = 4096,
	TRACEPOINT_LOCATORS_MAX = 12,
	TRACEPOINT_SUBJECTS_MAX = 2,
	TRACEPOINT_PAYLOAD_MAX = 8192,
	LOCATOR_RELATIVE = 0x8000,
	STACK_WINDOW_SIZE = 1024,
	STACK_COPY_MAX = 63 * 1024,
	RECORD_SIZE_WITHOUT_COPY_MAX = 20 * 1024,
	/* A record never wraps: one that starts near a ring's end runs on into this much spare room. */
	RING_SPARE_SIZE = 128 * 1024,
	RING_BUSY = 1,
};

struct syscall_settings {
	__u16 enter_event, exit_event; /* the event's index plus one, or 0 */
	__u8 argument_count;
	__u8 string_count;
	__u8 string_arguments[SYSCALL_STRINGS_MAX];
	__u8 exec_kind;
};

struct tracepoint_settings {
	__u16 fixed_size;
	__u16 has_kernel_stack;
	/* Offsets of fields, 0 where there are no more: those that locate data, and those that name another task. */
	__u16 locators[TRACEPOINT_LOCATORS_MAX];
	__u16 subjects[TRACEPOINT_SUBJECTS_MAX];
};

struct tracer_settings {
	__u32 stacks, target;
	__u32 stack_copy_size;
	__u32 ring_size, wakeup_size; /* powers of two */
	__u32 record_size_max;
	/* A CPU has one ring for system calls and one for the rest, as one kind can interrupt the other. */
	__u32 rings_per_cpu;
	__u32 in_root_namespace;
	__u32 from_exec;
	__u32 pid_count;
	__s32 pids[TRACER_PIDS_MAX];
	__u64 cgroup_id;
};

/* One writer at a time, one reader. Positions count bytes and never go back; the record at a position is at
 * data[position % ring_size]. */
struct ring {
	__u64 head; /* with RING_BUSY from before a record takes its time until it is whole */
	__u64 head_padding[15];
	__u64 tail;
	__u64 tail_padding[15];

	/* The writer's scratch space. */
	struct stack_walk {
		__u64 frame_pointer;
		__u64 window_start, window_size, window_offset;
		__u64 count;
	} walk;
	__u8 windows[2 * STACK_WINDOW_SIZE + 88];

	__u8 data[];
};
