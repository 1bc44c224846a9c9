/* The records inside chunks, as docs/internals/spool-format.md specifies them. The BPF programs write this layout too.
 * Every record starts with its size, a multiple of 8, and has its time at byte 8. */
#pragma once

#include "base/runtime.h"
#include "base/wake.h"

#include <linux/types.h>

#define RECORD_ID_UNKNOWN (-1)
/* While waits are captured, every thread gets a record or a note about this often. */
#define WAIT_NOTE_INTERVAL_NS (300 * 1000000000LL)
/* So a wait that is open at some time has a record or a note by this much later. */
#define WAIT_LOOK_AHEAD_NS (WAIT_NOTE_INTERVAL_NS + 5 * 1000000000LL)

enum record_flag {
	RECORD_HAS_COMM = 1 << 0,
	RECORD_HAS_REGISTERS = 1 << 1,
	RECORD_STACK_CUT = 1 << 2,	/* there were more frames than a record holds */
	RECORD_FOREIGN = 1 << 3,	/* the running task is no target; the event is about one */
	RECORD_STRINGS_UNREAD = 1 << 4, /* a late-strings record with this time and tid may have them */
	RECORD_LATE_STRINGS = 1 << 5,	/* no event, but the strings of an earlier one */
	RECORD_STACK_SHED = 1 << 6,	/* its ring was too full for the stack, and it has only the first frame */
	RECORD_STACK_REDUCED = 1 << 7,	/* the copy of the stack is sparse words */
	/* A stack_reference stands for the user frames and all after them. In a ring, the record has only its first
	 * frame, and its stack is that of the record before it. */
	RECORD_STACK_REPEATED = 1 << 8,
	/* These two have the index of off-cpu, but are no events, and are not counted. */
	RECORD_WAKE = 1 << 9,	    /* the task and the stack that end a wait, with a wake_payload */
	RECORD_WAIT_NOTE = 1 << 10, /* a wait_payload that only says what a thread's time has gone to */
	RECORD_AUXILIARY = RECORD_WAKE | RECORD_WAIT_NOTE,
	/* The scheduler's tracepoints of a wake-up have its wake_kind in the three bits from here on. */
	RECORD_WAKE_KIND_SHIFT = 11,
	RECORD_HAS_RUNTIME_FRAMES = 1 << 14,
	/* Only in a ring: the daemon holds the record until its ending comes, whose id it has in place of a duration.
	 */
	RECORD_AWAITS_ENDING = 1 << 15,
};

/* Followed by these parts, each padded to 8 bytes: payload, strings, comm, kernel frames, a runtime's frames, user
 * frames, then a mask of DWARF register numbers with one value per bit, and a copy of the stack up to the record's end.
 */
struct event_record {
	__u32 size;
	__u16 event;
	__u16 flags;
	__u64 time_ns;
	__s32 pid, tid;
	__u16 cpu;
	__u16 payload_size;
	__u16 strings_size;
	__u8 kernel_frame_count, user_frame_count;
};

/* Where an earlier record of the chunk has the same bytes. */
struct stack_reference {
	__u32 offset, size;
};

enum {
	RECORD_COMM_SIZE = 16,
	RECORD_FRAMES_MAX = 255,
	/* In version 1, `auto` gave samples a copy of the whole stack up to this frequency, and of its top above. */
	FULL_COPY_FREQUENCY_MAX_HZ = 1000,
	/* A string is its 16-bit length and its bytes, or one of these lengths alone. */
	RECORD_STRING_NULL = 0xffff,
	RECORD_STRING_UNREAD = 0xfffe,
};

/* Followed by 64 bits for each frame, from the innermost on. */
struct runtime_frames {
	__u32 count;
	__u16 runtime, is_cut;
};

static inline __u32 event_record_comm_offset(const struct event_record *record)
{
	return sizeof(*record) + ((record->payload_size + 7) & ~7U) + ((record->strings_size + 7) & ~7U);
}

static inline __u32 event_record_runtime_offset(const struct event_record *record)
{
	return event_record_comm_offset(record) + (record->flags & RECORD_HAS_COMM ? RECORD_COMM_SIZE : 0) +
	       record->kernel_frame_count * sizeof(__u64);
}

/* The size of all that comes before the user frames. For a damaged record it may be more than the record's. */
static inline __u64 event_record_head_size(const struct event_record *record)
{
	__u64 size = event_record_runtime_offset(record);
	const struct runtime_frames *frames = (const struct runtime_frames *)((const __u8 *)record + size);

	if (!(record->flags & RECORD_HAS_RUNTIME_FRAMES))
		return size;
	size += sizeof(*frames);
	return size + (size <= record->size ? frames->count * sizeof(__u64) : 0);
}

/* The payload of a function's call or a disk request starts with a bit for each null field, as a probe's does, and with
 * these two. Its last 64 bits are the duration. */
enum { OPERATION_IS_CLIPPED = 1 << 14, OPERATION_IS_UNTIMED = 1 << 15 };

struct disk_payload {
	__u64 null_fields;
	char device[32], operation[8];
	__u64 sector, bytes, failed;
	__u64 duration_ns;
};

enum described_kind { FILE_UNKNOWN, FILE_WITH_PATH, FILE_WITHOUT_PATH, FILE_SOCKET };

/* The payload of a system call's enter goes on with one of these for each descriptor that is named. What follows it
 * depends on the kind, and is padded to 8 bytes: the names in a path from the last on, each with a NUL byte; a name,
 * which may be empty; or a socket_description and a Unix socket's address. */
struct file_description {
	__u8 kind, is_deleted;
	__u16 size;	   /* of what follows */
	__u32 file_system; /* these two are for a file without a path: the magic number of statfs(), and st_ino */
	__u64 inode;
};

/* Addresses and ports are in network order. IPv4 takes the first 4 bytes of an address. */
struct socket_description {
	__u16 family, type, protocol;
	__u16 local_port, remote_port, unused[3];
	__u8 local_address[16], remote_address[16];
	__u64 peer_inode;
};

/* The payload of a system call's exit, when the call's enter was captured too. Otherwise it ends after the result. */
struct exit_payload {
	__u64 number;
	__s64 result;
	__u64 duration_ns, blocked_ns;
};

/* The first arguments of the futex call that a thread is in; or zeroes. */
struct futex_arguments {
	__u64 address;
	__u32 operation, value;
};

/* The payload of an off-cpu record, whose time is the wait's end. In version 1 it ends after is_clipped. */
struct wait_payload {
	__u64 state; /* as in sched_switch's prev_state */
	__u64 duration_ns;
	__u64 is_clipped;
	__u64 runnable_ns; /* its last part, from the wake on */
	/* For so long before it began, the thread was running, but for omitted_ns in waits that have no record. */
	__u64 preceding_ns, omitted_ns;
	/* A short wait that was sampled stands for this much waiting, at that time after its start. Else both are 0. */
	__u64 weight_ns, tick_ns;
	struct futex_arguments futex;
	struct wait_wake {
		__u32 kind;
		__s32 pid, tid;
		char comm[RECORD_COMM_SIZE];
	} wake;
	__u32 period_us; /* of the sampling, or 0 */
};

struct wake_payload {
	struct futex_arguments futex;
	__s64 woken_tid;
};

enum change_kind {
	CHANGE_FOUND = 1, /* a process that was already running; forget what was known under its pid */
	CHANGE_FORK,	  /* a new thread, or a new process when pid and tid are equal */
	CHANGE_EXEC,	  /* text: the new name */
	CHANGE_NAME,	  /* text: the thread's name */
	CHANGE_EXIT,
	CHANGE_MAP,	     /* text: the path */
	CHANGE_EXECUTABLE,   /* text: the path */
	CHANGE_COMMAND_LINE, /* text: the arguments, separated by NUL bytes */
	CHANGE_KERNEL_CODE,  /* text: the name of the function now at start..end */
	CHANGE_CGROUP,	     /* text: the process's path in the unified hierarchy */
	CHANGE_REPORTS_LOST, /* changes of any process may be missing, from its time up to the time in `end` */
	CHANGE_RUNTIME_NOTE, /* text: what the runtime in `file_offset` says under the key in `start` */
};

struct file_identity {
	__u32 device_major, device_minor;
	__u64 inode, generation;
};

/* Members that a kind does not use are 0. The text is at text_offset, which leaves room for later members. */
struct change_record {
	__u32 size;
	__u8 kind;
	__u8 text_offset;
	__u16 text_size;
	__u64 time_ns;
	__s32 pid, tid, parent_pid, parent_tid;
	__u64 start, end, file_offset; /* in a command line's record, the start is the uid plus one */
	__u64 mapped_ns;	       /* when the mapping was first seen: it selects the version of the file */
	struct file_identity file;
};
