/* A program for arm64 without a C library. It writes its registers and its stack, as a sample has them, to standard
 * output. The calls are _start, main, outer, middle, gap, inner and leaf; gap has no call-frame information. */
#define FRAME __attribute__((noipa))

enum { SYSCALL_WRITE = 64, SYSCALL_EXIT = 93, FRAME_POINTER = 29, LINK = 30, STACK_POINTER = 31, PROGRAM_COUNTER = 32 };

static unsigned long registers[33], stack_start;
static volatile int sink;

static inline __attribute__((always_inline)) void call_kernel(long number, long first, unsigned long second,
							      unsigned long third)
{
	__asm__ volatile("mov x8, %0; mov x0, %1; mov x1, %2; mov x2, %3; svc #0"
			 :
			 : "r"(number), "r"(first), "r"(second), "r"(third)
			 : "x0", "x1", "x2", "x8", "memory");
}

FRAME static void leaf(void)
{
	__asm__ volatile("mov %0, x29; mov %1, x30; mov %2, sp; adr %3, ."
			 : "=r"(registers[FRAME_POINTER]), "=r"(registers[LINK]), "=r"(registers[STACK_POINTER]),
			   "=r"(registers[PROGRAM_COUNTER]));
	call_kernel(SYSCALL_WRITE, 1, (unsigned long)registers, sizeof(registers));
	call_kernel(SYSCALL_WRITE, 1, registers[STACK_POINTER], stack_start - registers[STACK_POINTER]);
	call_kernel(SYSCALL_EXIT, 0, 0, 0);
}

/* Each has variables above its frame record, so the record does not say where the frame ends. */
#define CALLER(name, callee)                 \
	FRAME void name(void)                \
	{                                    \
		volatile char variables[40]; \
		variables[0] = 1;            \
		callee();                    \
		sink += variables[0];        \
	}

void gap(void);

CALLER(inner, leaf)
CALLER(middle, gap)
CALLER(outer, middle)

FRAME int main(unsigned long stack_pointer)
{
	stack_start = stack_pointer;
	outer();
	return sink;
}

__asm__(".text\n"
	".type gap, %function\n"
	"gap:\n"
#ifdef UNUSUAL_PROLOGUE
	"	b 1f\n"
	"1:\n"
#endif
	"	stp x29, x30, [sp, #-64]!\n"
	"	mov x29, sp\n"
	"	bl inner\n"
	"	brk #0\n"
	".size gap, . - gap\n"
	".globl _start\n"
	".type _start, %function\n"
	"_start:\n"
	"	.cfi_startproc\n"
	"	.cfi_undefined x30\n"
	"	mov x29, #0\n"
	"	mov x0, sp\n"
	"	bl main\n"
	"	brk #0\n"
	"	.cfi_endproc\n"
	".size _start, . - _start\n");
