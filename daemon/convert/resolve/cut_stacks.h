/* Why a stack ends before the start of its thread. */
#pragma once

#include "convert/resolve/sites.h"

enum cut_reason {
	CUT_UNEXPLAINED,
	CUT_SHED,	  /* the capture had no room for the stack */
	CUT_WITHOUT_COPY, /* there was only a chain of frame pointers */
	CUT_AT_COPY_END,  /* the caller lies beyond the copy */
	CUT_IN_32_BITS,	  /* such programs are not unwound */
	CUT_IN_DOUBT,	  /* it is not known what was mapped there */
	CUT_IN_JAVA,
	CUT_IN_GENERATED,  /* code that keeps no frame pointer */
	CUT_WITHOUT_FILE,  /* the file with the call-frame information is not there */
	CUT_WITHOUT_RULES, /* the file has no call-frame information for that code */
};

struct cut {
	enum cut_reason reason;
	uint32_t module;	 /* where unwinding stopped, if the reason lies in it; or 0 */
	uint64_t copied, needed; /* the size of the copy, and the least that would lead further; or 0 */
};

/* For a stack that is known to be cut. It unwinds the stack again, so ask once for each distinct stack. */
struct cut cut_stack_explain(struct sites *sites, const struct process *process, const struct raw_stack *stack);
