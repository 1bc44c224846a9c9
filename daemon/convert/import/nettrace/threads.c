#include "convert/import/nettrace/threads.h"

#include "base/varint.h"

#include <inttypes.h>

enum { ENTRY_NAME = 1, ENTRY_PID, ENTRY_TID, ENTRY_PAIR };
enum { FORGETS_THREADS = 1, FORGETS_METADATA = 2 };

struct nettrace_thread {
	struct nettrace_task task;
	uint32_t sequence; /* the last that is accounted for */
};

static uint32_t add_name(struct intern_table *names, struct bytes name)
{
	return name.size ? intern(names, name.data, name.size) + 1 : 0;
}

/* An id that no event can hold is not cut down: the thread is known by a name that has all of it. */
static void set_tid(struct intern_table *names, struct nettrace_task *task, uint64_t tid)
{
	AUTO_FREE char *name = tid > INT32_MAX && !task->name ? string_format("thread %" PRIu64, tid) : NULL;

	task->tid = tid > INT32_MAX ? ID_UNKNOWN : (int32_t)tid;
	task->name = task->name ?: add_name(names, bytes_of_string(name ?: ""));
}

static struct nettrace_task numbered(struct nettrace_threads *threads, struct nettrace_task task)
{
	task.number = intern(&threads->tasks, &task, offsetof(struct nettrace_task, number));
	return task;
}

static __attribute__((noinline)) struct nettrace_thread new_thread(struct nettrace_threads *threads, uint64_t id)
{
	struct nettrace_task task = {threads->header->pid, ID_UNKNOWN};

	if (threads->header->version < NETTRACE_PLAIN_VERSION)
		set_tid(threads->names, &task, id);
	return (struct nettrace_thread){numbered(threads, task)};
}

static void forget_threads(struct nettrace_threads *threads)
{
	numbering_clear(&threads->numbering);
	vector_free(&threads->threads);
}

static inline __attribute__((always_inline)) struct nettrace_thread *thread_of(struct nettrace_threads *threads,
									       uint64_t id)
{
	uint32_t number = numbering_find(&threads->numbering, id);

	if (number == threads->threads.count)
		vector_push(&threads->threads, new_thread(threads, id));
	return &threads->threads.items[number];
}

/* The numbers wrap around, so those of the half that lies behind are no loss. */
static void lose_up_to(struct nettrace_threads *threads, struct nettrace_thread *thread, uint32_t sequence)
{
	if (sequence - thread->sequence > INT32_MAX)
		return;
	threads->lost_count += sequence - thread->sequence;
	thread->sequence = sequence;
}

const struct nettrace_task *nettrace_threads_take_row(struct nettrace_threads *threads, const struct nettrace_row *row)
{
	struct nettrace_thread *writer = thread_of(threads, row->capture_thread);

	/* A new thread may have an ended one's id. */
	if (row->sequence != 1)
		lose_up_to(threads, writer, row->sequence - 1);
	writer->sequence = row->sequence;
	return row->thread == row->capture_thread ? &writer->task : &thread_of(threads, row->thread)->task;
}

/* Entries do not tell their size, so an unknown one hides the rest. */
static void read_entries(struct intern_table *names, struct cursor *in, struct nettrace_task *task)
{
	while (in->left) {
		uint8_t kind = cursor_u8(in);
		uint64_t id = kind == ENTRY_PID || kind == ENTRY_TID ? cursor_varint(in) : 0;

		if (!kind || kind > ENTRY_PAIR)
			return;
		if (kind == ENTRY_NAME)
			task->name = add_name(names, nettrace_take_string(in));
		if (kind == ENTRY_PID)
			task->pid = id > INT32_MAX ? ID_UNKNOWN : (int32_t)id;
		if (kind == ENTRY_TID)
			set_tid(names, task, id);
		for (int count = kind == ENTRY_PAIR ? 2 : 0; count; count--)
			nettrace_take_string(in);
	}
}

void nettrace_threads_read_new(struct nettrace_threads *threads, struct cursor *in)
{
	while (in->left) {
		struct cursor row = cursor_split(in, cursor_u16(in));
		struct nettrace_task task = {threads->header->pid, ID_UNKNOWN};
		uint64_t index = cursor_varint(&row);

		read_entries(threads->names, &row, &task);
		if (row.overrun)
			cursor_take(in, SIZE_MAX);
		else
			thread_of(threads, index)->task = numbered(threads, task);
	}
}

static struct nettrace_thread *read_last_sequence(struct nettrace_threads *threads, struct cursor *in)
{
	bool is_plain = threads->header->version >= NETTRACE_PLAIN_VERSION;
	uint64_t id = is_plain ? cursor_varint(in) : cursor_u64(in);
	uint32_t sequence = is_plain ? cursor_varint(in) : cursor_u32(in);
	struct nettrace_thread *thread = in->overrun ? NULL : thread_of(threads, id);

	if (thread)
		lose_up_to(threads, thread, sequence);
	return thread;
}

void nettrace_threads_read_ended(struct nettrace_threads *threads, struct cursor *in)
{
	for (struct nettrace_thread *thread; in->left && (thread = read_last_sequence(threads, in));)
		*thread = new_thread(threads, 0);
}

bool nettrace_threads_read_sequence_point(struct nettrace_threads *threads, struct cursor *in)
{
	cursor_u64(in); /* its time */
	uint32_t flags = threads->header->version >= NETTRACE_PLAIN_VERSION ? cursor_u32(in) : 0;

	for (uint32_t count = cursor_u32(in); count && !in->overrun; count--)
		read_last_sequence(threads, in);
	if (flags & FORGETS_THREADS)
		forget_threads(threads);
	return flags & FORGETS_METADATA;
}

void nettrace_threads_free(struct nettrace_threads *threads)
{
	forget_threads(threads);
	intern_table_free(&threads->tasks);
}
