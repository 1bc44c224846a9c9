/* Writes the note for an address on a stack: how to get past its frame, and what to call it. */
#pragma once

#include "convert/inspect/hotspot/layout.h"

struct jvm_question {
	uint64_t address; /* of machine code or, with a method, of bytecode */
	uint64_t method;
	uint32_t stamp; /* of the last answer, or 0 */
};

/* Gives a stamp, which is not 0 and changes with the answer. If that is the question's, the note may be left out. The
 * note is empty where nothing is known. */
uint32_t jvm_answer(struct jvm *jvm, struct jvm_question question, byte_vector *note);
