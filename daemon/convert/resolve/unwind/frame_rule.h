/* How to get from a function's registers at one address to its caller's, as its call-frame information says. */
#pragma once

#include "base/cursor.h"
#include "base/processor/processor.h"

#include <elfutils/libdw.h>

/* A thread's registers, and what was copied of its stack. */
struct machine {
	const struct processor *processor;
	uint64_t address_mask; /* removes the signature from a return address */
	uint64_t known;	       /* a bit per register */
	uint64_t registers[PROCESSOR_REGISTERS_MAX];
	struct bytes memory;
	uint64_t memory_start;
	uint64_t missed_end;   /* the size that the memory would need for the nearest read that failed; or 0 */
	uint64_t needed_words; /* of the memory: a bit for each on which the steps so far depend */
};

/* In needed_words: the steps depend on more than the other bits and the leading registers. */
#define NEEDS_MORE (1ULL << 63)

enum { BASE_FRAME = UINT8_MAX };

struct frame_rule {
	bool is_outermost; /* there is no caller */
	bool is_signal;	   /* the caller was interrupted, so its address is not a return address */
	uint8_t return_register;
	uint8_t expression_count;
	/* The first gives the frame's address; each of the others, one register of the caller. */
	struct frame_expression {
		uint16_t first, count;
		uint8_t target;
		/* Nearly all are a register or the frame's address, plus an offset, and need no interpreter. */
		bool is_sum;
		uint8_t base; /* a register, or BASE_FRAME */
		int32_t offset;
	} expressions[PROCESSOR_REGISTERS_MAX + 1];
	struct frame_operation {
		uint8_t code;
		uint64_t operand, second_operand;
	} operations[];
};

/* The caller frees the result, which is NULL where the information has no rule. */
struct frame_rule *frame_rule_find(Dwarf_CFI *information, const struct processor *processor, uint64_t address);

/* The rule of the trampoline to which signal handlers return. The caller frees it. */
struct frame_rule *frame_rule_for_signal(const struct processor *processor);
/* The rule of an x86-64 frame as machine_code_x86_frame() describes it. The caller frees it. */
struct frame_rule *frame_rule_for_x86_frame(uint32_t size, uint32_t saved_frame_pointer);
/* Whether the frame pointer points at the function's own frame record. */
bool frame_rule_has_record(const struct frame_rule *rule, const struct processor *processor);
/* Works out the stack pointer from the frame pointer, if the rule needs it. The machine has a lower bound of it. */
bool frame_rule_find_stack_pointer(const struct frame_rule *rule, struct machine *machine);

/* Leaves the machine as it is, and fails, when the rule needs a register or memory that was not captured. */
bool frame_rule_apply(const struct frame_rule *rule, struct machine *machine);

/* A bit for each register that leads to a caller. The others mostly hold variables. */
static inline uint64_t leading_registers(const struct processor *processor)
{
	return 1ULL << processor->program_counter | 1ULL << processor->stack_pointer |
	       1ULL << processor->frame_pointer | (processor->link_register ? 1ULL << processor->link_register : 0);
}

/* Whether the stack pointer is where it is at a function's entry. */
static inline bool frame_rule_is_of_entry(const struct frame_rule *rule, const struct processor *processor)
{
	const struct frame_expression *frame = &rule->expressions[0];

	return frame->is_sum && frame->base == processor->stack_pointer &&
	       frame->offset == (processor->link_register ? 0 : (int32_t)sizeof(uint64_t));
}

static inline bool machine_peek(const struct machine *machine, uint64_t address, uint64_t *out)
{
	struct cursor in = cursor_at(machine->memory, address - machine->memory_start);

	return cursor_read(&in, out, sizeof(*out));
}

static inline bool machine_read(struct machine *machine, uint64_t address, uint64_t *out)
{
	uint64_t offset = address - machine->memory_start, word = offset / sizeof(*out);

	if (!machine_peek(machine, address, out)) {
		if (!machine->missed_end || offset + sizeof(*out) < machine->missed_end)
			machine->missed_end = offset + sizeof(*out);
		return false;
	}
	machine->needed_words |= offset % sizeof(*out) || word > 63 ? NEEDS_MORE : 1ULL << word;
	return true;
}

static inline bool machine_knows(const struct machine *machine, uint64_t number)
{
	return number < PROCESSOR_REGISTERS_MAX && machine->known >> number & 1;
}

static inline void machine_set(struct machine *machine, uint8_t number, uint64_t value)
{
	machine->registers[number] = value;
	machine->known |= 1ULL << number;
}
