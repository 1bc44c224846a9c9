/* Which methods a place in compiled code belongs to. The compilers record that for the JVM's own use at each call and
 * safepoint, and with -XX:+DebugNonSafepoints at many more places. */
#pragma once

#include "convert/inspect/hotspot/blobs.h"

/* Appends a note's lines, from the innermost inlined method to the compiled one. */
bool jvm_scopes_append(struct jvm *jvm, const struct jvm_blob *blob, uint64_t address, byte_vector *out);
/* Appends the line of the compiled method alone. */
bool jvm_scopes_append_outermost(struct jvm *jvm, const struct jvm_blob *blob, byte_vector *out);
