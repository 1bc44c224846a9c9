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
	/* The bits of a return address that are address. */
	uint64_t address_mask;
	/* For each register, its number in perf's samples. */
	uint8_t perf_registers[PROCESSOR_REGISTERS_MAX];
};

#include "base/processor/arm64.h"
#include "base/processor/x86_64.h"
