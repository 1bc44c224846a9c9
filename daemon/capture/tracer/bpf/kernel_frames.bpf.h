/*
 * The kernel's frames of the current task, for a program that runs in the scheduler. Unwinding them costs as much as
 * all the rest of a wait's record, and a thread mostly waits where it has waited before.
 *
 * So each CPU remembers some stacks, with the words that held their return addresses. A return address fixes where the
 * next one lies. If all those words are the same again, unwinding would therefore give the same frames.
 */
#pragma once

#include "capture/tracer/bpf/task_state.bpf.h"

enum {
	KNOWN_FRAMES_MAX = 32,
	KNOWN_WORDS_MAX = 40,
	COMPARED_WORDS_MAX = 256,
	/* Learning costs more than unwinding, and two stacks may take turns in one place. */
	MISSES_PER_LESSON = 8,
};

struct known_kernel_stack {
	__u32 frame_count, word_count;
	__u32 size; /* up to the last of the words */
	__u32 miss_count;
	__u64 frames[KNOWN_FRAMES_MAX], words[KNOWN_WORDS_MAX];
	__u8 places[KNOWN_WORDS_MAX]; /* in words, from the program's context up */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, KNOWN_KERNEL_STACKS); /* or 1, where the loader knows that waits are few */
	__type(key, __u32);
	__type(value, struct known_kernel_stack);
} known_kernel_stacks SEC(".maps");

struct kernel_stack_copy {
	__u64 address; /* room to turn a pointer into a number */
	__u64 words[COMPARED_WORDS_MAX];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct kernel_stack_copy);
} kernel_stack_copies SEC(".maps");

struct lesson {
	struct known_kernel_stack *known;
	struct kernel_stack_copy *copy;
};

static __always_inline bool is_known(const void *context, struct lesson *lesson)
{
	__u64 size = lesson->known->size;

	LIMIT(size, sizeof(lesson->copy->words));
	if (!size || bpf_probe_read_kernel(lesson->copy->words, size, context))
		return false;
	__u64 difference = 0;

	/* Places that are not in use repeat the first. */
	for (int index = 0; index < KNOWN_WORDS_MAX; index++)
		difference |= lesson->copy->words[lesson->known->places[index]] ^ lesson->known->words[index];
	return !difference;
}

/* A stale copy of a return address cannot be told from the real one, so both are noted. */
static long learn_word(__u64 place, struct lesson *lesson)
{
	struct known_kernel_stack *known = lesson->known;
	__u64 word = lesson->copy->words[place % COMPARED_WORDS_MAX], index = known->word_count;

	if ((__s64)word >= 0)
		return 0;
	for (int frame = 0; frame < KNOWN_FRAMES_MAX; frame++) {
		if (known->frames[frame] != word)
			continue;
		known->word_count = index + 1;
		OPAQUE(index);
		if (index >= KNOWN_WORDS_MAX)
			return 1;
		known->places[index] = place;
		known->words[index] = word;
		known->size = (place + 1) * sizeof(word);
		break;
	}
	return 0;
}

static long fill_unused_word(__u64 index, struct lesson *lesson)
{
	struct known_kernel_stack *known = lesson->known;

	if (index < KNOWN_WORDS_MAX && index >= known->word_count) {
		known->places[index] = known->places[0];
		known->words[index] = known->words[0];
	}
	return 0;
}

static __always_inline __u64 number_of_pointer(struct kernel_stack_copy *copy, const void *pointer)
{
	*(const void *volatile *)&copy->address = pointer;
	return *(volatile __u64 *)&copy->address;
}

/* In a system call the last return address is always the same, and the kernel may put a gap of random size before it.
 * So it is left out there. */
static __always_inline void learn_stack(const void *context, struct task_struct *task, struct lesson *lesson,
					const __u64 *frames, __u64 frames_size)
{
	struct known_kernel_stack *known = lesson->known;
	const struct pt_regs *registers = registers_of(task);
	__u64 size = number_of_pointer(lesson->copy, registers) - number_of_pointer(lesson->copy, context) -
		     (REGISTERS_MAY_BE_OF_INTERRUPT(registers) ? 0 : sizeof(__u64));

	known->size = known->word_count = 0;
	__builtin_memset(known->frames, 0, sizeof(known->frames));
	if (size > sizeof(lesson->copy->words) || frames_size > sizeof(known->frames))
		return;
	LIMIT(size, sizeof(lesson->copy->words));
	LIMIT(frames_size, sizeof(known->frames));
	if (bpf_probe_read_kernel(lesson->copy->words, size, context) ||
	    bpf_probe_read_kernel(known->frames, frames_size, frames))
		return;
	known->frame_count = frames_size / sizeof(__u64);
	bpf_loop(size / sizeof(__u64), learn_word, lesson, 0);
	bpf_loop(KNOWN_WORDS_MAX, fill_unused_word, lesson, 0);
	if (known->word_count > KNOWN_WORDS_MAX)
		known->size = 0;
}

/* Writes at most WAIT_KERNEL_FRAMES_MAX, and returns their number. The hint tells a task's kinds of wait apart. */
static __always_inline __u64 write_kernel_frames(void *context, struct task_struct *task, __u32 hint, __u64 *out)
{
	__u32 first = 0, key = (task->pid * 31 + REGISTERS_SYSCALL(registers_of(task)) * 7 + hint * 3 + (hint >> 8)) %
			       KNOWN_KERNEL_STACKS;
	struct lesson lesson = {bpf_map_lookup_elem(&known_kernel_stacks, &key),
				bpf_map_lookup_elem(&kernel_stack_copies, &first)};
	bool remembers = KERNEL_UNWINDS_BY_TABLE && !settings.samples_waits && lesson.known && lesson.copy;

	if (remembers && is_known(context, &lesson)) {
		for (int index = 0; index < KNOWN_FRAMES_MAX; index++)
			((volatile __u64 *)out)[index] = lesson.known->frames[index];
		return lesson.known->frame_count;
	}
	long written = bpf_get_stack(context, out, WAIT_KERNEL_FRAMES_MAX * sizeof(__u64), 0);

	if (written <= 0)
		return 0;
	if (remembers && lesson.known->miss_count++ % MISSES_PER_LESSON == 1)
		learn_stack(context, task, &lesson, out, written);
	return (__u64)written / sizeof(__u64);
}
