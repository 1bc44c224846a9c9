/* One pair of programs for all system calls. */
#pragma once

#include "capture/tracer/bpf/files.bpf.h"
#include "capture/tracer/bpf/filter.bpf.h"
#include "capture/tracer/bpf/strings.bpf.h"
#include "capture/tracer/bpf/task_state.bpf.h"

/* BPF cannot fault a page in, but the system call does: strings that failed at its entry are read at its exit. */
struct unread_call {
	__u64 time_ns;
	__u64 arguments[6];
	__u32 number, failures;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct unread_call);
} unread_calls SEC(".maps");

/* The payload of an enter that is written at its exit, when its descriptors may be closed or be others. */
struct deferred_payload {
	__u64 size;
	__u8 bytes[7 * 1024]; /* new kernels allocate no more than 8 KiB at a time here */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct deferred_payload);
} deferred_payloads SEC(".maps");

static __always_inline __u64 *arguments_of(const struct reservation *place)
{
	return (__u64 *)(place->record + 1) + 1;
}

/* For a record that has its arguments. */
static __always_inline void complete_arguments(const struct reservation *place, __u64 number)
{
	*(__u64 *)(place->record + 1) = number;
	place->record->payload_size = (1 + (tables.syscalls[number].argument_count & 7)) * sizeof(__u64);
}

static __always_inline void write_files(const struct reservation *place, const volatile struct syscall_settings *call)
{
	for (int index = 0; index < FILES_MAX && index < call->file_count; index++)
		write_file(place->record->cpu * settings.rings_per_cpu, (__u8 *)place->record - place->ring->data,
			   arguments_of(place)[call->file_arguments[index] & 7]);
}

/* Returns the number of strings that could not be read. */
static __always_inline __u32 complete_enter(const struct reservation *place, __u64 number,
					    const __u64 *string_addresses)
{
	const volatile struct syscall_settings *call = &tables.syscalls[number];

	if (!call->strings.count)
		return 0;
	return write_strings(place->record, (__u8 *)(place->record + 1) + payload_size_of(place->record),
			     &call->strings, string_addresses, 6);
}

static __always_inline __u64 size_so_far(const struct event_record *record)
{
	return sizeof(*record) + record->payload_size + PADDED(record->strings_size);
}

static __always_inline void end_enter(const struct reservation *place, struct task_struct *task)
{
	const struct event_record *record = place->record;
	__u64 size = append_stack(place, task, size_so_far(record), true);

	if (settings.pairs_calls && settings.stacks == STACKS_AUTO && record->flags & RECORD_HAS_REGISTERS &&
	    !place->overflows)
		place->ring->last_enter =
			(struct last_enter){.end = place->head + size, .time_ns = record->time_ns, .tid = task->pid};
	record_end(place, size);
}

/* Says whether the call's enter is the record just before this one in the ring. It is for most calls that do not block.
 */
static __always_inline bool follows_its_enter(const struct reservation *place, const struct task_struct *task,
					      const struct call *call)
{
	const struct last_enter *enter = &place->ring->last_enter;

	return settings.stacks == STACKS_AUTO && call && enter->end == place->head &&
	       enter->time_ns == call->start_ns && enter->tid == (__u64)task->pid;
}

/* A call returns to the stack that it came from. Copying and reducing that is most of what a record costs, so the
 * daemon is told to use the enter's again. */
static __always_inline void end_with_stack_of_enter(const struct reservation *place, struct task_struct *task)
{
	struct event_record *record = place->record;
	__u64 size = append_python_frames(task, record, sizeof(*record) + sizeof(struct exit_payload),
					  find_python_frames(record));

	*(__u64 *)((__u8 *)record + size) = REGISTERS_PC(registers_of(task));
	record->user_frame_count = 1;
	record->flags |= RECORD_STACK_REPEATED;
	record_end(place, size + sizeof(__u64));
}

static __always_inline void note_unread(struct task_struct *task, const struct reservation *place, __u64 number,
					__u32 failures)
{
	struct unread_call unread = {.time_ns = place->record->time_ns, .number = number, .failures = failures};
	__u64 key = (__u64)task;

	__builtin_memcpy(unread.arguments, arguments_of(place), sizeof(unread.arguments));
	place->record->flags = RECORD_STRINGS_UNREAD;
	__sync_fetch_and_add(&shared.strings_unread, failures);
	bpf_map_update_elem(&unread_calls, &key, &unread, BPF_ANY);
}

static __always_inline void note_call(struct task_state *state, __u64 number, enum call_state outcome, __u64 start_ns)
{
	if (!state)
		return;
	state->call.epoch = shared.epoch;
	state->call.number = number;
	state->call.state = outcome;
	state->call.start_ns = start_ns;
	state->call.blocked_ns = 0;
}

static __always_inline void save_files(struct task_struct *task, const struct event_record *record)
{
	struct deferred_payload *saved =
		bpf_task_storage_get(&deferred_payloads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	__u64 size = record->payload_size;

	if (!saved)
		return;
	saved->size = size <= sizeof(saved->bytes) ? size : 0;
	LIMIT(size, sizeof(saved->bytes));
	bpf_probe_read_kernel(saved->bytes, size, record + 1);
}

static __always_inline void restore_files(struct task_struct *task, struct event_record *record)
{
	struct deferred_payload *saved = bpf_task_storage_get(&deferred_payloads, task, NULL, 0);

	if (!saved || !saved->size)
		return;
	__u64 size = record->payload_size = saved->size;

	LIMIT(size, sizeof(saved->bytes));
	bpf_probe_read_kernel(record + 1, size, saved->bytes);
	saved->size = 0;
}

/* Says whether it could. */
static __always_inline bool defer(struct task_struct *task, const struct reservation *place,
				  const struct pt_regs *registers, __u64 number)
{
	struct task_state *state = state_of(task, true);

	if (!state)
		return false;
	note_call(state, number, CALL_DEFERRED, place->record->time_ns);
	state->call.cpu = place->record->cpu;
	registers_save_arguments(registers, state->call.arguments);
	bpf_get_current_comm(state->call.comm, RECORD_COMM_SIZE);
	if (tables.syscalls[number].file_count)
		save_files(task, place->record);
	record_cancel(place);
	return true;
}

SEC("tp_btf/sys_enter")
int syscall_enter(__u64 *context)
{
	const struct pt_regs *registers = (const struct pt_regs *)context[0];
	__u64 number = context[1];

	if (number >= TRACER_SYSCALLS_MAX)
		return 0;
	const volatile struct syscall_settings *call = &tables.syscalls[number];
	__u32 event = call->enter_event;

	if (!event-- || !shared.epoch)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct reservation place;

	/* 32-bit calls have other numbers. The kernel's own system-call tracepoints leave them out too. */
	if (!current_is_target(task) || TASK_IN_32_BIT_SYSCALL(task) || !stays_unprivileged(task))
		return 0;
	struct task_state *state = settings.pairs_calls && call->exit_event ? state_of(task, true) : NULL;

	if (!record_begin(&place, 0, task, event)) {
		note_call(state, number, CALL_KEPT, bpf_ktime_get_ns());
		return 0;
	}
	registers_save_arguments(registers, arguments_of(&place));
	complete_arguments(&place, number);
	write_files(&place, call);
	__u32 failures = complete_enter(&place, number, arguments_of(&place));

	if (settings.comparison_count && (call->awaits_result || (failures && settings.filter_reads_strings)) &&
	    defer(task, &place, registers, number))
		return 0;
	if (filter_rejects(&place)) {
		note_call(state, number, CALL_REJECTED, 0);
		return 0;
	}
	note_call(state, number, CALL_KEPT, place.record->time_ns);
	if (failures)
		note_unread(task, &place, number, failures);
	end_enter(&place, task);
	return 0;
}

/* After an exec the arguments point into memory that is gone, but the kernel has put execve's path behind the new
 * environment. Says whether they can be read. */
static __always_inline bool follow_strings(struct task_struct *task, __u64 number, long result, __u64 *arguments)
{
	if (!tables.syscalls[number].exec_kind || result)
		return true;
	if (tables.syscalls[number].exec_kind == EXEC_BY_PATH)
		arguments[0] = task->mm->env_end;
	return tables.syscalls[number].exec_kind == EXEC_BY_PATH;
}

static __always_inline void write_late_strings(struct task_struct *task, __u64 number, long result)
{
	const volatile struct syscall_settings *call = &tables.syscalls[number];
	__u64 key = (__u64)task;
	struct unread_call *unread = bpf_map_lookup_elem(&unread_calls, &key);
	struct reservation place;

	if (!unread)
		return;
	if (unread->number == number && follow_strings(task, number, result, unread->arguments) &&
	    record_reserve(&place, 0, task, call->enter_event - 1, USE_RING)) {
		__u32 failures =
			write_strings(place.record, (__u8 *)(place.record + 1), &call->strings, unread->arguments, 6);

		if (failures < unread->failures) {
			place.record->flags = RECORD_LATE_STRINGS;
			place.record->time_ns = unread->time_ns;
			__sync_fetch_and_add(&shared.strings_recovered, unread->failures - failures);
			record_end(&place, size_so_far(place.record));
		} else {
			record_cancel(&place);
		}
	}
	bpf_map_delete_elem(&unread_calls, &key);
}

/* The user stack is still the enter's, except after an exec. */
static __always_inline void write_deferred_enter(struct task_struct *task, struct call *call, __u64 number, long result,
						 __u64 now_ns)
{
	struct reservation place;

	call->state = CALL_KEPT;
	if (!record_begin(&place, 0, task, tables.syscalls[number].enter_event - 1))
		return;
	struct filter_input *input = filter_input_of(&place);

	place.record->time_ns = call->start_ns;
	place.record->cpu = call->cpu;
	__builtin_memcpy(arguments_of(&place), call->arguments, sizeof(call->arguments));
	complete_arguments(&place, number);
	if (tables.syscalls[number].file_count)
		restore_files(task, place.record);
	if (!follow_strings(task, number, result, call->arguments))
		call->arguments[1] = -1;
	__u32 failures = complete_enter(&place, number, call->arguments);

	*input = (struct filter_input){.result = result, .duration_ns = now_ns - call->start_ns};
	__builtin_memcpy(input->comm, call->comm, RECORD_COMM_SIZE);
	if (filter_rejects_input(&place)) {
		call->state = CALL_REJECTED;
		return;
	}
	__sync_fetch_and_add(&shared.strings_unread, failures);
	if (tables.syscalls[number].exec_kind && !result)
		record_end(&place, size_so_far(place.record));
	else
		end_enter(&place, task);
}

/* An exit goes with its enter. One without is judged by its own fields. */
static __always_inline void write_exit(struct task_struct *task, const struct call *call, __u64 number, long result,
				       __u64 now_ns)
{
	struct reservation place;

	if (call && call->state == CALL_REJECTED) {
		__sync_fetch_and_add(&shared.filtered_exits, 1);
		return;
	}
	if (!record_begin(&place, 0, task, tables.syscalls[number].exit_event - 1))
		return;
	struct exit_payload *payload = (struct exit_payload *)(place.record + 1);

	if (now_ns)
		place.record->time_ns = now_ns;
	payload->number = number;
	payload->result = result;
	place.record->payload_size = call ? sizeof(*payload) : offsetof(struct exit_payload, duration_ns);
	if (call) {
		payload->duration_ns = place.record->time_ns - call->start_ns;
		payload->blocked_ns = call->blocked_ns;
	} else if (filter_rejects(&place)) {
		return;
	}
	if (follows_its_enter(&place, task, call) && !tables.syscalls[number].exec_kind)
		end_with_stack_of_enter(&place, task);
	else
		record_end(&place, append_stack(&place, task, size_so_far(place.record), true));
}

/* On x86-64, an execveat that succeeds returns with the number of execve. */
static __always_inline bool is_in_execveat(void)
{
	struct task_state *state = state_of(bpf_get_current_task_btf(), false);

	return state && state->call.state && state->call.epoch == shared.epoch &&
	       state->call.number == settings.execveat_number;
}

SEC("tp_btf/sys_exit")
int syscall_exit(__u64 *context)
{
	__u64 number = REGISTERS_SYSCALL((const struct pt_regs *)context[0]), now_ns = 0;
	long result = (long)context[1];

	if (settings.pairs_calls && number == settings.execve_number && !result && is_in_execveat())
		number = settings.execveat_number;
	OPAQUE(number);
	if (number >= TRACER_SYSCALLS_MAX)
		return 0;
	const volatile struct syscall_settings *wanted = &tables.syscalls[number];

	if (!wanted->exit_event && !wanted->strings.count)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();

	if (!current_is_target(task) || TASK_IN_32_BIT_SYSCALL(task) || !stays_unprivileged(task))
		return 0;
	if (wanted->strings.count)
		write_late_strings(task, number, result);
	if (!shared.epoch)
		return 0;
	struct task_state *state = (settings.pairs_calls || settings.filter_reads_strings) && wanted->enter_event
					   ? state_of(task, false)
					   : NULL;
	struct call *call =
		state && state->call.state && state->call.epoch == shared.epoch && state->call.number == number
			? &state->call
			: NULL;

	if (settings.comparison_count && call && call->state == CALL_DEFERRED) {
		now_ns = bpf_ktime_get_ns();
		write_deferred_enter(task, call, number, result, now_ns);
	}
	if (wanted->exit_event)
		write_exit(task, call, number, result, now_ns);
	if (call)
		call->state = CALL_NONE;
	return 0;
}
