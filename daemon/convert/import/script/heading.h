/* The line that starts a sample: COMM PID/TID [CPU] TIME: PERIOD EVENT: REST, of which `perf script -F` may leave out
 * any part. */
#pragma once

#include "base/cursor.h"

/* The time of a sum of waits, which has none. */
#define HEADING_MADE_UP_TIME INT64_MAX

struct heading {
	struct bytes comm, event;
	struct bytes text;  /* a tracepoint's fields */
	struct bytes frame; /* where there is no call chain, the sampled place */
	int32_t pid, tid, cpu;
	int64_t time_ns;
	uint64_t period;
	bool has_time, has_period, is_tracepoint;
	bool is_other_record; /* from --show-mmap-events and its kin */
};

/* Says whether it has a time, an event or a place, without which any line would do. */
bool heading_parse(struct bytes line, struct heading *out);
/* Where the last " (/" or " ([" is, which starts a module; or NULL. */
const uint8_t *text_find_module(struct bytes text);
/* The next run of bytes that are not blank. */
struct bytes cursor_word(struct cursor *in);
bool word_is_hex(struct bytes word);
/* Digits alone, that fit. */
bool word_parse_decimal(struct bytes word, uint64_t *out);
