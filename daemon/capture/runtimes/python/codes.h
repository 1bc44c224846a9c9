/* Keeps the code objects that the BPF programs have sent, and writes each into every segment that has a frame of it. */
#pragma once

#include "capture/runtimes/runtimes.h"

/* All zeroes but the first member is an empty one. */
struct python_codes {
	struct runtimes *runtimes;
	struct ring_buffer *buffers;
	MAP(struct kept_code) kept; /* by id */
	size_t size;		    /* of the memory that those take */
};

/* For a tracer's ring buffer. */
struct error *python_codes_listen(struct python_codes *codes, int fd);
void python_codes_receive(struct python_codes *codes);
void python_codes_note_record(struct python_codes *codes, const struct event_record *record);
void python_codes_note_segment(struct python_codes *codes);
/* Forgets those of the processes for which the function gives false, or without one all. */
void python_codes_retain(struct python_codes *codes, bool (*is_followed)(void *context, int pid), void *context);
void python_codes_free(struct python_codes *codes);
