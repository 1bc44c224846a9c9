/* What is to be asked about one JVM: each address that its records use and the segment has no note for. The JVM reuses
 * the memory of old code, so an address that stays in use is asked about again from time to time. Memory is bounded:
 * one that has been forgotten only gets a second note. */
#pragma once

#include "base/vector.h"

struct question {
	uint64_t address, method; /* of code and 0; or of an interpreted frame's bytecode and method */
	uint64_t time_ns;	  /* from which on the answer is needed */
	uint32_t stamp;		  /* of the answer that the spool has, or 0 */
};

typedef VECTOR(struct question) question_vector;

/* All zeroes is an empty one. */
struct questions {
	struct known_address *known;
	question_vector open;
};

void questions_note_use(struct questions *questions, uint64_t address, uint64_t method, uint64_t time_ns);
/* The caller frees the result. */
question_vector questions_take(struct questions *questions);
void questions_note_answer(struct questions *questions, const struct question *question, uint32_t stamp);
/* For a new segment, which has no notes. */
void questions_forget_answers(struct questions *questions);
void questions_free(struct questions *questions);
