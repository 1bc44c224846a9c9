/* The Go code in a program or a library: its names, and what unwinding needs to know of its frames. Addresses are the
 * file's own. */
#pragma once

#include "convert/resolve/code_file.h"
#include "convert/resolve/unwind/frame_rule.h"

/* The functions of Go's runtime that unwinding treats specially. */
enum go_role {
	GO_ORDINARY,
	GO_OUTERMOST,	 /* it starts a goroutine or a thread, or leaves a goroutine for the scheduler */
	GO_CLONE,	 /* it has a caller in the old thread, and none in the new one */
	GO_INJECTED,	 /* a signal handler has made it look as if the interrupted code had called it */
	GO_MORESTACK,	 /* a prologue calls it, before that function has a frame */
	GO_RESCHEDULES,	 /* it lets the goroutine go on in another thread */
	GO_SYSTEMSTACK,	 /* it runs a function on the thread's stack */
	GO_ENTRY_FROM_C, /* C calls it, and it calls GO_CALLBACK */
	GO_CALLBACK,	 /* it goes from C back to the goroutine's stack */
	GO_PLACEHOLDER,	 /* on the goroutine's stack, it stands for what runs on the thread's */
};

/* What holds at one instruction. */
struct go_frame {
	uint32_t size; /* how far the function has lowered the stack pointer */
	uint8_t role;
	bool switches_stacks; /* then the stack pointer may be anywhere */
	bool is_assembly;
};

/* The function whose frame holds a return address, and how it relates to a function that runs beneath it. */
struct go_callee {
	enum go_relation {
		GO_CALLEE_UNKNOWN, /* the call was not direct, or the function has no frame to call from */
		GO_CALLEE_SAME,
		GO_CALLEE_CALLS_IT,
		GO_CALLEE_OTHER, /* it has no direct call of that function */
	} relation;
	/* Inside its call of that function if it has exactly one, and otherwise its start. */
	uint64_t address;
};

struct go_program;

/* NULL unless the file has a table of Go functions. `state` is that of the Go symbolizer. */
struct go_program *go_program_open(struct code_file *file, void **state);
/* Fails for code that is not Go's, and in a file for another processor. */
bool go_program_frame(const struct go_program *program, uint64_t address, struct go_frame *out);
/* Go's own linker drops the call-frame information of the C code that it links in. For an address in such a function's
 * direct call, this makes a rule from the prologue. The caller frees it. Otherwise the result is NULL. */
struct frame_rule *go_program_c_rule(const struct go_program *program, uint64_t address);
/* `inner` is an address in the function that runs beneath, or 0 if that is not in this program. */
struct go_callee go_program_callee(struct go_program *program, uint64_t return_address, uint64_t inner);
/* Finds the function that defines the function literal at `literal`. Fails unless that calls the function at `called`.
 * The result is as in struct go_callee. */
bool go_program_enclosing_call(struct go_program *program, uint64_t literal, uint64_t called, uint64_t *out);
