/* Gives each of CPython's code objects an id, and sends its name, file and table of lines to the daemon once. They are
 * copied at once, since the process may be gone a moment later. */
#pragma once

#include "capture/tracer/bpf/doorbell.bpf.h"

enum {
	PYTHON_CODE_HEAD_SIZE = 160,
	PYTHON_TEXT_HEAD_SIZE = 56,
	PYTHON_NAME_SIZE_MAX = 512,
	PYTHON_FILE_SIZE_MAX = 2048,
	PYTHON_SENT_BUCKETS = 8192,
	PYTHON_SENT_WAYS = 4,
	/* The interpreter's own file has objects in it, no further than this from its types. */
	PYTHON_IMAGE_REACH = 64 << 20,
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PYTHON_CODES_SIZE);
} python_codes SEC(".maps");

/* The ids that have been sent of late. A hash table could not safely be changed from the scheduler or an NMI. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, PYTHON_SENT_BUCKETS);
	__type(key, __u32);
	__type(value, __u64[PYTHON_SENT_WAYS]);
} sent_python_codes SEC(".maps");

struct python_draft {
	__u64 is_busy, size;
	__u8 head[PYTHON_TEXT_HEAD_SIZE + sizeof(__u64)];
	struct python_code code;
	__u8 texts[PYTHON_NAME_SIZE_MAX + PYTHON_FILE_SIZE_MAX + PYTHON_TABLE_SIZE_MAX];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct python_draft);
} python_drafts SEC(".maps");

/* Whose memory is read, and how it is laid out. */
struct python_reader {
	struct task_struct *sleeper; /* NULL for the current task */
	const struct python_process *process;
	struct python_thread *thread;
};

static __always_inline bool read_python(const struct python_reader *reader, bool is_asleep, void *out, __u64 size,
					__u64 address)
{
	return is_asleep ? !bpf_copy_from_user_task(out, size, (const void *)address, reader->sleeper, 0)
			 : !bpf_probe_read_user(out, size, (const void *)address);
}

/* The offset is one of the layout's. The bytes have room for a word at the limit. */
static __always_inline __u64 word_at(const __u8 *bytes, __u64 offset, const __u64 limit)
{
	LIMIT(offset, limit);
	return *(const __u64 *)(bytes + offset);
}

/* Appends a string or, for the table of lines, bytes. An object of another type gives an empty text. */
static __always_inline void copy_python_text(const struct python_reader *reader, bool is_asleep,
					     struct python_draft *draft, struct python_text *text, const __u64 size_max)
{
	const struct python_process *process = reader->process;
	const struct python_layout *layout = &process->layout;
	bool is_table = size_max == PYTHON_TABLE_SIZE_MAX;
	__u64 offset = *(volatile __u64 *)&draft->size, width = 1, data = layout->bytes_data;

	if (!read_python(reader, is_asleep, draft->head, is_table ? data & 63 : (layout->string_state + 4) & 63,
			 text->address))
		return;
	__u64 type = word_at(draft->head, layout->object_type, PYTHON_TEXT_HEAD_SIZE);
	bool is_usable = type == (is_table ? process->bytes_type : process->string_type);

	if (!is_table) {
		/* Three bits for the width of a character, one for a compact string, and one for ASCII. */
		__u64 state = word_at(draft->head, layout->string_state, PYTHON_TEXT_HEAD_SIZE) >>
			      (layout->string_kind_shift & 15);

		width = state & 7;
		data = state & 16 ? layout->ascii_data : layout->compact_data;
		is_usable &= state >> 3 & 1;
	}
	__u64 size = word_at(draft->head, layout->text_length, PYTHON_TEXT_HEAD_SIZE) * width * is_usable;

	LIMIT(size, size_max);
	LIMIT(offset, sizeof(draft->texts) - size_max);
	if (!read_python(reader, is_asleep, draft->texts + offset, size, text->address + data))
		return;
	text->size = size;
	text->width = width ?: 1;
	draft->size += size;
}

/* A page of the interpreter's file that nothing has touched cannot be read here, but the converter has that file. */
static __always_inline bool is_settled(const struct python_process *process, const struct python_text *text)
{
	return text->width | (text->address - process->code_type + PYTHON_IMAGE_REACH < 2 * PYTHON_IMAGE_REACH);
}

/* Says whether there is no need to try again. */
static __always_inline bool send_python_code(const struct python_reader *reader, bool is_asleep, const __u8 *head,
					     __u64 id, __s32 pid)
{
	const struct python_process *process = reader->process;
	const struct python_layout *layout = &process->layout;
	struct python_draft *draft = bpf_map_lookup_elem(&python_drafts, &(__u32){0});

	if (!draft || __sync_val_compare_and_swap(&draft->is_busy, 0, 1))
		return false;
	struct python_code *code = &draft->code;

	draft->size = 0;
	*code = (struct python_code){.id = id, .pid = pid, .minor_version = layout->minor_version};
	code->first_line = (__s32)word_at(head, layout->code_first_line, PYTHON_CODE_HEAD_SIZE);
	code->name.address = word_at(head, layout->code_name, PYTHON_CODE_HEAD_SIZE);
	code->file.address = word_at(head, layout->code_file, PYTHON_CODE_HEAD_SIZE);
	code->line_table.address = word_at(head, layout->code_line_table, PYTHON_CODE_HEAD_SIZE);
	copy_python_text(reader, is_asleep, draft, &code->name, PYTHON_NAME_SIZE_MAX);
	copy_python_text(reader, is_asleep, draft, &code->file, PYTHON_FILE_SIZE_MAX);
	copy_python_text(reader, is_asleep, draft, &code->line_table, PYTHON_TABLE_SIZE_MAX);
	__u64 size = *(volatile __u64 *)&draft->size;

	LIMIT(size, sizeof(draft->texts));
	bool is_done = send_quietly(&python_codes, PYTHON_CODES_SIZE, code, sizeof(*code) + size) &&
		       is_settled(process, &code->name) && is_settled(process, &code->file) &&
		       is_settled(process, &code->line_table);

	STORE_RELEASE(&draft->is_busy, 0);
	return is_done;
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* Gives 0 for what is no code object. Another may come to have its address, so the id depends on its content too.
 * `head` is room for the object's start. */
static __always_inline __u64 identify_python_code(const struct python_reader *reader, bool is_asleep, __u64 address,
						  __u8 *head, __s32 pid)
{
	const struct python_process *process = reader->process;
	const struct python_layout *layout = &process->layout;
	__u64 size = layout->code_line_table + sizeof(__u64), hash = mix(process->salt, address);

	LIMIT(size, PYTHON_CODE_HEAD_SIZE);
	if (!read_python(reader, is_asleep, head, size, address) ||
	    word_at(head, layout->object_type, PYTHON_CODE_HEAD_SIZE) != process->code_type)
		return 0;
	hash = mix(hash, word_at(head, layout->code_name, PYTHON_CODE_HEAD_SIZE));
	hash = mix(hash, word_at(head, layout->code_file, PYTHON_CODE_HEAD_SIZE));
	hash = mix(hash, word_at(head, layout->code_line_table, PYTHON_CODE_HEAD_SIZE));
	hash = mix(hash, word_at(head, layout->code_constants, PYTHON_CODE_HEAD_SIZE));
	hash = mix(hash, word_at(head, layout->code_first_line, PYTHON_CODE_HEAD_SIZE) << 32 |
				 (__u32)word_at(head, layout->code_version, PYTHON_CODE_HEAD_SIZE));
	__u64 id = hash >> PYTHON_CODE_SHIFT | 1ULL << (63 - PYTHON_CODE_SHIFT);
	__u32 bucket = id % PYTHON_SENT_BUCKETS;
	__u64 *sent = bpf_map_lookup_elem(&sent_python_codes, &bucket);

	if (!sent || sent[0] == id || sent[1] == id || sent[2] == id || sent[3] == id ||
	    !send_python_code(reader, is_asleep, head, id, pid))
		return id;
	for (int way = PYTHON_SENT_WAYS - 1; way > 0; way--)
		sent[way] = sent[way - 1];
	sent[0] = id;
	return id;
}
