/* The names and lines of Java methods, from the JVM's form of their class files. */
#pragma once

#include "convert/inspect/hotspot/layout.h"

/* Reads one of HotSpot's integers of variable length, and moves the address past it. */
uint32_t jvm_packed_integer(struct jvm *jvm, uint64_t *address);
/* Fails if the address lies outside the method's bytecode. A native method has none, and takes the address 0. */
bool jvm_method_index_of(struct jvm *jvm, uint64_t method, uint64_t bytecode, uint32_t *out);

#define JVM_NO_INDEX UINT32_MAX

/* Appends a note's line for the method at an index into its bytecode. Fails for what is no method. */
bool jvm_method_append(struct jvm *jvm, uint64_t method, uint32_t index, byte_vector *out);
