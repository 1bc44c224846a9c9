/* Reduces a record's registers and its copy of the stack to what unwinding needs: the addresses of code, and addresses
 * within the copy. The rest is the program's data, which must not be stored, and would be most of the spool. */
#pragma once

#include "capture/stacks/code_map.h"
#include "capture/stacks/runtime_words.h"
#include "spool/record.h"

enum { REDUCER_MAPS = 16 };

/* All zeroes is a new one. It serves one thread. */
struct reducer {
	struct known_code {
		int pid;
		uint64_t round;
		const range_map *more_mappings;
		struct code_map map;
	} known[REDUCER_MAPS];
	uint64_t round;
};

/* The executable mappings that a process may have had at some time. Either may be NULL. */
struct process_code {
	const range_map *mappings, *more_mappings;
	const struct runtime_words *runtime_words; /* or NULL */
	bool is_withheld;			   /* nothing of the process may be recorded at that time */
};

/* To be called whenever the mappings of a process may have changed. */
static inline void reducer_forget(struct reducer *reducer)
{
	reducer->round++;
}

/* Appends the reduced record. The one that is given must have RECORD_HAS_REGISTERS. */
void reducer_append(struct reducer *reducer, const struct event_record *record, struct process_code code,
		    byte_vector *out);
void reducer_free(struct reducer *reducer);
