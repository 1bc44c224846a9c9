#include "spool/allowance.h"

#include "base/timeline.h"

#include <sys/param.h>

#define LOAD(member) __atomic_load_n(&(member), __ATOMIC_RELAXED)
#define STORE(member, value) __atomic_store_n(&(member), value, __ATOMIC_RELAXED)

static int64_t lendable(const struct allowance *allowance, int64_t wanted)
{
	int64_t reserve = LOAD(allowance->reserve);

	return MAX(0, MIN(wanted, reserve));
}

static struct error *draw(struct allowance *allowance, int64_t size, int64_t loan_max)
{
	for (const struct allowance *next = allowance; next; next = next->wider)
		if (LOAD(next->spent) + size - lendable(next, loan_max) > LOAD(next->limit))
			return error_of_kind(ERROR_LIMIT, "%s", LOAD(next->cause));
	for (; allowance; allowance = allowance->wider) {
		int64_t loan = lendable(allowance, loan_max);

		__atomic_add_fetch(&allowance->unseen, loan_max, __ATOMIC_RELAXED);
		__atomic_sub_fetch(&allowance->reserve, loan, __ATOMIC_RELAXED);
		__atomic_add_fetch(&allowance->spent, size - loan, __ATOMIC_RELAXED);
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
		__atomic_sub_fetch(&allowance->unseen, (int64_t)size, __ATOMIC_RELAXED);
}

int64_t allowance_spent(const struct allowance *allowance)
{
	return LOAD(allowance->spent) - LOAD(allowance->unseen);
}

uint64_t allowance_segment_size(const struct allowance *allowance)
{
	uint64_t size = UINT64_MAX;

	for (; allowance; allowance = allowance->wider) {
		uint64_t own = LOAD(allowance->segment_size);

		size = own && own < size ? own : size;
	}
	return size;
}

void allowance_set(struct allowance *allowance, int64_t spent, struct allowance_terms terms)
{
	STORE(allowance->cause, terms.cause);
	STORE(allowance->limit, saturated_sum(spent, terms.left));
	STORE(allowance->reserve, terms.reserve);
	STORE(allowance->segment_size, terms.segment_size);
}
