/* Reads the notes that a capture has written about a JVM's code. docs/guides/java.md specifies them. */
#pragma once

#include "base/hotspot.h"
#include "convert/resolve/runtime/notes.h"

struct hotspot_note {
	enum hotspot_kind kind;
	uint64_t frame_size, flags, detail;
	struct bytes lines; /* one for each method, the innermost first */
};

/* Its kind is HOTSPOT_UNKNOWN if there is none. */
struct hotspot_note hotspot_note_find(struct runtime_notes *notes, uint64_t key);
/* Why the process's Java frames cannot be read; or nothing. */
struct bytes hotspot_problem(struct runtime_notes *notes);

/* Whether the process is a JVM whose frames the notes describe. */
static inline bool hotspot_is_described(struct runtime_notes *notes)
{
	return runtime_notes_have(notes, RUNTIME_HOTSPOT) && !hotspot_problem(notes).size;
}
