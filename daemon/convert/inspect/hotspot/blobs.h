/* HotSpot keeps all the code that it generates in the code cache, in pieces that it calls blobs: compiled methods, the
 * interpreter, and stubs. */
#pragma once

#include "convert/inspect/hotspot/layout.h"

struct jvm_blob {
	uint64_t start, code;
	uint64_t frame_size;	 /* in bytes, with the return address; 0 if it has no fixed one */
	uint64_t frame_complete; /* the address at which its prologue ends */
	bool is_method;
	char name[64];
};

bool jvm_is_in_code_cache(struct jvm *jvm, uint64_t address);
bool jvm_is_in_interpreter(struct jvm *jvm, uint64_t address);
bool jvm_blob_find(struct jvm *jvm, uint64_t address, struct jvm_blob *out);
/* For the members that are an address up to Java 21, and later an offset from the blob's start. */
uint64_t jvm_blob_address(struct jvm *jvm, uint64_t blob, uint64_t member);
