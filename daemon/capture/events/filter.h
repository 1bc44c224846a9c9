/* --filter: compiled into tables for the BPF programs, and applied here to samples, which pass through none, and to
 * operations, which the daemon completes. */
#pragma once

#include "capture/events/catalog.h"
#include "capture/tracer/bpf/shared.h"
#include "expression/names.h"

/* All zeroes is one that takes everything. */
struct filter {
	struct expression expression;
	VECTOR(struct filter_comparison) comparisons;
	VECTOR(struct filter_operand) operands; /* for each event and comparison */
	bool reads_strings, reads_comm;
};

/* Even after a failure, the filter is to be freed. */
struct error *filter_compile(struct filter *filter, const char *text, const capture_event_vector *events);
/* Whether the enter of this call can be judged only at its exit. */
bool filter_awaits_result(const struct filter *filter, size_t event);
/* A bit for each combination of the comparisons' outcomes. */
void filter_fill_verdicts(const struct filter *filter, uint8_t *out);
/* The record is followed by its payload and its strings. */
bool filter_takes_record(const struct filter *filter, const struct event_record *record, const char *comm);
void filter_free(struct filter *filter);
