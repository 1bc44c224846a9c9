/* Keeps every value of a field, by group and period, and then gives each histogram its values in order. That takes
 * eight bytes for each record, and makes percentiles exact. */
#pragma once

#include "convert/model/aggregator.h"
#include "convert/model/number.h"

/* On both processors, a long double holds every integer of 64 bits and every double exactly. */
typedef long double exact_value;

struct tally {
	exact_value value;
	uint64_t count;
};

/* The values of one group in one period. */
struct distribution {
	uint32_t group;
	int64_t period;
	uint64_t count, missing;      /* of the records with a value, and of those without */
	uint64_t clipped;	      /* of the first, those whose value is only the part that was captured */
	uint64_t group_count;	      /* `count`, over all periods */
	VECTOR(struct tally) tallies; /* in ascending order */
	struct number sum;
};

typedef VECTOR(struct distribution) distributions;

/* One list's values are of one form, and each stands for equally many records. */
struct value_list_key {
	int64_t period;
	uint64_t repeats;
	uint32_t group, form;
};

struct counted_list {
	SUM_BY(struct value_list_key); /* its weight is the number of clipped records */
};

/* All zeroes is an empty one. */
typedef AGGREGATOR(struct counted_list) value_store;

/* A record's value, which is NUMBER_NONE if it has none. */
struct observation {
	struct number number;
	uint32_t group;
	int64_t period;
	uint64_t repeats; /* of the records that it stands for */
	bool is_clipped;
};

void value_store_add(value_store *store, const struct observation *seen);
/* Empties the store. The group with the most values comes first, and a group's periods are in order. */
void value_store_distribute(value_store *store, distributions *out);
void distributions_free(distributions *list);

/* By nearest rank: the least value that at least so many thousandths of all do not exceed. There must be values. */
exact_value distribution_percentile(const struct distribution *distribution, unsigned thousandths);
double distribution_mean(const struct distribution *distribution);
/* An integer wherever the value is a whole number that a field or a bucket's bound can be. */
struct number number_of_exact(exact_value value);
