/* What capture and unwinding need to know of a processor. Registers go by their DWARF numbers. */
#pragma once

#include <stdint.h>

enum { PROCESSOR_REGISTERS_MAX = 33 };

struct processor {
	const char *name;
	uint16_t elf_machine;
	uint8_t register_count, stack_pointer, frame_pointer, program_counter;
	/* Holds the return address on entry to a function; 0 where that is on top of the stack. */
	uint8_t link_register;
	/* How few and how many bits of a return address are address; the others may hold a signature. It depends on the
	 * machine, and processor_native_address_bits() gives it for this one. */
	uint8_t address_bits_min, address_bits_max;
	/* The instructions to which a signal handler returns. */
	uint8_t signal_return_size, signal_return_code[9];
	/* For each register, the word above the stack pointer in which the kernel has then saved it. */
	uint8_t signal_words[PROCESSOR_REGISTERS_MAX];
	/* The flags of open() that differ between processors. */
	uint32_t open_direct, open_directory, open_large_file, open_no_follow;
	/* Those that hold a function's integer arguments on entry. */
	uint8_t argument_count, argument_registers[8], go_argument_registers[8];
	/* For each register: its names in assembly, each between bars, and its word in the kernel's pt_regs. */
	const char *register_names[PROCESSOR_REGISTERS_MAX];
	uint8_t saved_words[PROCESSOR_REGISTERS_MAX];
	/* For each register, its number in perf's samples. */
	uint8_t perf_registers[PROCESSOR_REGISTERS_MAX];
};

#include "base/processor/arm64.h"
#include "base/processor/x86_64.h"
