/* CPU samples, and the interval that each stands for. */
#pragma once

#include "convert/import/etl/events/kinds.h"

struct etl_sample {
	uint64_t period_ns, address;
	uint8_t is_in_dpc, is_in_isr, priority;
};

/* All zeroes is a new one. */
struct etl_samples {
	int64_t first_ticks; /* of the first record that tells the interval */
	uint64_t interval_ns;
	struct etl_sample current;
};

/* These two are for ETL_INTERVAL and ETL_INTERVAL_CHANGE: in the first pass, and in order of time. */
void etl_samples_survey(struct etl_samples *samples, enum etl_role role, const struct etl_record *record);
void etl_samples_apply(struct etl_samples *samples, const struct etl_record *record);
/* Says whether the trace has told the interval. */
bool etl_samples_add_schema(struct etl_samples *samples, struct trace *trace);
/* For an event that has its thread. */
void etl_samples_decode(struct etl_samples *samples, const struct etl_record *record, struct event *event);
