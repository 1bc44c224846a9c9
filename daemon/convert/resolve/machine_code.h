/* The few things that unwinding learns from instructions, where no table has them. Addresses are the file's own. */
#pragma once

#include "base/cursor.h"
#include "base/processor/processor.h"

#include <gelf.h>

/* The file's bytes from an address to the end of its segment. Empty where nothing is loaded from the file. */
struct bytes loaded_bytes_at(Elf *elf, uint64_t address);

/* Some bits of an arm64 instruction, as a signed number. */
int64_t machine_code_signed_field(uint32_t instruction, int low_bit, int width);
/* Where the instruction in front of a return address leads. Fails unless that is a direct call. */
bool machine_code_call_target(Elf *elf, const struct processor *processor, uint64_t return_address, uint64_t *out);
/* Counts the direct calls of `target` from `start` up to `end`, and gives the return address of the last. */
size_t machine_code_count_calls(Elf *elf, const struct processor *processor, uint64_t start, uint64_t end,
				uint64_t target, uint64_t *return_address);
/* Whether the address is in the trampoline to which signal handlers return, or directly before or after it. */
bool machine_code_is_signal_return(Elf *elf, const struct processor *processor, uint64_t address);
/* Reads the pushes and the subtraction with which an x86-64 function starts. Gives the size of its frame, with the
 * return address, and how far below the frame's end it has saved the frame pointer's register, which is 0 if it has
 * not. */
bool machine_code_x86_frame(Elf *elf, uint64_t function, uint32_t *size, uint32_t *saved_frame_pointer);
/* How far above its frame pointer an arm64 function's frame ends, by its prologue. */
bool machine_code_arm64_frame_end(Elf *elf, uint64_t function, uint64_t *out);
