/* A tracefs `format` file as a list of typed fields. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>

/* The common_* fields take this much of every record. They are not listed. */
enum { TRACEPOINT_COMMON_SIZE = 8 };

enum field_storage {
	FIELD_SCALAR,
	FIELD_ARRAY,
	FIELD_DATA_LOC, /* a 32-bit word: length above, offset from the record's start below */
	FIELD_REL_LOC,	/* the same, with the offset from the word's end */
};

enum field_type { FIELD_UNSIGNED, FIELD_SIGNED, FIELD_POINTER, FIELD_TEXT };

struct tracepoint_field {
	char *name;
	char *c_type;
	uint32_t offset, size;
	/* Of one value. A system call's argument fills 8 bytes, of which only its C type's width means anything. */
	uint32_t width;
	enum field_storage storage;
	enum field_type type;
};

struct tracepoint_format {
	bool is_syscall, has_copies;
	VECTOR(struct tracepoint_field) fields;
};

/* A system call's list holds its arguments or its result alone: the number repeats the event's name, and the copies
 * of user memory that new kernels declare are not given to BPF programs. */
struct error *tracepoint_format_parse(const char *text, struct tracepoint_format *out);
/* With those copies, which perf's records have. */
struct error *tracepoint_format_parse_whole(const char *text, struct tracepoint_format *out);
/* Of a record without what its __data_loc and __rel_loc fields point to. */
uint32_t tracepoint_format_fixed_size(const struct tracepoint_format *format);
void tracepoint_format_free(struct tracepoint_format *format);
