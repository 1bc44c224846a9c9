/* Histograms for a terminal. A few get a bar for each bucket. Many, and those of periods, get a line each, on which the
 * buckets run from left to right. */
#pragma once

#include "convert/analyze/hist/buckets.h"
#include "convert/model/pool.h"
#include "options/view.h"

struct drawing {
	const struct view *view;
	const struct pool *pool;
	const distributions *distributions;
	const struct buckets *buckets;
	const char *events; /* says which events the values are of */
};

/* There must be values. */
void drawing_append(byte_vector *out, const struct drawing *drawing);
