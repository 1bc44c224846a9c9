#include "capture/tracer/wait_period.h"

#include "base/clock.h"

#include <sys/param.h>

enum {
	BUDGET_MIN = 40,
	BUDGET_MAX = 5000,
	/* Of a rolling session's size, for each wait. It leaves room for the samples and the binaries. */
	SIZE_PER_WAIT = 256,
	/* Records come in bursts, at the ticks, so a rate is measured over several. */
	PERIODS_MEASURED = 4,
	GROWTH_MAX = 16,
	/* Halving the period may double the records. */
	SHRINK_RATIO = 3,
};

#define CALM_NS (5 * NS_PER_SECOND)
#define PERIOD_MAX_NS (60 * NS_PER_SECOND)

struct wait_period wait_period_start(const struct session_options *options, uint64_t now_ns)
{
	int64_t budget = BUDGET_MAX;

	if (options->max_size && options->max_age_ns)
		budget = options->max_size / SIZE_PER_WAIT / (options->max_age_ns / NS_PER_SECOND);
	return (struct wait_period){.period_ns = options->wait_period_ns,
				    .asked_ns = options->wait_period_ns,
				    .budget_per_second = MIN(MAX(budget, BUDGET_MIN), BUDGET_MAX),
				    .start_ns = now_ns};
}

void wait_period_adjust(struct wait_period *period, uint64_t kept_count, uint64_t now_ns)
{
	uint64_t elapsed_ns = now_ns - period->start_ns;
	uint64_t measured_ns = MAX(MAX(elapsed_ns, NS_PER_SECOND), PERIODS_MEASURED * period->period_ns);
	uint64_t allowed = period->budget_per_second * (measured_ns / NS_PER_MS) / 1000, growth = 1;

	period->count += kept_count;
	while (period->count > allowed * growth && growth < GROWTH_MAX &&
	       period->period_ns * growth * 2 <= PERIOD_MAX_NS)
		growth *= 2;
	if (growth == 1 && elapsed_ns < MAX(measured_ns, CALM_NS))
		return;
	period->period_ns *= growth;
	if (period->count * SHRINK_RATIO < allowed)
		period->period_ns = MAX(period->period_ns / 2, period->asked_ns);
	period->start_ns = now_ns;
	period->count = 0;
}
