#include "spool/allowance.h"

#include "base/timeline.h"

#include <sys/param.h>

static int64_t lendable(const struct allowance *allowance, int64_t wanted)
{
	int64_t reserve = allowance->reserve;

	return MAX(0, MIN(wanted, reserve));
}

static struct error *draw(struct allowance *allowance, int64_t size, int64_t loan_max)
{
	for (const struct allowance *next = allowance; next; next = next->wider)
		if (next->spent + size - lendable(next, loan_max) > next->limit)
			return error_of_kind(ERROR_LIMIT, "%s", next->cause);
	for (; allowance; allowance = allowance->wider) {
		int64_t loan = lendable(allowance, loan_max);

		allowance->unseen += loan_max;
		allowance->reserve -= loan;
		allowance->spent += size - loan;
	}
	return NULL;
}

struct error *allowance_take(struct allowance *allowance, uint64_t size)
{
	return draw(allowance, (int64_t)size, 0);
}

struct error *allowance_borrow(struct allowance *allowance, uint64_t size)
{
	return draw(allowance, (int64_t)size, (int64_t)size);
}

void allowance_settle(struct allowance *allowance, uint64_t size)
{
	for (; allowance; allowance = allowance->wider)
		allowance->unseen -= (int64_t)size;
}

int64_t allowance_spent(const struct allowance *allowance)
{
	return allowance->spent - allowance->unseen;
}

uint64_t allowance_segment_size(const struct allowance *allowance)
{
	uint64_t size = UINT64_MAX;

	for (; allowance; allowance = allowance->wider) {
		uint64_t own = allowance->segment_size;

		size = own && own < size ? own : size;
	}
	return size;
}

void allowance_set(struct allowance *allowance, int64_t spent, struct allowance_terms terms)
{
	allowance->cause = terms.cause;
	allowance->limit = saturated_sum(spent, terms.left);
	allowance->reserve = terms.reserve;
	allowance->segment_size = terms.segment_size;
}
