/* A program for arm64 without a C library. It writes its registers and its stack, as a sample has them, to standard
 * output. The calls are _start, main, outer, middle, gap, inner and leaf; gap has no call-frame information. */
#define FRAME __attribute__((noipa))

static volatile int sink;

/* Each has variables above its frame record, so the record does not say where the frame ends. */
#define CALLER(name, callee)                 \
	FRAME void name(void)                \
	{                                    \
		volatile char variables[40]; \
		variables[0] = 1;            \
		callee();                    \
		sink += variables[0];        \
	}

void leaf(void);
void gap(void);

CALLER(inner, leaf)
CALLER(middle, gap)
CALLER(outer, middle)

FRAME int main(void)
{
	outer();
	return sink;
}

__asm__(".bss\n"
	".balign 8\n"
	"registers: .skip 33 * 8\n"
	"stack_start: .skip 8\n"
	".text\n"
	".type leaf, %function\n"
	"leaf:\n"
	"	.cfi_startproc\n"
	"	adr x1, registers\n"
	"	mov x3, sp\n"
	"	adr x4, .\n"
	"	stp x29, x30, [x1, #29 * 8]\n"
	"	stp x3, x4, [x1, #31 * 8]\n"
	/* It calls write() for the registers and for the stack, and then exit(). */
	"	mov x8, #64; mov x0, #1; mov x2, #33 * 8; svc #0\n"
	"	mov x0, #1; mov x1, sp; ldr x2, stack_start; sub x2, x2, x1; svc #0\n"
	"	mov x8, #93; mov x0, #0; svc #0\n"
	"	.cfi_endproc\n"
	".size leaf, . - leaf\n"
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
	"	adr x1, stack_start\n"
	"	str x0, [x1]\n"
	"	bl main\n"
	"	brk #0\n"
	"	.cfi_endproc\n"
	".size _start, . - _start\n");
