/* An allowance is the number of bytes that may still be written. The service sets it after measuring the disk, and any
 * thread draws on it without a lock. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct allowance {
	_Atomic int64_t spent, limit; /* in bytes, since it was made */
	_Atomic int64_t unseen;	      /* of what was spent, the part that a measurement would miss */
	_Atomic int64_t reserve;      /* what rolling sessions can give up when the disk is next measured */
	_Atomic int64_t segment_size; /* at which their segments must end for that; 0 is any */
	const char *_Atomic cause;    /* what the limit is, in words that last */
	struct allowance *wider;      /* drawn on as well; or NULL */
};

/* What a measurement found. */
struct allowance_terms {
	int64_t left, reserve, segment_size;
	const char *cause;
};

/* These two take nothing when they fail. NULL is an allowance without a limit. */
struct error *allowance_take(struct allowance *allowance, uint64_t size);
/* Draws on the reserve first, for what cannot wait for space, such as a binary or a snapshot. */
struct error *allowance_borrow(struct allowance *allowance, uint64_t size);
/* What was borrowed is now where a measurement finds it, or is gone. */
void allowance_settle(struct allowance *allowance, uint64_t size);
/* What a measurement that begins now will find of all that was spent. */
int64_t allowance_spent(const struct allowance *allowance);
uint64_t allowance_segment_size(const struct allowance *allowance);
/* `spent` is what allowance_spent() gave when the measurement began. */
void allowance_set(struct allowance *allowance, int64_t spent, struct allowance_terms terms);
