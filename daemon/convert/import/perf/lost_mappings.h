/* Decides which mappings are in doubt after the kernel has lost records. Reports of mappings share their rings with the
 * samples, and nothing reports a mapping again, so doubting all would spoil every profile that has only lost samples.
 *
 * Where perf has counted the lost reports apart from the samples, that count decides. Elsewhere, only the addresses
 * are in doubt at which a process has been seen to replace one file with another. */
#pragma once

#include "convert/import/perf/losses.h"

enum perf_doubt { DOUBT_NONE, DOUBT_REUSED_ADDRESSES, DOUBT_ALL };

/* All zeroes but for the header is an empty one. Times are by the recorder's clock. */
struct perf_lost_mappings {
	struct stage changes; /* gets all changes of processes, and passes them on to the sink */
	const struct perf_header *header;
	VECTOR(struct window) losses;
	enum perf_doubt doubt;

	/* Of the first pass. A time is 0 until there is one. */
	VECTOR(int64_t) cpu_times_ns; /* of each CPU's last record */
	int64_t last_ns, round_start_ns, last_round_start_ns;

	/* Of the second. */
	struct stage *sink;
	size_t begun_count; /* of losses */
	int64_t lost_until_ns;
	MAP(struct address_history) histories;
	bool has_hidden_any;
};

/* For every record of the first pass, in the file's order. */
void perf_lost_mappings_survey(struct perf_lost_mappings *lost, uint32_t type, const struct perf_sample *sample);
void perf_lost_mappings_finish_survey(struct perf_lost_mappings *lost, const struct perf_losses *losses);

/* Begins the second pass. */
void perf_lost_mappings_start(struct perf_lost_mappings *lost, struct stage *sink);
/* Comes before each record of the second pass. */
void perf_lost_mappings_advance(struct perf_lost_mappings *lost, int64_t time_ns);
void perf_lost_mappings_free(struct perf_lost_mappings *lost);
