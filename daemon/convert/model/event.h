/* What flows from an importer to the outputs. Times count from the source's start. Borrowed bytes last for one call. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/fingerprint.h"
#include "base/range_map.h"
#include "base/wake.h"

#define ID_UNKNOWN (-1)
#define TIME_BEFORE_ALL INT64_MIN
/* Each of an event's strings is a 16-bit length and that many bytes, or this length or a greater one alone. */
#define EVENT_STRING_ABSENT 0xfffe

/* The kernel's limits: on a thread's name, and on the results of a system call that are errors. */
enum { COMM_LENGTH_MAX = 15, ERROR_NUMBER_MAX = 4095 };

enum frame_kind {
	FRAME_NAMED,  /* another tool or a runtime has named it; any of its members may be 0 */
	FRAME_KERNEL, /* only an address, as is the next */
	FRAME_USER,
};

/* One frame of a stack that may mix the kinds. Texts are ids of strings. It has no padding. */
struct frame {
	uint64_t address;
	uint32_t module, name;
	uint32_t file, line : 31, is_inlined : 1;
	uint32_t build_id;  /* of its module */
	uint16_t is_kernel; /* its module is */
	uint16_t kind;
};

/* A stack as it was captured, from the leaf on. It is either a list of frames or, more compactly, the other members:
 * two lists of 64-bit addresses, and what unwinding needs. */
struct raw_stack {
	struct bytes frames;
	struct bytes kernel_frames, user_frames;
	struct bytes python_frames; /* as base/python.h describes them */
	bool is_python_cut;
	uint64_t register_mask; /* of DWARF numbers; each has a 64-bit value */
	struct bytes registers;
	struct bytes memory; /* from the stack pointer up */
	bool is_sparse;	     /* the memory has been reduced to addresses, and is in the form of base/sparse_words.h */
	bool is_cut;	     /* there were more frames */
	bool is_shed;	     /* the capture had no room for more than the first frame */
	/* How it was taken, which can differ between the runs of a session. */
	bool is_leaf_only; /* no callers were asked for */
	bool is_top_only;  /* the memory is meant only to repair the start of the frame-pointer chain */
	/* Of the addresses and the copy, where the importer has it. A stack that repeats one is then not even read. */
	struct fingerprint fingerprint;
};

enum span_state {
	SPAN_NONE,
	SPAN_WHOLE,
	SPAN_CLIPPED, /* it reaches past what was captured, and this is the part inside */
};

/* The time that a system call or a wait took. */
struct span {
	enum span_state state;
	bool has_result;
	int64_t start_ns;
	uint64_t duration_ns, blocked_ns;
	int64_t result;
};

/* Only the first is a record of the source. The others have no count, and only reach the stages that ask for them. */
enum wait_part {
	WAIT_RECORD,
	WAIT_NOTE, /* of a wait that has not ended or, without a duration, of the time since the last */
	WAIT_WAKE, /* the event has the task and the stack that ended the wait of `woken_tid` */
};

/* What is known of a wait off a CPU, besides its span. */
struct wait_facts {
	enum wait_part part;
	enum wake_kind wake;
	int32_t waker_pid, waker_tid, woken_tid;
	struct bytes waker_name;
	uint64_t runnable_ns; /* its last part, from the wake on */
	/* For so long before it began, its thread was running, but for omitted_ns in waits that have no record. */
	uint64_t preceding_ns, omitted_ns;
	/* A wait that is shorter than the period stands for its event's weight, at this time. */
	bool is_sampled;
	int64_t tick_ns;
	uint64_t period_ns;
	bool is_uninterruptible;
	/* Of the futex call that the thread was in. The address is 0 if there was none. */
	uint64_t futex_address;
	uint32_t futex_operation, futex_value;

	/* Filled in on the way, where a stage asks for wakers' stacks. */
	uint32_t waker_stack;
	uint64_t waker_futex_address;
};

/* What was decided at a call's enter, and holds for its exit too. */
struct call_note {
	bool meets_condition, has_wanted_stack;
	uint32_t group;
};

struct variable_namer {
	uint32_t (*name)(void *context, uint64_t address);
	void *context;
};

struct event {
	int64_t time_ns;
	uint32_t schema;
	int32_t cpu, pid, tid;
	uint64_t count; /* of the records that it stands for: more than one in a profile that was read */
	uint64_t weight;
	struct span span;
	uint64_t position; /* which of the source's records it is, in the importer's own terms */
	struct bytes comm;
	struct bytes payload, strings; /* for the schema to decode */
	struct raw_stack raw_stack;

	bool is_foreign;    /* its task is outside the capture's target, and the event is about one inside */
	bool is_slice_mark; /* a slice that is selected is derived from it */
	bool is_idle;	    /* a sample that profiles leave out unless they are asked: see --include-idle */
	bool is_resolved;   /* it comes with its task and its stack */
	/* For a wake-up: an enum wake_kind, as far as the source tells. A later stage completes it. */
	uint8_t wake;
	struct wait_facts *wait; /* for a wait off a CPU; NULL where the source has nothing but its span */

	/* Filled in on the way. */
	bool is_wake_assumed; /* nothing tells whether the task caused the wake-up, or was only interrupted */
	bool is_paired_exit;
	struct call_note *call_note;
	uint64_t field_weight; /* the value of --weight, in units of its last decimal; or 0 */
	uint32_t group;
	uint32_t task;
	uint32_t stack; /* unless it has come with one */
	/* Of its frames, from the leaf on. A caller's address in user space lies inside its call instruction. */
	struct bytes kernel_addresses, user_addresses;
	const range_map *mappings; /* of its process; ids are modules */
	const struct variable_namer *variables;
	uint32_t root; /* the stack of labels that a profile puts beneath it */
};

enum process_change_kind {
	PROCESS_FOUND, /* text: its name. Nothing known under its pid holds any more */
	PROCESS_FORK,
	PROCESS_EXEC, /* text: its name */
	PROCESS_THREAD_NAME,
	PROCESS_THREAD_EXIT,
	PROCESS_MAP,
	PROCESS_EXECUTABLE,
	PROCESS_COMMAND_LINE, /* text: arguments separated by NUL bytes */
	PROCESS_CGROUP,	      /* text: its path */
	PROCESS_PARENT,	      /* parent_pid, of a process whose fork is not in the source */
	PROCESS_USER,	      /* uid */
	PROCESS_EXIT,	      /* of all its threads, where the source does not tell of each */
	PROCESS_KERNEL_CODE,  /* text: the function now at start..end */
	PROCESS_KERNEL_MAP,   /* the module now at start..end */
	/* From its time up to until_ns, changes of any process may be missing. A library that can be unloaded gives no
	 * names from then on, until a later PROCESS_MAP reports it again. A source that knows that a process may have
	 * become another program at the same addresses also gives a PROCESS_FOUND without a name. */
	PROCESS_REPORTS_LOST,
	/* A run of a session begins, perhaps after another boot. Nothing known of any process or of the kernel holds.
	 */
	PROCESS_RUN,
	PROCESS_RUNTIME_NOTE, /* text: what the runtime in file_offset says under the key in start */
};

struct session_run {
	uint32_t number;
	int64_t clock_origin_ns; /* time 0, by the capture's clock */
};

struct process_change {
	enum process_change_kind kind;
	int64_t time_ns;
	int32_t pid, tid, parent_pid, parent_tid;
	uint64_t start, end, file_offset;
	uint32_t module, uid;
	struct bytes text;
	int64_t until_ns;
	struct session_run run;
};

static inline bool event_is_auxiliary(const struct event *event)
{
	return event->wait && event->wait->part != WAIT_RECORD;
}

/* The variable that an address of the event's process lies in, as a string; or 0. */
static inline uint32_t event_name_pointer(const struct event *event, uint64_t address)
{
	return address && event->variables ? event->variables->name(event->variables->context, address) : 0;
}
