/* Tells who causes a wake-up. An interrupt runs under whichever task it has interrupted, and that task is a bystander.
 * Not every kernel lets BPF read its count of nested interrupts, so these programs note each one's entry and exit. */
#pragma once

#include "capture/tracer/bpf/target.bpf.h"

enum softirq {
	SOFTIRQ_TIMER = 1,
	SOFTIRQ_NET_TX,
	SOFTIRQ_NET_RX,
	SOFTIRQ_BLOCK,
	SOFTIRQ_IRQ_POLL,
	SOFTIRQ_HRTIMER = 8,
};

struct cpu_context {
	__u32 handler; /* the wake_kind of the interrupt handler or the timer that is running, or 0 */
	__u32 softirq; /* the number of the one that is running, plus one; or 0 */
	int sender;    /* the task that has last queued a packet for this CPU, or 0 if an interrupt has */
	__u64 address; /* room to turn a pointer into a number */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_context);
} cpu_contexts SEC(".maps");

static __always_inline struct cpu_context *cpu_context(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&cpu_contexts, &key);
}

static __always_inline int set_handler(enum wake_kind kind)
{
	struct cpu_context *cpu = cpu_context();

	if (cpu)
		cpu->handler = kind;
	return 0;
}

static __always_inline int set_softirq(__u32 softirq)
{
	struct cpu_context *cpu = cpu_context();

	if (cpu)
		cpu->softirq = softirq;
	return 0;
}

SEC("tp_btf/irq_handler_entry")
int enter_handler(__u64 *context)
{
	return set_handler(WAKE_INTERRUPT);
}

SEC("tp_btf/irq_handler_exit")
int leave_handler(__u64 *context)
{
	return set_handler(0);
}

SEC("tp_btf/hrtimer_expire_entry")
int enter_timer(__u64 *context)
{
	return set_handler(WAKE_TIMER);
}

SEC("tp_btf/hrtimer_expire_exit")
int leave_timer(__u64 *context)
{
	return set_handler(0);
}

SEC("tp_btf/softirq_entry")
int enter_softirq(__u64 *context)
{
	return set_softirq(context[0] + 1);
}

SEC("tp_btf/softirq_exit")
int leave_softirq(__u64 *context)
{
	return set_softirq(0);
}

/* Interrupts between processors have no tracepoint that all kernels share. But they, too, run on a stack of their own.
 * `local` is any address on the stack that the program runs on. */
static __always_inline bool is_on_task_stack(struct cpu_context *cpu, const void *local, const struct task_struct *task,
					     const struct pt_regs *registers)
{
	*(const void *volatile *)&cpu->address = registers;
	__u64 top = *(volatile __u64 *)&cpu->address;

	*(const void *volatile *)&cpu->address = local;
	__u64 address = *(volatile __u64 *)&cpu->address;

	*(const void *volatile *)&cpu->address = task->stack;
	return address < top && address >= *(volatile __u64 *)&cpu->address;
}

/* A packet over loopback is received in a softirq that its sender raises, and then runs itself. */
SEC("tp_btf/softirq_raise")
int note_sender(__u64 *context)
{
	struct cpu_context *cpu = (__u32)context[0] == SOFTIRQ_NET_RX ? cpu_context() : NULL;
	struct task_struct *task = bpf_get_current_task_btf();

	/* What is sent in reply to a packet has that packet's cause. */
	if (cpu && (cpu->handler || cpu->softirq != SOFTIRQ_NET_RX + 1))
		cpu->sender = cpu->handler || cpu->softirq || !is_on_task_stack(cpu, context, task, registers_of(task))
				      ? 0
				      : task->pid;
	return 0;
}

static __always_inline enum wake_kind kind_of_softirq(enum softirq softirq)
{
	switch (softirq) {
	case SOFTIRQ_TIMER:
	case SOFTIRQ_HRTIMER:
		return WAKE_TIMER;
	case SOFTIRQ_NET_TX:
	case SOFTIRQ_NET_RX:
		return WAKE_NETWORK;
	case SOFTIRQ_BLOCK:
	case SOFTIRQ_IRQ_POLL:
		return WAKE_DISK;
	default:
		return WAKE_INTERRUPT;
	}
}

/* For a program that runs as a task is woken. Gives WAKE_TASK if the current task is the cause. */
static __always_inline enum wake_kind wake_context(const void *local, struct task_struct *task)
{
	struct cpu_context *cpu = cpu_context();

	if (!cpu)
		return WAKE_UNKNOWN;
	if (cpu->handler)
		return cpu->handler;
	if (cpu->softirq == SOFTIRQ_NET_RX + 1 && task->pid && cpu->sender == task->pid)
		return WAKE_TASK;
	if (cpu->softirq)
		return kind_of_softirq(cpu->softirq - 1);
	const struct pt_regs *registers = registers_of(task);

	if (!task->pid || !is_on_task_stack(cpu, local, task, registers))
		return WAKE_INTERRUPT;
	if (task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_EXITING))
		return WAKE_TASK;
	return REGISTERS_MAY_BE_OF_INTERRUPT(registers) ? WAKE_UNKNOWN : WAKE_TASK;
}
