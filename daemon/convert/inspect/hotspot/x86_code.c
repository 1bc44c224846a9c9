#include "convert/inspect/hotspot/x86_code.h"

enum { WORD = sizeof(uint64_t), SEARCH_SIZE_MAX = 1024, JUMP_SIZE = 6, CALL_SIZE = 5, PUSHES_MAX = 16 };
enum { PUSH_FIRST = 0x50, POP_FIRST = 0x58, HIGH_REGISTER = 0x41, RBP = 5 };

#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define LEAVE "\xc9"
#define RET "\xc3"
#define CALL "\xe8"
#define SCAN_WORDS "\xf2\x48\xaf"
#define JUMP_IF "\x0f"
#define MOVE_RSP_TO_RBP "\x48\x8b\xec"
#define MOVE_RSP_TO_R13 "\x4c\x8b\xec"
#define MOVE_CALLER_RSP_TO_R13 "\x4c\x8d\x6c\x24\x08"
#define TOUCH_STACK "\x89\x84\x24"
#define SUBTRACT_BYTE_FROM_RSP "\x48\x83\xec"
#define SUBTRACT_FROM_RSP "\x48\x81\xec"
#define STORE_RBP_NEAR "\x48\x89\x6c\x24"
#define STORE_RBP_FAR "\x48\x89\xac\x24"
#define COMPARE_RSP_WITH_THREAD_NEAR "\x49\x3b\x67"
#define COMPARE_RSP_WITH_THREAD_FAR "\x49\x3b\xa7"
#define COMPARE_THREAD_WITH_BYTE "\x49\x83\x7f"
#define COMPARE_THREAD_WITH_INTEGER "\x49\x81\x7f"

static bool has_code(struct jvm *jvm, uint64_t address, const char *code)
{
	while (*code && jvm_u8(&jvm->memory, address++) == (uint8_t)*code)
		code++;
	return !*code;
}

static bool has_code_before(struct jvm *jvm, const struct jvm_blob *blob, uint64_t address, const char *code)
{
	for (uint64_t distance = 1; distance <= MIN(address - blob->code, SEARCH_SIZE_MAX); distance++)
		if (has_code(jvm, address - distance, code))
			return true;
	return false;
}

/* After the frame is gone, a method checks for a safepoint, and a native method's wrapper for an exception. */
static bool is_about_to_return(struct jvm *jvm, uint64_t address)
{
	if (has_code(jvm, address, COMPARE_THREAD_WITH_BYTE) || has_code(jvm, address, COMPARE_THREAD_WITH_INTEGER))
		return has_code(jvm, address - 1, LEAVE);
	if (has_code(jvm, address, JUMP_IF))
		return (jvm_u8(&jvm->memory, address + 1) & 0xf0) == 0x80 && has_code(jvm, address + JUMP_SIZE, RET);
	if (has_code(jvm, address, COMPARE_RSP_WITH_THREAD_NEAR) || has_code(jvm, address, COMPARE_RSP_WITH_THREAD_FAR))
		return has_code(jvm, address - 1, POP_RBP) || has_code(jvm, address - 1, LEAVE);
	return has_code(jvm, address, RET);
}

static bool has_only_record(struct jvm *jvm, uint64_t address)
{
	bool makes_room = has_code(jvm, address, SUBTRACT_BYTE_FROM_RSP) || has_code(jvm, address, SUBTRACT_FROM_RSP);

	if (makes_room && has_code(jvm, address - strlen(MOVE_RSP_TO_RBP), MOVE_RSP_TO_RBP))
		return true;
	if (makes_room || has_code(jvm, address, MOVE_RSP_TO_RBP))
		return has_code(jvm, address - 1, PUSH_RBP);
	return has_code(jvm, address, POP_RBP);
}

/* Moves the address past a run of pushes or pops of registers other than rbp, and counts them. */
static uint64_t skip_run(struct jvm *jvm, uint64_t *address, uint8_t first_code)
{
	uint64_t count = 0;

	for (; count < PUSHES_MAX; count++) {
		bool is_high = jvm_u8(&jvm->memory, *address) == HIGH_REGISTER;
		uint8_t code = jvm_u8(&jvm->memory, *address + is_high);

		if ((code & ~7U) != first_code || (!is_high && code == first_code + RBP))
			break;
		*address += 1 + is_high;
	}
	return count;
}

/* A check for an interface pushes a few registers around a call or a search, which is where its time goes. */
static uint64_t count_pushed_words(struct jvm *jvm, uint64_t address)
{
	uint64_t pushes = skip_run(jvm, &address, PUSH_FIRST);

	if (has_code(jvm, address, CALL))
		address += CALL_SIZE;
	else if (has_code(jvm, address, SCAN_WORDS))
		address += strlen(SCAN_WORDS);
	uint64_t pops = skip_run(jvm, &address, POP_FIRST);

	return pops - MIN(pushes, pops);
}

/* A prologue either pushes rbp and then makes room, or makes room and then stores rbp. */
struct x86_frame x86_method_frame(struct jvm *jvm, const struct jvm_blob *blob, uint64_t address)
{
	const struct x86_frame none = {.size = WORD};
	uint64_t stubs = blob->start + jvm_u32(&jvm->memory, blob->start + jvm->layout->compiled_stubs);

	/* The stubs behind a method's code pass its calls on. */
	if (blob->frame_size <= WORD || address > stubs || is_about_to_return(jvm, address))
		return none;
	if (has_only_record(jvm, address))
		return (struct x86_frame){.size = 2ULL * WORD, .saves_frame_pointer = true};
	/* An entry for on-stack replacement has a prologue in the middle of the code. */
	if (has_code(jvm, address, PUSH_RBP) ||
	    (has_code(jvm, address, TOUCH_STACK) && (int32_t)jvm_u32(&jvm->memory, address + strlen(TOUCH_STACK)) < 0))
		return none;
	if (address >= blob->frame_complete)
		return (struct x86_frame){.size = blob->frame_size + count_pushed_words(jvm, address) * WORD,
					  .saves_frame_pointer = true};
	if (!has_code_before(jvm, blob, address, SUBTRACT_BYTE_FROM_RSP) &&
	    !has_code_before(jvm, blob, address, SUBTRACT_FROM_RSP))
		return none;
	return (struct x86_frame){.size = blob->frame_size,
				  .saves_frame_pointer = !has_code(jvm, address, STORE_RBP_NEAR) &&
							 !has_code(jvm, address, STORE_RBP_FAR)};
}

/* HotSpot calls a relative address, or one in a register. */
bool x86_follows_call(struct jvm *jvm, uint64_t address)
{
	return has_code(jvm, address - CALL_SIZE, CALL) ||
	       (has_code(jvm, address - 2, "\xff") && (jvm_u8(&jvm->memory, address - 1) & 0xf8) == 0xd0);
}

bool x86_adapter_has_caller_stack(struct jvm *jvm, const struct jvm_blob *blob, uint64_t address)
{
	return has_code_before(jvm, blob, address, MOVE_RSP_TO_R13) ||
	       has_code_before(jvm, blob, address, MOVE_CALLER_RSP_TO_R13);
}
