/* What the BPF programs and their loader agree on. */
#pragma once

#include "base/python.h"
#include "spool/record.h"

enum stack_mode { STACKS_NONE, STACKS_FP, STACKS_AUTO, STACKS_DWARF };
enum target_kind { TARGET_SYSTEM, TARGET_PROCESSES, TARGET_CGROUP };
enum exec_kind { EXEC_NONE, EXEC_BY_PATH, EXEC_BY_DESCRIPTOR };

enum {
	TRACER_EVENTS_MAX = 4096,
	TRACER_SYSCALLS_MAX = 1024,
	TRACER_PIDS_MAX = 100,
	STRINGS_MAX = 3,
	STRING_SIZE_MAX = 4096,
	FILES_MAX = 2,
	FILE_PATH_MAX = 4096,
	TRACEPOINT_LOCATORS_MAX = 12,
	TRACEPOINT_SUBJECTS_MAX = 2,
	TRACEPOINT_PAYLOAD_MAX = 8192,
	LOCATOR_RELATIVE = 0x8000,
	STACK_WINDOW_SIZE = 1024,
	STACK_COPY_MAX = 256 * 1024,
	/* For a stack whose start is not known, and for a sample, which takes this much of its ring in any case. */
	STACK_COPY_USUAL = 32 * 1024,
	RECORD_SIZE_WITHOUT_COPY_MAX = 20 * 1024,
	/* In front of a ring there is room to work on a record that does not go into it. A record never wraps: one that
	 * starts near the ring's end runs on into spare room behind it, of this size and that of a copy. */
	RING_SCRATCH_SIZE = 64 * 1024,
	RING_SPARE_SIZE = 64 * 1024,
	/* Copies of stacks leave one part in so many of a ring free, for records without them. */
	RING_RESERVED_RATIO = 4,
	FILTER_COMPARISONS_MAX = 16,
	FILTER_TEXT_MAX = 127,
	FILTER_INPUT_OFFSET = 16 * 1024, /* in a record's room: past any payload and strings */
	PROBE_ARGUMENTS_MAX = 12,
	SYNCING_CALLS = 6,
	KNOWN_KERNEL_STACKS = 128,
	PROBE_NO_REGISTER = 0xff,
	ENDINGS_SIZE = 4 << 20,
	OPEN_OPERATIONS_MAX = 32 * 1024,
	PYTHON_PROCESSES_MAX = 4096,
	PYTHON_CODES_SIZE = 1 << 20,
	RING_BUSY = 1,
};

struct string_settings {
	__u8 count;
	__u8 arguments[STRINGS_MAX];
	__u8 are_waiters; /* the one "string" is futex_waitv's array */
};

/* Its value is base + index * scale + offset, or what is in memory there. */
struct probe_argument {
	__s64 offset;
	__u8 base, index; /* words of pt_regs */
	__u8 scale, size;
	__u8 is_signed, is_memory;
	__u8 unused[2];
};

/* What a site does for a function whose calls are timed, besides perhaps being its entry. */
enum site_role {
	SITE_NO_ROLE,
	SITE_RETURN,	 /* a return instruction */
	SITE_AFTER_CALL, /* the instruction to which a call returns */
	SITE_JUMP_AWAY,	 /* a jump to code that has no sites, which then returns for the function */
	SITE_JUMP_BACK,	 /* a jump to the function's entry, which is then no new call */
	SITE_NOT_BACK,	 /* the instruction after such a jump, if that is not taken */
};

/* It has no padding, since sites are compared whole. */
struct probe_site {
	__u16 event;
	__u8 makes_record, is_timed, is_go, role;
	__u8 argument_count, has_result;
	struct string_settings strings;
	__u8 unused[3];
	struct probe_argument arguments[PROBE_ARGUMENTS_MAX], result;
};

enum ending_kind {
	ENDING_WHOLE,
	ENDING_SO_FAR,	  /* the operation has lasted this long at least, and another ending may follow */
	ENDING_ABANDONED, /* no other will */
};

/* Completes a record with RECORD_AWAITS_ENDING. */
struct ending {
	struct ending_key {
		__u64 id, event;
	} key;
	__u64 time_ns;
	__u64 values[2]; /* the payload's last fields */
	__u8 kind, value_count;
	__u16 known_fields; /* the bits of those that are no longer null */
};

/* The addresses are the process's. */
struct python_process {
	__u64 first_interpreter; /* where the pointer to it is */
	__u64 code_type, string_type, bytes_type;
	__u64 salt;	       /* goes into the ids of its code objects, and is never the same twice */
	__u64 sampled_from_ns; /* its samples are the BPF program's from then on */
	struct python_layout layout;
};

enum operand_source {
	OPERAND_FALSE,
	OPERAND_TRUE,
	OPERAND_UNSIGNED,
	OPERAND_SIGNED,
	OPERAND_ID, /* null when it is negative */
	OPERAND_TEXT,
	OPERAND_LOCATED_TEXT, /* `size` is what its location counts from */
	OPERAND_STRING,	      /* `size` says which */
};

/* Where one event has what one comparison reads. Offsets count from the record's start. */
struct filter_operand {
	__u16 source, size, offset;
	__u16 null_offset, null_mask;
};

struct filter_comparison {
	__u64 number, mask;
	__u8 relation; /* a bit each for less, equal and greater */
	__u8 is_negative, has_mask;
	/* A text as an automaton with a bit per character: those that a star follows, the last, and those that accept
	 * each byte. */
	__u64 stars[2], whole[2], accepts[256][2];
};

struct filter_input {
	char comm[RECORD_COMM_SIZE];
	__s64 result;
	__u64 duration_ns;
	__u64 is_untimed; /* those two are null */
};

struct syscall_settings {
	__u16 enter_event, exit_event; /* the event's index plus one, or 0 */
	__u8 argument_count;
	struct string_settings strings;
	__u8 file_count, file_arguments[FILES_MAX]; /* the descriptors that are named */
	__u8 exec_kind;
	__u8 awaits_result; /* for the filter */
};

struct tracepoint_settings {
	__u16 fixed_size;
	__u8 has_kernel_stack, is_wakeup;
	/* Offsets of fields, 0 where there are no more: those that locate data, and those that name another task. */
	__u16 locators[TRACEPOINT_LOCATORS_MAX];
	__u16 subjects[TRACEPOINT_SUBJECTS_MAX];
};

struct tracer_settings {
	__u32 stacks, target;
	__u32 stack_copy_size;
	__u32 ring_size, wakeup_size; /* powers of two */
	/* System calls and probes have a CPU's first ring. Other tracepoints, disk requests and waits each have their
	 * own, since one kind can interrupt another. */
	__u32 rings_per_cpu, tracepoint_ring, disk_ring, wait_ring;
	__u32 disk_event, sample_event; /* their indexes */
	__u32 in_root_namespace;
	__u32 from_exec;
	__u32 comparison_count, filter_reads_strings;
	__u32 pairs_calls;
	__u32 execve_number, execveat_number;
	__u32 wait_event; /* the index of off-cpu plus one, or 0 */
	__u64 wait_min_ns, wait_period_min_ns;
	__u32 samples_waits;
	__u32 follows_wakes; /* waits get their wakers, and the time between them is accounted for */
	__u32 sees_returns;  /* the kernel has a tracepoint that a task passes once it is back on a CPU */
	__u32 futex_number;
	__u32 is_restricted, owner_uid;
};

/* Like the settings, these are fixed once the programs are loaded. */
struct tracer_tables {
	__u8 filter_verdicts[(1 << FILTER_COMPARISONS_MAX) / 8];
	struct syscall_settings syscalls[TRACER_SYSCALLS_MAX];
	struct tracepoint_settings tracepoints[TRACER_EVENTS_MAX];
	__u32 syncing_calls[SYNCING_CALLS];
};

/* What the daemon and the programs tell each other while events flow. */
struct tracer_shared {
	__u32 epoch;		    /* 0 while nothing is captured. Each resumption has a new one */
	__u32 python_process_count; /* in their map, so that other captures need not look into that */
	__u64 cgroup_id;	    /* of the target; 0 while there is none */
	__u64 wait_period_ns;
	_Bool samples_may_repeat; /* a thread that was born while the events were being opened may have two */

	/* The processes for seed_targets() to mark, or the one whose exec is awaited. More are given in several turns.
	 */
	__u32 listed_count;
	__s32 listed_pids[TRACER_PIDS_MAX];

	/* For the sweeps over all tasks. One for notes is run again for as long as it finds a ring too full. */
	__u32 swept_epoch; /* that begins or ends */
	__u32 note_sweep;  /* its number */
	_Bool is_opening, is_sweep_unfinished;

	/* The daemon takes these counts away. */
	__u64 kept_waits;     /* it sets the period by them */
	__u64 filtered_exits; /* left out as asked, by code that holds no ring */
	__u64 withheld;	      /* processes that got privileges by no exec that guard_exec() saw, and were unmarked */
	__u64 shed_wakes;     /* wakers' stacks for which a ring had no room */
	__u64 strings_unread, strings_recovered;
	__u64 lost[TRACER_EVENTS_MAX];
};

#define SETTINGS_SECTION ".rodata.settings"
#define TABLES_SECTION ".rodata.tables"
#define SHARED_SECTION ".data.shared"

/* One writer at a time, one reader. Positions count bytes and never go back; the record at a position is at
 * data[RING_SCRATCH_SIZE + position % ring_size]. */
struct ring {
	__u64 head;	/* with RING_BUSY from before a record takes its time until it is whole */
	__u64 filtered; /* records that the filter left out */
	struct filter_state {
		__u64 outcomes, matched[2];
		__u32 text_offset, text_size;
	} filter;
	__u64 unsampled; /* waits that were left out on this CPU for their length */
	__u64 head_padding[9];
	__u64 tail;
	__u64 tail_padding[15];

	/* The writer's scratch space. */
	struct stack_walk {
		__u64 frame_pointer;
		__u64 window_start, window_size;
		__u64 count;
		__u64 top_frame;			    /* the chain's highest on the stack where it starts */
		__u64 has_ended;			    /* with a frame pointer of 0, or on another stack */
		__u64 has_left;				    /* for another stack */
		__u64 goroutine_stack_pointer, call_offset; /* while a goroutine is sought */
	} walk;
	struct stack_copy {
		__u64 start, size; /* in the task's memory */
		__u64 offset;	   /* in `data` */
		__u64 done, readable;
	} copy;
	struct path_walk {
		__u64 dentry, mount;
		__u64 mount_root;
		__u64 size;	 /* of the names so far */
		__u64 has_ended; /* at the root */
	} path;
	/* The last enter of a system call that has a copy of its stack in this ring. */
	struct last_enter {
		__u64 end; /* the position behind its record */
		__u64 time_ns, tid;
	} last_enter;
	__u8 window[STACK_WINDOW_SIZE + 40];

	__u8 data[];
};
