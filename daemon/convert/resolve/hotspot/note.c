#include "convert/resolve/hotspot/note.h"

struct hotspot_note hotspot_note_find(struct runtime_notes *notes, uint64_t key)
{
	struct cursor in = cursor_over(runtime_notes_find(notes, RUNTIME_HOTSPOT, key));
	uint64_t numbers[4];

	for (size_t index = 0; index < ARRAY_LENGTH(numbers); index++) {
		numbers[index] = cursor_hex(&in);
		cursor_take(&in, 1);
	}
	if (in.overrun || numbers[0] > HOTSPOT_FOREIGN)
		return (struct hotspot_note){.kind = HOTSPOT_UNKNOWN};
	return (struct hotspot_note){.kind = numbers[0],
				     .frame_size = numbers[1],
				     .flags = numbers[2],
				     .detail = numbers[3],
				     .lines = cursor_rest(&in)};
}

struct bytes hotspot_problem(struct runtime_notes *notes)
{
	return runtime_notes_find(notes, RUNTIME_HOTSPOT, RUNTIME_PROBLEM_KEY);
}
