/* Turns the samples of `perf record --off-cpu` into waits. There are two kinds of them.
 *
 * A total is the sum of one thread's waits with one stack. perf writes the totals after all else, with made-up times.
 * Each is sent when its thread exits, while the mappings that name its stack still hold, or else at the trace's end.
 *
 * Since Linux 6.16, a wait that is longer than a threshold has a sample of its own, with the time at which it ended.
 * That sample is taken in the thread that gives up the CPU, so both kinds now say in their raw data whose wait it is.
 */
#pragma once

#include "convert/import/perf/sample.h"

/* All zeroes is an empty one. */
struct perf_off_cpu {
	bool is_recorded;
	VECTOR(struct perf_total) totals;
	MAP(struct perf_total *) waiting; /* by pid and tid: a list of the totals that are still to be sent */
	size_t drained_count;		  /* of threads, at the trace's end */
};

/* Comes after the schemas of the header's events, which are the trace's from this one on. */
void perf_off_cpu_open(struct perf_off_cpu *off_cpu, const struct perf_header *header, uint32_t first_schema);
/* Replaces a sample's thread, period and call chain with those of the wait. */
void perf_off_cpu_unpack(const struct perf_off_cpu *off_cpu, const struct perf_header *header,
			 struct perf_sample *sample);

/* These three make up the first pass. */
void perf_off_cpu_note_thread(struct perf_off_cpu *off_cpu, struct perf_record record);
void perf_off_cpu_note_sample(struct perf_off_cpu *off_cpu, const struct perf_header *header, struct perf_record record,
			      const struct perf_sample *sample);
void perf_off_cpu_finish_survey(struct perf_off_cpu *off_cpu, const struct perf_header *header);

/* Each gives a total once, and NULL when there are no more: of the thread that a record of an exit names, or of any. */
const struct perf_sample *perf_off_cpu_next_at_exit(struct perf_off_cpu *off_cpu, struct perf_record exit);
const struct perf_sample *perf_off_cpu_next_at_end(struct perf_off_cpu *off_cpu);
void perf_off_cpu_free(struct perf_off_cpu *off_cpu);
