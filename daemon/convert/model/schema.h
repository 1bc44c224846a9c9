/* A kind of event: its name, its weight, and how to get its fields out of a payload. */
#pragma once

#include "base/vector.h"
#include "convert/model/event.h"

enum value_kind { VALUE_NULL, VALUE_UNSIGNED, VALUE_SIGNED, VALUE_POINTER, VALUE_TEXT, VALUE_ARRAY };

struct value {
	enum value_kind kind;
	uint64_t number;    /* with its sign extended */
	struct bytes bytes; /* the text, or the array's elements */
	enum value_kind element_kind;
	uint32_t element_width;
};

enum weight_kind { WEIGHT_NONE, WEIGHT_CPU_NS, WEIGHT_COUNT };

struct schema {
	char *name;
	enum weight_kind weight;
	uint64_t period;       /* the weight that a record is meant to have, or 0 */
	uint64_t record_count; /* known before the first event flows */

	bool is_selected;
	bool is_tracepoint; /* kernel stacks start inside the tracer */
	bool has_callers;   /* user stacks are meant to be whole */
	bool has_stack_top; /* copies of the stack are meant only to repair the start of the frame-pointer chain */

	string_vector field_names;
	struct value (*read_field)(const struct schema *schema, const struct event *event, uint32_t field);
	void (*free_decoder)(void *decoder);
	void *decoder;
};

/* An integer or a pointer of 1 to 8 bytes; null where the bytes have ended. */
static inline struct value value_read(struct cursor *in, enum value_kind kind, uint32_t width)
{
	uint64_t number = cursor_integer(in, width), sign = 1ULL << (width * 8 - 1) % 64;

	return (struct value){in->overrun ? VALUE_NULL : kind, kind == VALUE_SIGNED ? (number ^ sign) - sign : number};
}
