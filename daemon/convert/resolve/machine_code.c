#include "convert/resolve/machine_code.h"

enum {
	X86_CALL = 0xe8,
	X86_CALL_SIZE = 5,
	X86_PROLOGUE_LENGTH_MAX = 32,
	X86_FRAME_SIZE_MAX = 1 << 20,
	X86_STACK_ALIGNMENT = 16,
	ARM64_INSTRUCTION_SIZE = 4,
	ARM64_PROLOGUE_LENGTH_MAX = 32,
};

struct bytes loaded_bytes_at(Elf *elf, uint64_t address)
{
	size_t size = 0;
	const uint8_t *file = (const uint8_t *)elf_rawfile(elf, &size);
	GElf_Phdr segment;

	for (int index = 0; gelf_getphdr(elf, index, &segment); index++) {
		if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz)
			continue;
		struct cursor in = cursor_at((struct bytes){file, size}, segment.p_offset);

		in = cursor_at(cursor_take(&in, segment.p_filesz), address - segment.p_vaddr);
		return cursor_rest(&in);
	}
	return (struct bytes){0};
}

static bool is_arm64(const struct processor *processor)
{
	return processor->elf_machine == processor_arm64.elf_machine;
}

static size_t call_size(const struct processor *processor)
{
	return is_arm64(processor) ? ARM64_INSTRUCTION_SIZE : X86_CALL_SIZE;
}

int64_t machine_code_signed_field(uint32_t instruction, int low_bit, int width)
{
	return (int32_t)(instruction << (32 - low_bit - width)) >> (32 - width);
}

static bool decode_call(const struct processor *processor, struct cursor in, uint64_t address, uint64_t *out)
{
	if (is_arm64(processor)) {
		uint32_t instruction = cursor_u32(&in);

		*out = address + machine_code_signed_field(instruction, 0, 26) * ARM64_INSTRUCTION_SIZE;
		return (instruction & 0xfc000000) == 0x94000000; /* bl */
	}
	if (cursor_u8(&in) != X86_CALL)
		return false;
	*out = address + X86_CALL_SIZE + (int32_t)cursor_u32(&in);
	return !in.overrun;
}

bool machine_code_call_target(Elf *elf, const struct processor *processor, uint64_t return_address, uint64_t *out)
{
	uint64_t address = return_address - call_size(processor);

	return decode_call(processor, cursor_over(loaded_bytes_at(elf, address)), address, out);
}

size_t machine_code_count_calls(Elf *elf, const struct processor *processor, uint64_t start, uint64_t end,
				uint64_t target, uint64_t *return_address)
{
	struct cursor segment = cursor_over(loaded_bytes_at(elf, start));
	size_t count = 0, step = is_arm64(processor) ? ARM64_INSTRUCTION_SIZE : 1;
	uint64_t called;

	for (struct cursor in = cursor_split(&segment, end - start); in.left; cursor_take(&in, step)) {
		if (decode_call(processor, in, end - in.left, &called) && called == target) {
			*return_address = end - in.left + call_size(processor);
			count++;
		}
	}
	return count;
}

bool machine_code_is_signal_return(Elf *elf, const struct processor *processor, uint64_t address)
{
	size_t size = processor->signal_return_size;
	struct bytes code = loaded_bytes_at(elf, address - size);

	code.size = code.size < 2 * size + 1 ? code.size : 2 * size + 1;
	return code.size && memmem(code.data, code.size, processor->signal_return_code, size);
}

/* Skips the operands of the moves and comparisons that compilers schedule among a prologue's pushes. */
static bool x86_skip_operands(struct cursor *in, uint8_t opcode, bool is_wide)
{
	/* These are xor, cmp, movsxd, test, mov in both directions, and lea. */
	static const uint8_t opcodes[] = {0x31, 0x39, 0x63, 0x85, 0x89, 0x8b, 0x8d};

	if ((opcode & 0xf8) == 0xb8) /* mov of a constant */
		return cursor_take(in, is_wide ? 8 : 4).size > 0;
	if (!memchr(opcodes, opcode, sizeof(opcodes)))
		return false;
	uint8_t operands = cursor_u8(in), mode = operands >> 6, base = operands & 7;

	if (mode != 3 && base == 4)
		base = cursor_u8(in) & 7;
	if (mode == 1)
		cursor_u8(in);
	else if (mode == 2 || (mode == 0 && base == 5))
		cursor_u32(in);
	return true;
}

bool machine_code_x86_frame(Elf *elf, uint64_t function, uint32_t *size, uint32_t *saved_frame_pointer)
{
	struct cursor in = cursor_over(loaded_bytes_at(elf, function));

	*size = sizeof(uint64_t);
	*saved_frame_pointer = 0;
	if (bytes_start_with(cursor_rest(&in), "\xf3\x0f\x1e\xfa")) /* endbr64 */
		cursor_u32(&in);
	for (int count = 0; count < X86_PROLOGUE_LENGTH_MAX; count++) {
		uint8_t opcode = cursor_u8(&in), prefix = 0;

		if ((opcode & 0xf0) == 0x40) {
			prefix = opcode;
			opcode = cursor_u8(&in);
		}
		if (opcode == X86_CALL)
			return *size % X86_STACK_ALIGNMENT == 0;
		if (prefix == 0x48 && (opcode == 0x81 || opcode == 0x83) && cursor_u8(&in) == 0xec) { /* sub from rsp */
			int32_t room = opcode == 0x81 ? (int32_t)cursor_u32(&in) : (int8_t)cursor_u8(&in);

			*size += room;
			return room > 0 && room < X86_FRAME_SIZE_MAX && *size % X86_STACK_ALIGNMENT == 0;
		}
		if ((opcode & 0xf8) == 0x50) /* push */
			*size += sizeof(uint64_t);
		else if (!x86_skip_operands(&in, opcode, prefix & 8))
			break;
		if (opcode == 0x55 && !prefix)
			*saved_frame_pointer = *size;
	}
	return false;
}

/* What the instruction adds to the stack pointer, if it is one of those with which prologues make room. */
static int64_t arm64_stack_change(uint32_t instruction)
{
	if ((instruction & 0xff8003ff) == 0xd10003ff) /* sub sp, sp, #n, which may be shifted by 12 bits */
		return -((int64_t)(instruction >> 10 & 0xfff) << (instruction >> 22 & 1) * 12);
	if ((instruction & 0xffc003e0) == 0xa98003e0 || (instruction & 0xffc003e0) == 0x6d8003e0)
		return machine_code_signed_field(instruction, 15, 7) * 8; /* stp of x or d registers, [sp, #n]! */
	if ((instruction & 0xffc003e0) == 0xad8003e0)
		return machine_code_signed_field(instruction, 15, 7) * 16; /* stp of q registers, [sp, #n]! */
	if ((instruction & 0xfbe00fe0) == 0xf8000fe0)
		return machine_code_signed_field(instruction, 12, 9); /* str of an x or d register, [sp, #n]! */
	return 0;
}

static bool arm64_ends_prologue(uint32_t instruction)
{
	return (instruction & 0x7c000000) == 0x14000000 || /* b, bl */
	       (instruction & 0xfe000000) == 0xd6000000 || /* br, blr, ret */
	       (instruction & 0xbfe0001f) == 0x8b20001f || /* add or sub of a register, into sp */
	       (instruction & 0xff80001f) == 0x9100001f || /* add of a constant, into sp */
	       (instruction & 0xff80001f) == 0x9200001f;   /* and, into sp */
}

bool machine_code_arm64_frame_end(Elf *elf, uint64_t function, uint64_t *out)
{
	struct cursor in = cursor_over(loaded_bytes_at(elf, function));
	int64_t size = 0;

	for (int count = 0; count < ARM64_PROLOGUE_LENGTH_MAX; count++) {
		uint32_t instruction = cursor_u32(&in);

		if ((instruction & 0xffc003ff) == 0x910003fd) { /* add x29, sp, #n; or mov x29, sp */
			size -= instruction >> 10 & 0xfff;
			*out = size;
			return size >= 2 * (int64_t)sizeof(uint64_t);
		}
		if (arm64_ends_prologue(instruction))
			break;
		size -= arm64_stack_change(instruction);
	}
	return false;
}
