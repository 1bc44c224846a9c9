/* The numbers of perf.data that the kernel's headers lack, as in tools/perf/Documentation/perf.data-file-format.txt. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_MAGIC "PERFILE2"
#define PERF_TRACING_MAGIC "\x17\x08\x44tracing"
#define PERF_KERNEL_NAME "[kernel.kallsyms]"
/* In a call chain: the next entry is the cookie of a record that has the user's frames. */
#define PERF_CONTEXT_DEFERRED ((uint64_t)-640)

enum {
	PERF_PIPE_HEADER_SIZE = 16,
	PERF_FILE_HEADER_SIZE = 104,
	PERF_BUILD_ID_SIZE = 20,
	PERF_COMMON_SIZE = 8, /* of the common_* fields that a tracepoint's data starts with */
	PERF_MISC_HAS_BUILD_ID_SIZE = 1 << 15,
	PERF_MISC_LOST_BY_FILTER = 1 << 15,
	PERF_BRANCH_HAS_COUNTERS = 1 << 19,
};

enum perf_tool_record {
	PERF_DEFERRED_CHAIN = 22,
	PERF_TOOL_FIRST = 64,
	PERF_TOOL_ATTRIBUTES = 64,
	PERF_TOOL_EVENT_TYPE,
	PERF_TOOL_TRACING_DATA,
	PERF_TOOL_BUILD_ID,
	PERF_TOOL_FINISHED_ROUND,
	PERF_TOOL_AUXTRACE = 71,
	PERF_TOOL_STAT = 76,
	PERF_TOOL_EVENT_UPDATE = 78,
	PERF_TOOL_FEATURE = 80,
	PERF_TOOL_COMPRESSED,
	PERF_TOOL_FINISHED_INIT,
	PERF_TOOL_COMPRESSED_2,
	PERF_RECORD_TYPE_COUNT = 87,
};

enum perf_feature {
	PERF_FEATURE_TRACING_DATA = 1,
	PERF_FEATURE_BUILD_IDS,
	PERF_FEATURE_HOST_NAME,
	PERF_FEATURE_RELEASE,
	PERF_FEATURE_PROCESSOR = 6,
	PERF_FEATURE_COMMAND = 11,
	PERF_FEATURE_EVENTS = 12,
	PERF_FEATURE_FOLDER = 24,
	PERF_FEATURE_CLOCK = 29,
};
