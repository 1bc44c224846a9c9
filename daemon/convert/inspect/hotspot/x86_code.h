/* What the x86-64 instructions around an address say of the frame there. HotSpot records only the size of a complete
 * frame, but its compilers build and remove frames in a few fixed ways. */
#pragma once

#include "convert/inspect/hotspot/blobs.h"

struct x86_frame {
	uint64_t size; /* from the stack pointer, with the return address */
	bool saves_frame_pointer;
};

struct x86_frame x86_method_frame(struct jvm *jvm, const struct jvm_blob *blob, uint64_t address);
bool x86_follows_call(struct jvm *jvm, uint64_t address);
/* Whether an adapter has put its caller's stack pointer into r13 by this address. */
bool x86_adapter_has_caller_stack(struct jvm *jvm, const struct jvm_blob *blob, uint64_t address);
