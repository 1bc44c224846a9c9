/* All that is specific to x86-64: a description for user space, and access to a task's registers for BPF. */
#pragma once

#ifndef __bpf__

static const struct processor processor_x86_64 = {
	.name = "x86_64",
	.elf_machine = 62,
	.register_count = 17,
	.stack_pointer = 7,
	.frame_pointer = 6,
	.program_counter = 16,
	.address_bits_min = 64,
	.address_bits_max = 64,
	/* mov $15, %rax; syscall */
	.signal_return_size = 9,
	.signal_return_code = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05},
	.signal_words = {18, 17, 19, 16, 14, 13, 15, 20, 5, 6, 7, 8, 9, 10, 11, 12, 21},
	.open_direct = 040000,
	.open_directory = 0200000,
	.open_large_file = 0100000,
	.open_no_follow = 0400000,
	.argument_count = 6,
	.argument_registers = {5, 4, 1, 2, 8, 9},
	.go_argument_registers = {0, 3, 2, 5, 4, 8},
	.register_names = {"|rax|eax|ax|al|", "|rdx|edx|dx|dl|", "|rcx|ecx|cx|cl|", "|rbx|ebx|bx|bl|",
			   "|rsi|esi|si|sil|", "|rdi|edi|di|dil|", "|rbp|ebp|bp|bpl|", "|rsp|esp|sp|spl|",
			   "|r8|r8d|r8w|r8b|", "|r9|r9d|r9w|r9b|", "|r10|r10d|r10w|r10b|", "|r11|r11d|r11w|r11b|",
			   "|r12|r12d|r12w|r12b|", "|r13|r13d|r13w|r13b|", "|r14|r14d|r14w|r14b|",
			   "|r15|r15d|r15w|r15b|", "|rip|"},
	.saved_words = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16},
	.perf_registers = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
};

#ifdef __x86_64__
#define PROCESSOR_NATIVE processor_x86_64
/* System calls of this processor alone that are newer than the oldest supported kernel headers. */
#define PROCESSOR_SYSCALLS {"uretprobe", 335}, {"uprobe", 336},

static inline int processor_native_address_bits(void)
{
	return processor_x86_64.address_bits_max;
}
#endif

#elif defined(TARGET_x86_64)

struct pt_regs {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip;
	__u16 cs;
	__u64 flags, sp;
};

struct thread_info {
	__u32 status;
} RELOCATED;

struct thread_struct {
	unsigned long fsbase;
} RELOCATED;

#define REGISTERS_PC(registers) ((registers)->ip)
#define REGISTERS_SP(registers) ((registers)->sp)
#define REGISTERS_FP(registers) ((registers)->bp)
#define REGISTERS_GOROUTINE(registers) ((registers)->r14)
/* What a call pushes onto the stack. */
#define RETURN_ADDRESS_SIZE 8
#define REGISTERS_LINK(registers) 0
#define REGISTERS_SYSCALL(registers) ((registers)->orig_ax)
/* An interrupt from user mode runs on the task's own stack, and looks like a fault. */
#define REGISTERS_MAY_BE_OF_INTERRUPT(registers) ((__s64)(registers)->orig_ax < 0)
#define KERNEL_UNWINDS_BY_TABLE true
#define REGISTERS_ARE_32_BIT(registers) ((registers)->cs == 0x23)
#define TASK_IN_32_BIT_SYSCALL(task) ((task)->thread_info.status & 2)
#define TASK_THREAD_POINTER(task) ((task)->thread.fsbase)
#define SAMPLE_REGISTER_WORDS 21
/* How far below the thread pointer a pthread_t may point. */
#define PTHREAD_DISTANCE_MAX 0
#define STORE_RELEASE(pointer, value)                   \
	({                                              \
		asm volatile("" ::: "memory");          \
		*(volatile __u64 *)(pointer) = (value); \
	})

static __always_inline void registers_save_arguments(const struct pt_regs *registers, __u64 *out)
{
	out[0] = registers->di;
	out[1] = registers->si;
	out[2] = registers->dx;
	out[3] = registers->r10;
	out[4] = registers->r8;
	out[5] = registers->r9;
}

/* Writes the mask of the registers that call-frame information may be based on, then their values. Returns the number
 * of words. Around a system call those are few; vfork() has its return address in rdi. */
static __always_inline __u32 registers_save(const struct pt_regs *registers, bool is_in_system_call, __u64 *out)
{
	const __u64 mask = is_in_system_call ? 1 << 3 | 1 << 5 | 1 << 6 | 1 << 7 | 1 << 16 : (1 << 17) - 1;
	__u32 count = 1;

#define SAVE(number, name)        \
	if (mask & 1 << (number)) \
	out[count++] = registers->name
	SAVE(0, ax);
	SAVE(1, dx);
	SAVE(2, cx);
	SAVE(3, bx);
	SAVE(4, si);
	SAVE(5, di);
	SAVE(6, bp);
	SAVE(7, sp);
	SAVE(8, r8);
	SAVE(9, r9);
	SAVE(10, r10);
	SAVE(11, r11);
	SAVE(12, r12);
	SAVE(13, r13);
	SAVE(14, r14);
	SAVE(15, r15);
	SAVE(16, ip);
#undef SAVE
	out[0] = mask;
	return count;
}

#endif
