#include "convert/resolve/instructions.h"

#include <Zydis/Zydis.h>

enum { X86_LOCK_PREFIX = 0xf0 };

static bool x86_can_be_probed(const ZydisDecodedInstruction *decoded)
{
	/* The kernel refuses these prefixes, of which "notrack" is one. */
	static const uint8_t refused[] = {X86_LOCK_PREFIX, 0x26, 0x2e, 0x36, 0x3e};

	for (size_t index = 0; index < decoded->raw.prefix_count; index++)
		if (memchr(refused, decoded->raw.prefixes[index].value, sizeof(refused)))
			return false;
	return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && decoded->mnemonic != ZYDIS_MNEMONIC_UD2 &&
	       decoded->mnemonic != ZYDIS_MNEMONIC_INT3 && decoded->mnemonic != ZYDIS_MNEMONIC_HLT;
}

static bool x86_decode(const ZydisDecoder *decoder, struct cursor *in, struct instruction *out)
{
	ZydisDecodedInstruction decoded;

	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder, NULL, in->next, in->left, &decoded)))
		return false;
	bool is_direct = decoded.raw.imm[0].is_relative;

	out->size = cursor_take(in, decoded.length).size;
	out->target = out->address + decoded.length + decoded.raw.imm[0].value.s;
	out->can_be_probed = x86_can_be_probed(&decoded);
	if (decoded.mnemonic == ZYDIS_MNEMONIC_RET)
		out->kind = INSTRUCTION_RETURN;
	else if (decoded.mnemonic == ZYDIS_MNEMONIC_JMP)
		out->kind = is_direct ? INSTRUCTION_JUMP : INSTRUCTION_INDIRECT_JUMP;
	else if (is_direct)
		out->kind = decoded.mnemonic == ZYDIS_MNEMONIC_CALL ? INSTRUCTION_CALL : INSTRUCTION_CONDITIONAL_JUMP;
	return true;
}

static bool arm64_decode(struct cursor *in, struct instruction *out)
{
	static const struct {
		uint32_t mask, value;
		enum instruction_kind kind;
		int low_bit, width; /* of the distance to its target, in instructions */
	} branches[] = {
		{0xffffffff, 0xd65f03c0, INSTRUCTION_RETURN},		       /* ret */
		{0xfffffc1f, 0xd61f0000, INSTRUCTION_INDIRECT_JUMP},	       /* br */
		{0xfc000000, 0x94000000, INSTRUCTION_CALL, 0, 26},	       /* bl */
		{0xfc000000, 0x14000000, INSTRUCTION_JUMP, 0, 26},	       /* b */
		{0xff000010, 0x54000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 19}, /* b.cond */
		{0x7e000000, 0x34000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 19}, /* cbz, cbnz */
		{0x7e000000, 0x36000000, INSTRUCTION_CONDITIONAL_JUMP, 5, 14}, /* tbz, tbnz */
	};
	uint32_t word = cursor_u32(in);

	out->size = sizeof(word);
	/* Not an exception, a system instruction, or an exclusive load or store. */
	out->can_be_probed = (word & 0xfe000000) != 0xd4000000 && (word & 0x3f000000) != 0x08000000;
	for (size_t index = 0; index < ARRAY_LENGTH(branches); index++) {
		if ((word & branches[index].mask) != branches[index].value)
			continue;
		out->kind = branches[index].kind;
		if (branches[index].width)
			out->target = out->address +
				      machine_code_signed_field(word, branches[index].low_bit, branches[index].width) *
					      sizeof(word);
	}
	return !in->overrun;
}

/* Jumps into the middle of what was decoded show that data has been taken for instructions. The C library does jump
 * over a lock prefix, though. */
static bool are_jumps_aligned(const instruction_vector *list, struct function_extent extent, struct bytes code)
{
	vector_for_each(jump, list) {
		if (jump->kind < INSTRUCTION_JUMP || jump->target < extent.start || jump->target >= extent.end)
			continue;
		uint64_t start = list->items[vector_count_up_to(list, address, jump->target) - 1].address;

		if (jump->target !=
		    start + (jump->target > start && code.data[start - extent.start] == X86_LOCK_PREFIX))
			return false;
	}
	return true;
}

bool instructions_decode(Elf *elf, const struct processor *processor, struct function_extent extent,
			 instruction_vector *out)
{
	struct cursor segment = cursor_over(loaded_bytes_at(elf, extent.start));
	struct bytes code = cursor_take(&segment, extent.end - extent.start);
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	out->count = 0;
	for (struct cursor in = cursor_over(code); in.left;) {
		struct instruction instruction = {.address = extent.end - in.left};

		if (processor->elf_machine == processor_arm64.elf_machine ? !arm64_decode(&in, &instruction)
									  : !x86_decode(&decoder, &in, &instruction))
			return false;
		vector_push(out, instruction);
	}
	return out->count && are_jumps_aligned(out, extent, code);
}
