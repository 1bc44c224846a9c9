#include "convert/resolve/unwind/frame_rule.h"

#include "base/vector.h"

#include <dwarf.h>

enum { EXPRESSION_LENGTH_MAX = 32 };

typedef VECTOR(struct frame_operation) operation_vector;

static void recognise_sum(struct frame_expression *expression, const Dwarf_Op *source, size_t count)
{
	bool is_of_register = count == 1 && source->atom == DW_OP_bregx && source->number < PROCESSOR_REGISTERS_MAX;
	bool is_of_frame = count == 2 && source->atom == DW_OP_call_frame_cfa && source[1].atom == DW_OP_plus_uconst;
	int64_t offset = (int64_t)(is_of_register ? source->number2 : is_of_frame ? source[1].number : 0);

	expression->base = is_of_register ? source->number : BASE_FRAME;
	expression->offset = (int32_t)offset;
	expression->is_sum = (is_of_register || is_of_frame) && expression->offset == offset;
}

static void add_expression(struct frame_rule *rule, operation_vector *operations, uint8_t target,
			   const Dwarf_Op *source, size_t count)
{
	if (count > EXPRESSION_LENGTH_MAX)
		count = 0;
	rule->expressions[rule->expression_count] = (struct frame_expression){operations->count, count, target};
	recognise_sum(&rule->expressions[rule->expression_count++], source, count);
	for (size_t index = 0; index < count; index++)
		vector_push(operations, {source[index].atom, source[index].number, source[index].number2});
}

struct frame_rule *frame_rule_find(Dwarf_CFI *information, const struct processor *processor, uint64_t address)
{
	AUTO_VECTOR operation_vector operations = {0};
	AUTO_FREE Dwarf_Frame *frame = NULL;
	struct frame_rule rule = {0};
	Dwarf_Op room[3], *source;
	size_t count;

	if (dwarf_cfi_addrframe(information, address, &frame) || dwarf_frame_cfa(frame, &source, &count))
		return NULL;
	int return_register = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal);

	if (return_register < 0 || return_register >= processor->register_count)
		return NULL;
	rule.return_register = return_register;
	add_expression(&rule, &operations, 0, source, count);
	for (int number = 0; number < processor->register_count; number++) {
		if ((number == processor->stack_pointer && !rule.is_signal) ||
		    dwarf_frame_register(frame, number, room, &source, &count))
			continue;
		/* libdw calls a register undefined that the function merely leaves alone, so only here does that count.
		 */
		if (!count && source && number == return_register)
			rule.is_outermost = true;
		if (count)
			add_expression(&rule, &operations, number, source, count);
	}
	struct frame_rule *result = memory_allocate(1, sizeof(rule) + operations.count * sizeof(*operations.items));

	*result = rule;
	if (operations.count)
		memcpy(result->operations, operations.items, operations.count * sizeof(*operations.items));
	return result;
}

static void add_sum(struct frame_rule *rule, uint8_t target, uint8_t base, int32_t offset)
{
	rule->expressions[rule->expression_count++] =
		(struct frame_expression){.target = target, .is_sum = true, .base = base, .offset = offset};
}

struct frame_rule *frame_rule_for_signal(const struct processor *processor)
{
	struct frame_rule *rule = NEW(struct frame_rule);

	rule->is_signal = true;
	rule->return_register = processor->program_counter;
	add_sum(rule, 0, processor->stack_pointer, 0);
	for (int number = 0; number < processor->register_count; number++)
		add_sum(rule, number, BASE_FRAME, processor->signal_words[number] * (int32_t)sizeof(uint64_t));
	return rule;
}

struct frame_rule *frame_rule_for_x86_frame(uint32_t size, uint32_t saved_frame_pointer)
{
	const struct processor *processor = &processor_x86_64;
	struct frame_rule *rule = NEW(struct frame_rule);

	rule->return_register = processor->program_counter;
	add_sum(rule, 0, processor->stack_pointer, (int32_t)size);
	add_sum(rule, processor->program_counter, BASE_FRAME, -(int32_t)sizeof(uint64_t));
	if (saved_frame_pointer)
		add_sum(rule, processor->frame_pointer, BASE_FRAME, -(int32_t)saved_frame_pointer);
	return rule;
}

/* Where the rule says that a register is saved, from the frame's address. */
static bool find_slot(const struct frame_rule *rule, uint8_t number, int64_t *out)
{
	for (size_t index = 1; index < rule->expression_count; index++) {
		const struct frame_expression *expression = &rule->expressions[index];

		if (expression->target == number && expression->is_sum && expression->base == BASE_FRAME) {
			*out = expression->offset;
			return true;
		}
	}
	return false;
}

/* On arm64 the frame's address is mostly given by the stack pointer, even in a function that has a record. */
static bool find_arm64_record(const struct frame_rule *rule, const struct processor *processor, int64_t *out)
{
	int64_t link;

	return processor->link_register && find_slot(rule, processor->frame_pointer, out) &&
	       find_slot(rule, processor->link_register, &link) && link == *out + (int64_t)sizeof(uint64_t);
}

bool frame_rule_has_record(const struct frame_rule *rule, const struct processor *processor)
{
	/* A function that realigns its stack needs an expression for its frame's address, and has a record. */
	return !rule->expressions->is_sum || rule->expressions->base == processor->frame_pointer ||
	       find_arm64_record(rule, processor, &(int64_t){0});
}

bool frame_rule_find_stack_pointer(const struct frame_rule *rule, struct machine *machine)
{
	const struct processor *processor = machine->processor;
	const struct frame_expression *frame = rule->expressions;
	int64_t record;

	if (frame->is_sum && frame->base == processor->frame_pointer)
		return true;
	if (!frame->is_sum || frame->base != processor->stack_pointer || !find_arm64_record(rule, processor, &record))
		return false;
	uint64_t found = machine->registers[processor->frame_pointer] - record - frame->offset;

	if (found < machine->registers[processor->stack_pointer])
		return false;
	machine_set(machine, processor->stack_pointer, found);
	return true;
}

static bool leads(const struct machine *machine, uint64_t number)
{
	return leading_registers(machine->processor) >> number % 64 & 1;
}

static bool read_register(struct machine *machine, uint64_t number, uint64_t offset, uint64_t *out)
{
	*out = machine_knows(machine, number) ? machine->registers[number] + offset : 0;
	machine->needed_words |= leads(machine, number) ? 0 : NEEDS_MORE;
	return machine_knows(machine, number);
}

/* For the operations that push a value. */
static bool produce(const struct frame_operation *operation, struct machine *machine, uint64_t frame_address,
		    uint64_t *out)
{
	switch (operation->code) {
	case DW_OP_call_frame_cfa:
		*out = frame_address;
		return true;
	case DW_OP_lit0 ... DW_OP_lit31:
		*out = operation->code - DW_OP_lit0;
		return true;
	case DW_OP_const1u ... DW_OP_consts:
		*out = operation->operand;
		return true;
	case DW_OP_breg0 ... DW_OP_breg31:
		return read_register(machine, operation->code - DW_OP_breg0, operation->operand, out);
	case DW_OP_bregx:
		return read_register(machine, operation->operand, operation->second_operand, out);
	case DW_OP_regx:
		return read_register(machine, operation->operand, 0, out);
	default:
		return false;
	}
}

static bool combine(uint8_t code, uint64_t *left, uint64_t right)
{
	switch (code) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_or:
		*left |= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_shr:
		*left >>= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	case DW_OP_drop:
		return true;
	default:
		return false;
	}
}

static bool interpret(const struct frame_rule *rule, const struct frame_expression *expression, struct machine *machine,
		      uint64_t frame_address, uint64_t *out, bool *is_value)
{
	uint64_t stack[EXPRESSION_LENGTH_MAX];
	size_t depth = 0;

	for (size_t index = 0; index < expression->count; index++) {
		const struct frame_operation *operation = &rule->operations[expression->first + index];

		*is_value = operation->code == DW_OP_stack_value || operation->code == DW_OP_regx;
		if (produce(operation, machine, frame_address, &stack[depth]))
			depth++;
		else if (depth && operation->code == DW_OP_plus_uconst)
			stack[depth - 1] += operation->operand;
		else if (depth > 1 && combine(operation->code, &stack[depth - 2], stack[depth - 1]))
			depth--;
		else if (!depth ||
			 !(operation->code == DW_OP_deref ? machine_read(machine, stack[depth - 1], &stack[depth - 1])
							  : operation->code == DW_OP_stack_value))
			return false;
	}
	*out = depth ? stack[depth - 1] : 0;
	return depth > 0;
}

/* The result is an address in memory, unless `is_value` says otherwise. */
static inline bool evaluate(const struct frame_rule *rule, const struct frame_expression *expression,
			    struct machine *machine, uint64_t frame_address, uint64_t *out, bool *is_value)
{
	if (!expression->is_sum)
		return interpret(rule, expression, machine, frame_address, out, is_value);
	*is_value = false;
	*out = frame_address + expression->offset;
	return expression->base == BASE_FRAME || read_register(machine, expression->base, expression->offset, out);
}

static bool restore(struct machine *machine, uint8_t number, uint64_t *value)
{
	return leads(machine, number) ? machine_read(machine, *value, value) : machine_peek(machine, *value, value);
}

bool frame_rule_apply(const struct frame_rule *rule, struct machine *machine)
{
	const struct processor *processor = machine->processor;
	uint64_t frame_address, values[PROCESSOR_REGISTERS_MAX + 1], known = machine->known, changed = 0;
	bool is_value;

	if (!evaluate(rule, rule->expressions, machine, 0, &frame_address, &is_value))
		return false;
	for (size_t index = 1; index < rule->expression_count; index++) {
		uint8_t target = rule->expressions[index].target;
		uint64_t *value = &values[target];
		bool is_known = evaluate(rule, &rule->expressions[index], machine, frame_address, value, &is_value);

		/* In an epilogue the rule still names the slot of a register that has been popped already. */
		if (is_known && !is_value && *value < machine->memory_start && target != processor->program_counter)
			continue;
		is_known = is_known && (is_value || restore(machine, target, value));
		known = (known & ~(1ULL << target)) | (uint64_t)is_known << target;
		changed |= (uint64_t)is_known << target;
	}
	/* A signal's frame has saved the program counter itself. */
	uint8_t source = changed >> processor->program_counter & 1 ? processor->program_counter : rule->return_register;

	if (!((source == processor->program_counter ? changed : known) >> source & 1))
		return false;
	machine->known = known;
	machine->needed_words |= leads(machine, source) ? 0 : NEEDS_MORE;
	machine_set(machine, processor->stack_pointer, frame_address);
	for (; changed; changed &= changed - 1)
		machine->registers[__builtin_ctzll(changed)] = values[__builtin_ctzll(changed)];
	machine_set(machine, processor->program_counter, machine->registers[source] & machine->address_mask);
	return true;
}
