/* Captures tracepoints: one pair of programs for all system calls, and one program for all else. */
#include "capture/bpf/ring.bpf.h"

/* The kernel offers the helpers that read memory only to programs that declare this. */
char program_license[] SEC("license") = "GPL";

const volatile struct syscall_settings syscalls[TRACER_SYSCALLS_MAX] = {};
const volatile struct tracepoint_settings tracepoints[TRACER_EVENTS_MAX] = {};

bool recording = false;
__u64 strings_unread = 0, strings_recovered = 0;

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

/* Returns the number of strings that could not be read. */
static __always_inline __u32 write_strings(struct event_record *record, __u8 *out,
					   const volatile struct syscall_settings *call, const __u64 *arguments)
{
	__u32 failures = 0;

	for (int index = 0; index < SYSCALL_STRINGS_MAX && index < call->string_count; index++) {
		__u64 argument = call->string_arguments[index],
		      size = *(volatile __u16 *)&record->strings_size & 0x3fff;

		OPAQUE(argument);
		if (argument > 5)
			break;
		const void *address = (const void *)arguments[argument];
		long length =
			address ? bpf_probe_read_user_str(out + size + 2, SYSCALL_STRING_SIZE_MAX + 1, address) : 0;

		*(__u16 *)(out + size) = !address      ? RECORD_STRING_NULL
					 : length <= 0 ? RECORD_STRING_UNREAD
						       : length - 1;
		failures += address && length <= 0;
		record->strings_size = size + 2 + (length > 0 ? length - 1 : 0);
	}
	*(__u64 *)(out + (*(volatile __u16 *)&record->strings_size & 0x3fff)) = 0;
	return failures;
}

SEC("tp_btf/sys_enter")
int syscall_enter(__u64 *context)
{
	__u64 number = context[1];

	if (number >= TRACER_SYSCALLS_MAX)
		return 0;
	const volatile struct syscall_settings *call = &syscalls[number];
	__u32 event = call->enter_event;

	if (!event-- || !recording)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct reservation place;

	/* 32-bit calls have other numbers. The kernel's own system-call tracepoints leave them out too. */
	if (!current_is_target(task) || TASK_IN_32_BIT_SYSCALL(task))
		return 0;
	if (!record_begin(&place, 0, task, event)) {
		count_lost(event);
		return 0;
	}
	__u64 *payload = (__u64 *)(place.record + 1);
	__u64 size = (1 + (call->argument_count & 7)) * sizeof(__u64);

	payload[0] = number;
	registers_save_arguments((const struct pt_regs *)context[0], payload + 1);
	place.record->payload_size = size;
	if (call->string_count) {
		struct unread_call unread = {.time_ns = place.record->time_ns, .number = number};
		__u64 key = (__u64)task;

		unread.failures = write_strings(place.record, (__u8 *)payload + size, call, payload + 1);
		if (unread.failures) {
			__builtin_memcpy(unread.arguments, payload + 1, sizeof(unread.arguments));
			place.record->flags = RECORD_STRINGS_UNREAD;
			__sync_fetch_and_add(&strings_unread, unread.failures);
			bpf_map_update_elem(&unread_calls, &key, &unread, BPF_ANY);
		}
		size += PADDED(place.record->strings_size);
	}
	record_end_with_stack(&place, task, sizeof(*place.record) + size);
	return 0;
}

static __always_inline void write_late_strings(struct task_struct *task, __u64 number, long result)
{
	const volatile struct syscall_settings *call = &syscalls[number];
	__u64 key = (__u64)task;
	struct unread_call *unread = bpf_map_lookup_elem(&unread_calls, &key);
	struct reservation place;

	if (!unread)
		return;
	bool memory_is_gone = call->exec_kind && !result;

	/* The kernel has put execve's path behind the new environment. */
	if (memory_is_gone && call->exec_kind == EXEC_BY_PATH) {
		unread->arguments[0] = task->mm->env_end;
		memory_is_gone = false;
	}
	if (unread->number == number && !memory_is_gone && record_begin(&place, 0, task, call->enter_event - 1)) {
		__u32 failures = write_strings(place.record, (__u8 *)(place.record + 1), call, unread->arguments);

		if (failures < unread->failures) {
			place.record->flags = RECORD_LATE_STRINGS;
			place.record->time_ns = unread->time_ns;
			__sync_fetch_and_add(&strings_recovered, unread->failures - failures);
			record_end(&place, sizeof(*place.record) + PADDED(place.record->strings_size));
		} else {
			record_end(&place, 0);
		}
	}
	bpf_map_delete_elem(&unread_calls, &key);
}

SEC("tp_btf/sys_exit")
int syscall_exit(__u64 *context)
{
	__u64 number = REGISTERS_SYSCALL((const struct pt_regs *)context[0]);

	OPAQUE(number);
	if (number >= TRACER_SYSCALLS_MAX)
		return 0;
	__u32 event = syscalls[number].exit_event, has_strings = syscalls[number].string_count;

	if (!event && !has_strings)
		return 0;
	struct task_struct *task = bpf_get_current_task_btf();
	struct reservation place;

	if (!current_is_target(task) || TASK_IN_32_BIT_SYSCALL(task))
		return 0;
	if (has_strings)
		write_late_strings(task, number, (long)context[1]);
	if (!event-- || !recording)
		return 0;
	if (!record_begin(&place, 0, task, event)) {
		count_lost(event);
		return 0;
	}
	__u64 *payload = (__u64 *)(place.record + 1);

	payload[0] = number;
	payload[1] = context[1];
	place.record->payload_size = 2 * sizeof(__u64);
	record_end_with_stack(&place, task, sizeof(*place.record) + 2 * sizeof(__u64));
	return 0;
}

/* A direct load past the end of the shortest tracepoint would be refused when the program is attached to it. */
static __always_inline __u32 read_field(const void *context, __u32 offset)
{
	__u32 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), context + offset);
	return value;
}

static __always_inline bool names_a_target(const void *context, const volatile struct tracepoint_settings *tracepoint)
{
	for (int index = 0; index < TRACEPOINT_SUBJECTS_MAX && tracepoint->subjects[index]; index++)
		if (tid_is_target(read_field(context, tracepoint->subjects[index])))
			return true;
	return false;
}

/* Leaves out the first 8 bytes, which here are a kernel pointer and not the common_* fields. */
static __always_inline __u64 write_payload(const void *context, const volatile struct tracepoint_settings *tracepoint,
					   struct event_record *record)
{
	volatile __u32 *end = &record->size;

	*end = tracepoint->fixed_size;
	for (int index = 0; index < TRACEPOINT_LOCATORS_MAX && tracepoint->locators[index]; index++) {
		__u32 locator = tracepoint->locators[index], offset = locator & ~LOCATOR_RELATIVE;
		__u32 location = read_field(context, offset);
		__u32 data_end = (location & 0xffff) + (location >> 16) + (locator / LOCATOR_RELATIVE) * (offset + 4);

		if (data_end > *end)
			*end = data_end;
	}
	__u64 size = *end - 8;
	__u8 *payload = (__u8 *)(record + 1);

	OPAQUE(size);
	if (size > TRACEPOINT_PAYLOAD_MAX)
		size = TRACEPOINT_PAYLOAD_MAX;
	bpf_probe_read_kernel(payload, size, context + 8);
	*(__u64 *)(payload + size) = 0;
	record->payload_size = size;
	return PADDED(size);
}

/* Always returns 1. The kernel ANDs all programs' results, so 0 would hide the event from every other tracer. */
SEC("tracepoint")
int any_tracepoint(void *context)
{
	__u64 event = bpf_get_attach_cookie(context);
	struct task_struct *task = bpf_get_current_task_btf();
	struct reservation place;

	if (!recording || event >= TRACER_EVENTS_MAX)
		return 1;
	const volatile struct tracepoint_settings *tracepoint = &tracepoints[event];
	bool is_target = current_is_target(task);

	/* Follows tasks that were moved into the cgroup or out of it. */
	if (settings.target == TARGET_CGROUP)
		mark(task->pid, is_target);
	if (!is_target && !names_a_target(context, tracepoint))
		return 1;
	if (!record_begin(&place, settings.rings_per_cpu - 1, task, event)) {
		count_lost(event);
		return 1;
	}
	__u64 size = sizeof(*place.record) + write_payload(context, tracepoint, place.record);

	bpf_get_current_comm((__u8 *)place.record + size, RECORD_COMM_SIZE);
	size += RECORD_COMM_SIZE;
	place.record->flags = RECORD_HAS_COMM;
	if (!is_target) {
		place.record->flags |= RECORD_FOREIGN;
		record_end(&place, size);
		return 1;
	}
	if (settings.stacks != STACKS_NONE && tracepoint->has_kernel_stack) {
		long written = bpf_get_stack(context, (__u8 *)place.record + size, 127 * sizeof(__u64), 0);

		if (written > 0) {
			place.record->kernel_frame_count = (__u64)written / sizeof(__u64);
			size += written;
		}
	}
	record_end_with_stack(&place, task, size);
	return 1;
}
