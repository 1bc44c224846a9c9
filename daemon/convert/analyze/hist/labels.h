/* A histogram's numbers as a terminal shows them. */
#pragma once

#include "convert/analyze/hist/buckets.h"

struct label_style {
	bool is_time;	  /* in nanoseconds */
	exact_value step; /* labels that are this far apart must differ; or 0 */
};

/* Each gives a new string. */
char *label_value(struct label_style style, exact_value value);
/* A power of two from 1,024 on is shortened, as 4K or 1M. */
char *label_bound(struct label_style style, exact_value bound);
char *label_sum(struct label_style style, struct number sum);
