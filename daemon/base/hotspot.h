/* What the daemon, the inspector and the converter share about HotSpot, the JVM of OpenJDK: the frame of its
 * interpreter on x86-64, and the notes that docs/guides/java.md specifies. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HOTSPOT_METHOD "DescribeHotSpot"

/* So many words below its frame pointer, an interpreted frame has these. */
enum {
	HOTSPOT_SLOT_CALLER_STACK = 1,
	HOTSPOT_SLOT_STACK_TOP = 2,
	HOTSPOT_SLOT_METHOD = 3,
	HOTSPOT_SLOT_CONSTANTS = 6,
	HOTSPOT_SLOT_LOCALS = 7,
	HOTSPOT_SLOT_BYTECODE = 8,
	HOTSPOT_SLOT_MONITORS = 9, /* the last one that every frame has */
};

/* The DWARF numbers of rax, rbx and r13. */
enum { HOTSPOT_REGISTER_SCRATCH = 0, HOTSPOT_REGISTER_METHOD = 3, HOTSPOT_REGISTER_BYTECODE = 13 };

/* The class file format limits a method's bytecode, and its local variables, to this many bytes and words. */
enum { HOTSPOT_METHOD_SIZE_MAX = 1 << 16 };

enum hotspot_kind {
	HOTSPOT_UNKNOWN,
	HOTSPOT_COMPILED,
	HOTSPOT_DEOPTIMIZED, /* replaces a return address; the detail is where in the frame the original one is */
	HOTSPOT_INTERPRETER,
	HOTSPOT_BYTECODE, /* no machine code, but an interpreted frame's place; the detail is its method's address */
	HOTSPOT_STUB,
	HOTSPOT_FRAMELESS, /* a stub that never has more than its return address on the stack */
	HOTSPOT_ADAPTER,   /* moves arguments between the interpreter and compiled code */
	HOTSPOT_ENTRY,	   /* where native code calls Java */
	HOTSPOT_FOREIGN,   /* generated code that is not the JVM's */
};

enum hotspot_flag {
	HOTSPOT_SAVES_FRAME_POINTER = 1 << 0, /* just below the return address */
	HOTSPOT_FOLLOWS_CALL = 1 << 1,
	HOTSPOT_HAS_CALLER_STACK = 1 << 2, /* the adapter has put its caller's stack pointer into r13 */
};

/* A copy of a part of a thread's stack. */
struct hotspot_stack {
	const uint64_t *words;
	size_t count;
	uint64_t start;
};

static inline bool hotspot_is_pointer(uint64_t word)
{
	return word >> 24 && !(word >> 47);
}

/* In words from the frame pointer, for a slot that points into the stack. Newer releases store just that number. */
static inline uint64_t hotspot_distance(uint64_t frame_pointer, uint64_t slot)
{
	return hotspot_is_pointer(slot) ? (uint64_t)((int64_t)(slot - frame_pointer) / (int64_t)sizeof(slot)) : slot;
}

/* Whether the words around this one look like an interpreted frame with its frame pointer here. A frame that has
 * returned may still do so. */
static inline bool hotspot_has_frame_at(const struct hotspot_stack *stack, size_t index)
{
	const uint64_t reach = HOTSPOT_METHOD_SIZE_MAX * sizeof(uint64_t);

	if (index < HOTSPOT_SLOT_MONITORS || index >= stack->count)
		return false;
	const uint64_t *frame = stack->words + index;
	uint64_t address = stack->start + index * sizeof(uint64_t);

	/* A method handle drops an argument, so the caller's stack may end where the return address is now. */
	if (frame[-HOTSPOT_SLOT_CALLER_STACK] - address - sizeof(uint64_t) > reach)
		return false;
	uint64_t method = frame[-HOTSPOT_SLOT_METHOD], bytecode = frame[-HOTSPOT_SLOT_BYTECODE];
	uint64_t monitor_words = -hotspot_distance(address, frame[-HOTSPOT_SLOT_MONITORS]) - HOTSPOT_SLOT_MONITORS;

	return monitor_words < HOTSPOT_METHOD_SIZE_MAX && monitor_words % 2 == 0 && hotspot_is_pointer(method) &&
	       method % sizeof(uint64_t) == 0 && (!bytecode || hotspot_is_pointer(bytecode));
}

/* The same, for a copy that still has all its words. It checks more, so that data is seldom taken for a frame. */
static inline bool hotspot_has_whole_frame_at(const struct hotspot_stack *stack, size_t index)
{
	if (!hotspot_has_frame_at(stack, index))
		return false;
	const uint64_t *frame = stack->words + index;
	uint64_t address = stack->start + index * sizeof(uint64_t), top = frame[-HOTSPOT_SLOT_STACK_TOP];
	uint64_t constants = frame[-HOTSPOT_SLOT_CONSTANTS];

	return hotspot_distance(address, frame[-HOTSPOT_SLOT_LOCALS]) - 1 < HOTSPOT_METHOD_SIZE_MAX &&
	       (!top || -hotspot_distance(address, top) - HOTSPOT_SLOT_MONITORS < HOTSPOT_METHOD_SIZE_MAX) &&
	       hotspot_is_pointer(constants) && constants % sizeof(uint64_t) == 0;
}

/* Only a call saves the bytecode pointer, so a running frame has a newer one in a register. */
static inline bool hotspot_may_be_same_method(uint64_t saved_bytecode, uint64_t bytecode)
{
	return saved_bytecode && bytecode - saved_bytecode + HOTSPOT_METHOD_SIZE_MAX < 2ULL * HOTSPOT_METHOD_SIZE_MAX;
}

/* The key of an interpreted frame's note. A native method has no bytecode. */
static inline uint64_t hotspot_frame_key(uint64_t method, uint64_t bytecode)
{
	return bytecode ?: method;
}
