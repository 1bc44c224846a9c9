/* What perf's records say of processes, of the kernel, and of the files that name their code. */
#pragma once

#include "convert/import/perf/sample.h"

/* All zeroes but the header is an empty one. */
struct perf_changes {
	const struct perf_header *header;
	struct intern_table symbol_files;
};

bool perf_record_is_change(uint32_t type);
/* In the first pass: adds to the trace where the kernel was, and the JIT files that there may be. */
void perf_changes_survey(struct perf_changes *changes, struct perf_record record);
void perf_changes_apply(const struct perf_changes *changes, struct perf_record record, int64_t time_ns,
			struct stage *sink);
