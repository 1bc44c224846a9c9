/* What a language runtime has said of one process, as it holds at the time that the stream has reached. All zeroes is
 * an empty one. */
#pragma once

#include "base/intern.h"
#include "base/runtime.h"
#include "convert/model/event.h"

struct runtime_notes {
	MAP(struct runtime_note) all;
	unsigned runtimes; /* a bit for each that has any */
};

/* Says whether anything that has been worked out from the notes may be out of date. */
bool runtime_notes_apply(struct runtime_notes *notes, const struct process_change *change);
/* The bytes are untrusted, and last until the next change. They are empty where there is no such note. */
struct bytes runtime_notes_find(struct runtime_notes *notes, enum runtime_id runtime, uint64_t key);
void runtime_notes_free(struct runtime_notes *notes);

static inline bool runtime_notes_have(const struct runtime_notes *notes, enum runtime_id runtime)
{
	return notes->runtimes >> runtime & 1;
}
