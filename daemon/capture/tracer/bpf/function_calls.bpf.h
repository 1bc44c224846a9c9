/*
 * Pairs a function's entry with its return. The kernel's return probes would put an address of their own on the stack,
 * which kills a program that throws an exception through it, and a Go program whose stack moves. So each instruction at
 * which a call can end has an ordinary probe.
 *
 * A call is known by its place on the stack, which also keeps recursive ones apart.
 */
#pragma once

#include "capture/tracer/bpf/endings.bpf.h"

enum { GOROUTINE_STACK_END_OFFSET = 8 };

struct call_place {
	__u64 thread; /* its id, or the address of the goroutine */
	__u64 depth;  /* the stack pointer at the entry; in Go, its distance from the stack's end */
	__u32 process, event;
};

struct open_call {
	__u64 id;
	/* Only its low half, which has no signature. An exception may have left an earlier call at the same place. */
	__u32 return_address;
	__u16 result_field; /* as a bit */
	__u8 is_jumping_back, has_jumped_away;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, OPEN_OPERATIONS_MAX); /* or 1, where the loader knows that there are none */
	__type(key, struct call_place);
	__type(value, struct open_call);
} open_calls SEC(".maps");

static __always_inline struct call_place locate_call(struct task_struct *task, const struct probe_site *site,
						     bool has_returned)
{
	const struct pt_regs *registers = registers_of(task);
	struct call_place place = {task->pid, REGISTERS_SP(registers) - (has_returned ? RETURN_ADDRESS_SIZE : 0),
				   task->tgid, site->event};
	__u64 goroutine = REGISTERS_GOROUTINE(registers), stack_end;

	if (site->is_go &&
	    !bpf_probe_read_user(&stack_end, sizeof(stack_end), (const void *)goroutine + GOROUTINE_STACK_END_OFFSET)) {
		place.thread = goroutine;
		place.depth = stack_end - place.depth;
	}
	return place;
}

static __always_inline __u32 read_return_address(struct task_struct *task)
{
	__u32 address = REGISTERS_LINK(registers_of(task));

	if (RETURN_ADDRESS_SIZE)
		bpf_probe_read_user(&address, sizeof(address), (const void *)REGISTERS_SP(registers_of(task)));
	return address;
}

/* Ends an earlier call at the same place, which cannot return any more. Says whether this is a new call. */
static __always_inline bool enter_function(const struct call_place *place)
{
	struct open_call *earlier = bpf_map_lookup_elem(&open_calls, place);

	if (!earlier)
		return true;
	if (earlier->is_jumping_back) {
		earlier->is_jumping_back = false;
		return false;
	}
	send_ending(&(struct ending){{earlier->id, place->event}, bpf_ktime_get_ns(), .kind = ENDING_ABANDONED});
	bpf_map_delete_elem(&open_calls, place);
	return true;
}

/* For a record that has its arguments, and room for the rest of its payload. */
static __always_inline void open_call(const struct reservation *reservation, struct task_struct *task,
				      const struct call_place *place, const struct probe_site *site)
{
	__u64 *payload = (__u64 *)(reservation->record + 1), *rest = payload + 1 + (site->argument_count & 15);
	struct open_call call = {.return_address = read_return_address(task),
				 .result_field = site->has_result << site->argument_count};

	payload[0] |= call.result_field;
	rest[0] = 0;
	call.id = await_ending(reservation, rest + (site->has_result & 1));
	if (!reservation->overflows)
		bpf_map_update_elem(&open_calls, place, &call, BPF_ANY);
}

static __always_inline void follow_call(struct task_struct *task, const struct probe_site *site, __u64 result)
{
	bool has_returned = site->role == SITE_AFTER_CALL;
	struct call_place place = locate_call(task, site, has_returned);
	struct open_call *call = bpf_map_lookup_elem(&open_calls, &place);

	if (!call || call->return_address !=
			     (has_returned ? (__u32)REGISTERS_PC(registers_of(task)) : read_return_address(task)))
		return;
	/* The caller's handler of an exception may go on at the same instruction. */
	if (has_returned && !call->has_jumped_away)
		return;
	call->has_jumped_away |= site->role == SITE_JUMP_AWAY;
	if (site->role == SITE_JUMP_BACK || site->role == SITE_NOT_BACK) {
		call->is_jumping_back = site->role == SITE_JUMP_BACK;
		return;
	}
	struct ending ending = {{call->id, site->event}, bpf_ktime_get_ns(), .kind = ENDING_SO_FAR};

	if (site->role != SITE_JUMP_AWAY) {
		ending.kind = ENDING_WHOLE;
		ending.values[0] = result;
		ending.value_count = site->has_result;
		ending.known_fields = call->result_field;
		bpf_map_delete_elem(&open_calls, &place);
	}
	send_ending(&ending);
}
