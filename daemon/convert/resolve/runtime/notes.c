#include "convert/resolve/runtime/notes.h"

#include <limits.h>

struct runtime_note {
	byte_vector content;
	bool was_sought;
};

static struct runtime_note *note_of(struct runtime_notes *notes, uint64_t runtime, uint64_t key)
{
	uint64_t whole_key[] = {runtime, key};

	return map_slot(&notes->all, whole_key);
}

bool runtime_notes_apply(struct runtime_notes *notes, const struct process_change *change)
{
	if (change->file_offset >= sizeof(notes->runtimes) * CHAR_BIT)
		return false;
	struct runtime_note *note = note_of(notes, change->file_offset, change->start);
	bool is_first = !runtime_notes_have(notes, change->file_offset);

	notes->runtimes |= 1U << change->file_offset;
	if (bytes_are_equal(vector_bytes(&note->content), change->text))
		return is_first;
	note->content.count = 0;
	byte_vector_append(&note->content, change->text.data, change->text.size);
	return is_first || note->was_sought;
}

struct bytes runtime_notes_find(struct runtime_notes *notes, enum runtime_id runtime, uint64_t key)
{
	struct runtime_note *note = note_of(notes, runtime, key);

	note->was_sought = true;
	return vector_bytes(&note->content);
}

void runtime_notes_free(struct runtime_notes *notes)
{
	vector_for_each(note, &notes->all)
		vector_free(&note->content);
	map_free(&notes->all);
	*notes = (struct runtime_notes){0};
}
