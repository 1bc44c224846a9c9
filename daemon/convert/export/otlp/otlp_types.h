/* An OTLP profile has one sample type, so an event's count and its weight are two profiles. This names their types. */
#pragma once

#include "convert/model/aggregator.h"
#include "convert/model/stream.h"

/* The records of one event with one thread, CPU and stack. */
struct otlp_sum_key {
	uint32_t schema, task, group, stack;
	int32_t cpu;
};

struct otlp_sum {
	SUM_BY(struct otlp_sum_key);
};

typedef AGGREGATOR(struct otlp_sum) otlp_sums;

/* Texts are ids of the pool's strings. A name of 0 means that there is no such type. It has no padding. */
struct otlp_type {
	uint32_t name, unit;
	uint64_t cpu_period_ns; /* for the types of CPU samples; else 0 */
};

struct otlp_event_types {
	struct otlp_type count, weight;
	uint64_t divisor; /* from the weight's unit to its type's */
};

/* For each schema. */
typedef VECTOR(struct otlp_event_types) otlp_types;

void otlp_types_choose(otlp_types *out, const struct stream *stream, const otlp_sums *sums);
