#include "capture/runtimes/python/codes.h"

#include "base/python.h"

#include <bpf/libbpf.h>

/* For an entry, its key and its slot in the table. */
enum { ENTRY_SIZE = 96 };

struct kept_code {
	uint64_t id;
	int32_t pid;
	uint32_t size;
	uint8_t *content;   /* NULL until it has come */
	uint64_t needed_ns; /* by the earliest record of this segment; or 0 */
};

static struct kept_code *code_of(struct python_codes *codes, uint64_t id, int32_t pid)
{
	struct kept_code *code = map_slot(&codes->kept, id);

	codes->size += code->id ? 0 : ENTRY_SIZE;
	code->id = id;
	code->pid = pid;
	return code;
}

/* It is dated just before its record, which may have been held back for long. */
static void write_code(struct python_codes *codes, const struct kept_code *code)
{
	if (code->content && code->needed_ns)
		runtimes_write_note(codes->runtimes, RUNTIME_PYTHON, code->pid, code->id, code->needed_ns - 1,
				    (struct bytes){code->content, code->size});
}

/* One comes again from each tracer, and when a part of it could not be read before. */
static int take_code(void *context, void *data, size_t size)
{
	struct python_codes *codes = context;
	const struct python_code *sent = data;
	struct kept_code *code = code_of(codes, sent->id, sent->pid);

	if (size <= code->size)
		return 0;
	free(code->content);
	codes->size += size - code->size;
	code->content = memory_copy(data, size);
	code->size = size;
	write_code(codes, code);
	return 0;
}

struct error *python_codes_listen(struct python_codes *codes, int fd)
{
	if (codes->buffers ? !ring_buffer__add(codes->buffers, fd, take_code, codes)
			   : (codes->buffers = ring_buffer__new(fd, take_code, codes, NULL)) != NULL)
		return NULL;
	return error_errno("cannot map the buffer of Python's code objects");
}

void python_codes_receive(struct python_codes *codes)
{
	if (codes->buffers)
		ring_buffer__consume(codes->buffers);
}

void python_codes_note_record(struct python_codes *codes, const struct event_record *record)
{
	const struct runtime_frames *head =
		(const struct runtime_frames *)((const uint8_t *)record + event_record_runtime_offset(record));
	const uint64_t *frames = (const uint64_t *)(head + 1);

	for (uint32_t index = 0; index < head->count; index++) {
		struct kept_code *code = code_of(codes, frames[index] >> PYTHON_CODE_SHIFT, record->pid);

		if (code->needed_ns && code->needed_ns <= record->time_ns)
			continue;
		code->needed_ns = record->time_ns;
		write_code(codes, code);
		/* It then goes into the spool ahead of the record, so that one who follows the session has it too. */
		if (!code->content)
			python_codes_receive(codes);
	}
}

void python_codes_note_segment(struct python_codes *codes)
{
	vector_for_each(code, &codes->kept)
		code->needed_ns = 0;
}

void python_codes_retain(struct python_codes *codes, bool (*is_followed)(void *context, int pid), void *context)
{
	typeof(codes->kept) before = codes->kept;

	codes->kept = (typeof(before)){0};
	codes->size = 0;
	vector_for_each(code, &before) {
		if (is_followed && is_followed(context, code->pid)) {
			*code_of(codes, code->id, code->pid) = *code;
			codes->size += code->size;
		} else {
			free(code->content);
		}
	}
	map_free(&before);
}

void python_codes_free(struct python_codes *codes)
{
	ring_buffer__free(codes->buffers);
	python_codes_retain(codes, NULL, NULL);
}
