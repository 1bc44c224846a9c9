/* All that is specific to arm64: a description for user space, and access to a task's registers for BPF. */
#pragma once

#ifndef __bpf__

static const struct processor processor_arm64 = {
	.name = "arm64",
	.elf_machine = 183,
	.register_count = 33,
	.stack_pointer = 31,
	.frame_pointer = 29,
	.program_counter = 32,
	.link_register = 30,
	.address_bits_min = 36,
	.address_bits_max = 52,
	/* mov x8, #139; svc #0 */
	.signal_return_size = 8,
	.signal_return_code = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4},
	.signal_words = {39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55,
			 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71},
	.open_direct = 0200000,
	.open_directory = 040000,
	.open_large_file = 0400000,
	.open_no_follow = 0100000,
	.argument_count = 8,
	.argument_registers = {0, 1, 2, 3, 4, 5, 6, 7},
	.go_argument_registers = {0, 1, 2, 3, 4, 5, 6, 7},
	.register_names = {"|x0|",  "|x1|",  "|x2|",  "|x3|",  "|x4|",	"|x5|",	 "|x6|",  "|x7|",  "|x8|",
			   "|x9|",  "|x10|", "|x11|", "|x12|", "|x13|", "|x14|", "|x15|", "|x16|", "|x17|",
			   "|x18|", "|x19|", "|x20|", "|x21|", "|x22|", "|x23|", "|x24|", "|x25|", "|x26|",
			   "|x27|", "|x28|", "|x29|", "|x30|", "|sp|",	"|pc|"},
	.saved_words = {0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15, 16,
			17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
	.perf_registers = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
			   17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
};

#ifdef __aarch64__
#define PROCESSOR_NATIVE processor_arm64
#define PROCESSOR_SYSCALLS

/* Pointer authentication signs a return address in the bits above the kernel's size of addresses. The instruction
 * xpaclri (hint 7) clears those bits, and does nothing on a processor that cannot sign. */
static inline int processor_native_address_bits(void)
{
	register uint64_t address __asm__("x30") = (1ULL << processor_arm64.address_bits_max) - 1;

	__asm__("hint #7" : "+r"(address));
	return __builtin_popcountll(address);
}
#endif

#elif defined(TARGET_aarch64)

struct pt_regs {
	__u64 regs[31], sp, pc, pstate, orig_x0;
	__s32 syscallno;
};

struct thread_info {
	unsigned long flags;
} RELOCATED;

struct thread_struct {
	struct {
		unsigned long tp_value;
	} RELOCATED uw;
} RELOCATED;

#define REGISTERS_PC(registers) ((registers)->pc)
#define REGISTERS_SP(registers) ((registers)->sp)
#define REGISTERS_FP(registers) ((registers)->regs[29])
#define REGISTERS_GOROUTINE(registers) ((registers)->regs[28])
/* A call pushes nothing onto the stack, and leaves its return address in the link register. */
#define RETURN_ADDRESS_SIZE 0
#define REGISTERS_LINK(registers) ((registers)->regs[30])
#define REGISTERS_SYSCALL(registers) ((registers)->syscallno)
/* Every interrupt runs on a stack of its own. */
#define REGISTERS_MAY_BE_OF_INTERRUPT(registers) false
/* It follows frame pointers, which is quick, and its return addresses may be signed. */
#define KERNEL_UNWINDS_BY_TABLE false
#define REGISTERS_ARE_32_BIT(registers) ((registers)->pstate & 0x10)
#define TASK_IN_32_BIT_SYSCALL(task) ((task)->thread_info.flags & 1 << 22)
#define TASK_THREAD_POINTER(task) ((task)->thread.uw.tp_value)
#define SAMPLE_REGISTER_WORDS 34
/* How far below the thread pointer a pthread_t may point: the size of the C library's structure, at most. */
#define PTHREAD_DISTANCE_MAX 4096
#define STORE_RELEASE(pointer, value) __sync_lock_test_and_set(pointer, value)

static __always_inline void registers_save_arguments(const struct pt_regs *registers, __u64 *out)
{
	out[0] = registers->orig_x0;
	out[1] = registers->regs[1];
	out[2] = registers->regs[2];
	out[3] = registers->regs[3];
	out[4] = registers->regs[4];
	out[5] = registers->regs[5];
}

/* Writes the mask of the registers that call-frame information is based on, then their values. Returns the number of
 * words. */
static __always_inline __u32 registers_save(const struct pt_regs *registers, bool is_in_system_call, __u64 *out)
{
	out[0] = 15ULL << 29;
	out[1] = registers->regs[29];
	out[2] = registers->regs[30];
	out[3] = registers->sp;
	out[4] = registers->pc;
	return 5;
}

#endif
