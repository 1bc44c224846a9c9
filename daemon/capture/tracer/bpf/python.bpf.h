/*
 * Walks the Python frames of a thread, which lie on the heap. The daemon says which processes run CPython, and how
 * their build lays things out. All that is read is untrusted, and bounded.
 *
 * A thread's state is found in the interpreters' lists, by its pthread_t. That holds while it has let go of the GIL,
 * which clears the thread-local variables, and needs no knowledge of the C library.
 */
#pragma once

#include "capture/tracer/bpf/python_code.bpf.h"

enum {
	PYTHON_STEPS_MAX = 2 * PYTHON_FRAMES_MAX,
	PYTHON_THREADS_MAX = 8192,
	PYTHON_WINDOW_SIZE = 1024,
	PYTHON_THREAD_HEAD_SIZE = 184,
	PYTHON_FRAME_HEAD_SIZE = 112,
	/* A thread that never runs Python looks for its state only now and then. */
	PYTHON_EAGER_SEARCHES = 32,
	PYTHON_SEARCH_INTERVAL_NS = 1000000,
	PYTHON_OWNER_INTERPRETER = 3, /* from 3.12 on, of the frames that mark an entry from C */
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, PYTHON_PROCESSES_MAX);
	__type(key, __s32);
	__type(value, struct python_process);
} python_processes SEC(".maps");

/* What changes during a walk is here, where the verifier does not follow it. It fits into a page. */
struct python_thread {
	__u64 is_busy;
	__u64 state, salt; /* the second says in which process the first was found */
	__u64 searched_ns;
	__u32 failed_searches;
	__s32 pid;
	__u64 thread_pointer, interpreter, frame;
	__u64 cframe; /* in 3.11 and 3.12, for the innermost call of the interpreter's loop; or 0 */
	__u64 window_start, window_end;
	__u64 code, code_id; /* of the frame before */
	__u8 window[PYTHON_WINDOW_SIZE + PYTHON_FRAME_HEAD_SIZE + sizeof(__u64)];
	__u8 code_head[PYTHON_CODE_HEAD_SIZE + sizeof(__u64)];
	/* The last walk's result. It stays while the task sleeps. */
	struct runtime_frames result;
	__u64 frames[PYTHON_FRAMES_MAX];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct python_thread);
} python_threads SEC(".maps");

/* Sets the frame, if the state is this thread's. Gives the next state in the list. */
static __always_inline __u64 read_thread_state(const struct python_reader *reader, bool is_asleep)
{
	const struct python_layout *layout = &reader->process->layout;
	struct python_thread *thread = reader->thread;
	__u64 size = layout->thread_id + sizeof(__u64);

	thread->frame = 0;
	LIMIT(size, PYTHON_THREAD_HEAD_SIZE);
	if (!read_python(reader, is_asleep, thread->window, size, thread->state))
		return 0;
	if (thread->thread_pointer - word_at(thread->window, layout->thread_id, PYTHON_THREAD_HEAD_SIZE) <=
	    PTHREAD_DISTANCE_MAX)
		thread->frame = word_at(thread->window, layout->thread_frame, PYTHON_THREAD_HEAD_SIZE);
	thread->cframe = layout->minor_version == 11 || layout->minor_version == 12 ? thread->frame : 0;
	if (thread->cframe)
		read_python(reader, is_asleep, &thread->frame, sizeof(__u64), thread->cframe + layout->cframe_frame);
	return word_at(thread->window, layout->thread_next, PYTHON_THREAD_HEAD_SIZE);
}

/* Before 3.12, a state that is made for a new thread has its maker's id at first, so one without a frame is passed. */
static __always_inline long search_step(const struct python_reader *reader, bool is_asleep)
{
	const struct python_layout *layout = &reader->process->layout;
	struct python_thread *thread = reader->thread;
	__u64 interpreter = thread->interpreter;

	if (thread->state) {
		__u64 next = read_thread_state(reader, is_asleep);

		if (thread->frame)
			return 1;
		thread->state = next;
		return 0;
	}
	return !interpreter ||
	       !read_python(reader, is_asleep, &thread->state, sizeof(__u64),
			    interpreter + layout->interpreter_threads) ||
	       !read_python(reader, is_asleep, &thread->interpreter, sizeof(__u64),
			    interpreter + layout->interpreter_next);
}

/* From 3.11 on, a frame's callers mostly lie just below it, so one read serves several. Gives NULL if it fails. */
static __always_inline const __u8 *read_frame(const struct python_reader *reader, bool is_asleep)
{
	const struct python_layout *layout = &reader->process->layout;
	volatile struct python_thread *thread = reader->thread;
	__u64 frame = thread->frame, end = frame + layout->frame_size;

	if (frame < thread->window_start || end > thread->window_end) {
		__u64 size = layout->frame_size + (layout->minor_version >= 11 ? frame % PAGE_SIZE : 0);

		LIMIT(size, PYTHON_WINDOW_SIZE);
		thread->window_start = end - size;
		thread->window_end = end;
		if (!read_python(reader, is_asleep, reader->thread->window, size, end - size))
			return NULL;
	}
	__u64 offset = frame - thread->window_start;

	LIMIT(offset, PYTHON_WINDOW_SIZE);
	return reader->thread->window + offset;
}

/* Without a GIL, each thread runs a copy of the bytecode. The list of copies starts with its length. */
static __always_inline __u64 bytecode_of(const struct python_reader *reader, bool is_asleep, const __u8 *frame,
					 __u64 code)
{
	const struct python_layout *layout = &reader->process->layout;
	__u64 index = (__u32)word_at(frame, layout->frame_copy, PYTHON_FRAME_HEAD_SIZE), address;

	if (!layout->code_copies)
		return code + layout->code_bytecode;
	read_python(reader, is_asleep, &address, sizeof(address), code + layout->code_copies);
	read_python(reader, is_asleep, &address, sizeof(address), address + (index + 1) * sizeof(address));
	return address;
}

/* A call of the loop shows its frame a moment before that is linked to its callers. Says whether there is a call
 * further out, and goes on from there. */
static __always_inline bool skip_unlinked_frame(const struct python_reader *reader, bool is_asleep)
{
	struct python_thread *thread = reader->thread;
	__u64 offset = reader->process->layout.cframe_frame, address;

	read_python(reader, is_asleep, &address, sizeof(address), thread->cframe + offset + sizeof(address));
	read_python(reader, is_asleep, &address, sizeof(address), address + offset);
	thread->cframe = 0;
	thread->frame = address;
	return address;
}

static __always_inline __u64 position_of(const struct python_layout *layout, const __u8 *frame, __u64 bytecode)
{
	__u64 word = word_at(frame, layout->frame_position, PYTHON_FRAME_HEAD_SIZE);
	/* Up to 3.10 it is a number, in 3.9 of bytes. Then it is a pointer. Both lie before the code at first. */
	__u64 position = layout->minor_version >= 11 ? (__u64)((__s64)(word - bytecode) >> 1) + 1
						     : (__u64)((__s64)(__s32)word >> (layout->minor_version == 9)) + 1;

	LIMIT(position, PYTHON_POSITION_UNKNOWN);
	return position;
}

/* A walk that stops before the frame is NULL is cut. */
static __always_inline long frame_step(const struct python_reader *reader, bool is_asleep)
{
	const struct python_layout *layout = &reader->process->layout;
	volatile struct python_thread *thread = reader->thread;
	const __u8 *frame = thread->frame ? read_frame(reader, is_asleep) : NULL;
	__u64 count = thread->result.count;

	if (!frame || count >= PYTHON_FRAMES_MAX)
		return 1;
	__u8 mark = word_at(frame, layout->frame_mark, PYTHON_FRAME_HEAD_SIZE);
	/* From 3.14 on, the low bits are a tag. */
	__u64 code = word_at(frame, layout->frame_code, PYTHON_FRAME_HEAD_SIZE) & ~3ULL;
	__u64 previous = word_at(frame, layout->frame_previous, PYTHON_FRAME_HEAD_SIZE);

	if (!previous && !count && thread->cframe && skip_unlinked_frame(reader, is_asleep))
		return 0;
	if (layout->minor_version >= 12 && mark >= PYTHON_OWNER_INTERPRETER) {
		__u64 inner = count - 1;

		LIMIT(inner, PYTHON_FRAMES_MAX - 1);
		thread->frames[inner] |= PYTHON_FRAME_IS_ENTRY;
		thread->frame = previous;
		return 0;
	}
	thread->frames[count] = position_of(layout, frame, bytecode_of(reader, is_asleep, frame, code))
					<< PYTHON_POSITION_SHIFT |
				((layout->minor_version < 11) | ((layout->minor_version == 11) & mark));
	if (code != thread->code) {
		thread->code = code;
		thread->code_id = identify_python_code(reader, is_asleep, code, reader->thread->code_head, thread->pid);
	}
	if (!thread->code_id)
		return 1;
	count = thread->result.count;
	LIMIT(count, PYTHON_FRAMES_MAX - 1);
	thread->frames[count] |= thread->code_id << PYTHON_CODE_SHIFT;
	thread->result.count++;
	/* From 3.12 on, a whole stack ends with the mark of an entry. */
	if (!previous && layout->minor_version >= 12)
		return 1;
	thread->frame = previous;
	return 0;
}

/* The helper that reads a sleeping task may appear only in programs that can sleep, so each step comes twice. */
static long search_own_state(__u64 index, const struct python_reader *reader)
{
	return search_step(reader, false);
}

static long search_sleepers_state(__u64 index, const struct python_reader *reader)
{
	return search_step(reader, true);
}

static long take_own_frame(__u64 index, const struct python_reader *reader)
{
	return frame_step(reader, false);
}

static long take_sleepers_frame(__u64 index, const struct python_reader *reader)
{
	return frame_step(reader, true);
}

static __always_inline void find_frame(struct python_reader *reader, bool is_asleep)
{
	struct python_thread *thread = reader->thread;

	thread->frame = 0;
	if (thread->salt == reader->process->salt && thread->state)
		read_thread_state(reader, is_asleep);
	if (thread->frame)
		return;
	__u64 now_ns = bpf_ktime_get_ns();

	if (thread->failed_searches >= PYTHON_EAGER_SEARCHES &&
	    now_ns - thread->searched_ns < PYTHON_SEARCH_INTERVAL_NS)
		return;
	thread->salt = reader->process->salt;
	thread->searched_ns = now_ns;
	thread->state = 0;
	read_python(reader, is_asleep, &thread->interpreter, sizeof(__u64), reader->process->first_interpreter);
	bpf_loop(PYTHON_THREADS_MAX, is_asleep ? search_sleepers_state : search_own_state, reader, 0);
	thread->failed_searches = thread->frame ? 0 : thread->failed_searches + 1;
}

/* Says whether the task's storage now has frames. */
static __always_inline bool walk_python(struct task_struct *task, __s32 pid, bool is_asleep)
{
	struct python_reader reader = {task, bpf_map_lookup_elem(&python_processes, &pid)};

	if (!reader.process)
		return false;
	struct python_thread *thread = reader.thread =
		bpf_task_storage_get(&python_threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	/* An interrupt's tracepoint may come in the middle of a walk. */
	if (!thread || __sync_val_compare_and_swap(&thread->is_busy, 0, 1))
		return false;
	thread->pid = pid;
	thread->thread_pointer = TASK_THREAD_POINTER(task);
	find_frame(&reader, is_asleep);
	thread->window_start = thread->window_end = thread->code = thread->code_id = 0;
	thread->result = (struct runtime_frames){.runtime = RUNTIME_PYTHON};
	bpf_loop(PYTHON_STEPS_MAX, is_asleep ? take_sleepers_frame : take_own_frame, &reader, 0);
	thread->result.is_cut = thread->frame != 0;
	STORE_RELEASE(&thread->is_busy, 0);
	return thread->result.count > 0;
}

/* It is a function of its own, so that the verifier checks it only once. */
__noinline int walk_own_python(__s32 pid)
{
	return walk_python(bpf_get_current_task_btf(), pid, false);
}

static __always_inline bool find_python_frames(const struct event_record *record)
{
	return shared.python_process_count && walk_own_python(record->pid);
}

/* Writes those of the task's last walk at that offset of the record. Returns their size. */
static __always_inline __u64 write_python_frames(struct task_struct *task, struct event_record *record, __u64 offset)
{
	struct python_thread *thread = bpf_task_storage_get(&python_threads, task, NULL, 0);
	struct runtime_frames *out = (struct runtime_frames *)((__u8 *)record + offset);

	if (!thread)
		return 0;
	__u64 count = thread->result.count;

	LIMIT(count, PYTHON_FRAMES_MAX);
	bpf_probe_read_kernel(out, sizeof(*out) + count * sizeof(__u64), &thread->result);
	out->count = count;
	record->flags |= RECORD_HAS_RUNTIME_FRAMES;
	return sizeof(*out) + count * sizeof(__u64);
}

/* Gives the offset after the frames, if the task has any. It is read back from the record, so that the verifier checks
 * what follows only once. */
static __always_inline __u64 append_python_frames(struct task_struct *task, struct event_record *record, __u64 offset,
						  bool has_frames)
{
	record->size = offset + (has_frames ? write_python_frames(task, record, offset) : 0);
	return *(volatile __u32 *)&record->size & 0x7ff8;
}
