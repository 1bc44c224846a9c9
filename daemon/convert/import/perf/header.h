/* What a perf.data file says of itself: in a file's header and closing features, or in records of a pipe's stream. */
#pragma once

#include "convert/model/perf_format.h"
#include "convert/source/source.h"

/* One of the events that perf was recording. */
struct perf_attributes {
	uint32_t type;
	uint64_t config, period; /* the period is a frequency with ATTRIBUTE_FREQUENCY */
	uint64_t sample_type, read_format, branch_type, user_registers, interrupt_registers;
	uint32_t stack_copy_size;
	uint64_t flags;
	uint32_t name;	 /* a string, or 0 */
	bool is_off_cpu; /* its samples are the waits of `perf record --off-cpu` */
};

enum attribute_flag {
	ATTRIBUTE_INHERIT = 1 << 1,
	ATTRIBUTE_NO_USER = 1 << 4,
	ATTRIBUTE_NO_KERNEL = 1 << 5,
	ATTRIBUTE_NO_HYPERVISOR = 1 << 6,
	ATTRIBUTE_REPORTS_MAPPINGS = 1 << 8,
	ATTRIBUTE_FREQUENCY = 1 << 10,
	ATTRIBUTE_PRECISION = 3 << 15,
	ATTRIBUTE_ID_IN_ALL = 1 << 18,
	ATTRIBUTE_NO_HOST = 1 << 19,
	ATTRIBUTE_NO_GUEST = 1 << 20,
	ATTRIBUTE_MARKS_EXEC = 1 << 24,
};

/* Both are strings. */
struct perf_tracepoint {
	uint32_t name, format;
};

struct perf_header {
	struct source *source;
	struct pool *pool;
	bool is_big_endian, is_folder, is_pipe;
	struct bytes content;
	size_t data_start, data_end;
	VECTOR(struct perf_attributes) events;
	MAP(uint32_t) id_events;
	MAP(struct perf_tracepoint) tracepoints;
	id_vector build_ids; /* for each string that is a path */
	uint32_t processor;  /* a string */
	char *problem;	     /* why the file is not whole, or NULL */
};

/* Even after a failure, the header is to be freed. */
struct error *perf_header_read(struct perf_header *header, struct source *source, struct bytes content);
/* The event that has this id, or INTERN_MISSING. */
uint32_t perf_header_find_event(const struct perf_header *header, uint64_t id);
void perf_header_free(struct perf_header *header);
