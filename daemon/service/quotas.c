#include "service/quotas.h"

#include "service/task.h"

struct quotas_waiter {
	void (*done)(void *context);
	void *context;
};

struct user_quota {
	uint32_t uid;
	struct allowance allowance;
	int64_t spent; /* when the measurement began */
};

struct measurement {
	struct quotas *quotas;
	struct budget budget;
	int64_t spent;
	size_t user_count;
	quotas_waiters waiters;
};

struct allowance *quotas_user_allowance(struct quotas *quotas, uint32_t uid)
{
	vector_for_each(user, &quotas->users)
		if ((*user)->uid == uid)
			return &(*user)->allowance;
	struct user_quota *user = NEW(struct user_quota);

	*user = (struct user_quota){.uid = uid, .allowance = {.cause = "", .wider = &quotas->spool}};
	vector_push(&quotas->users, user);
	return &user->allowance;
}

static struct error *measure(void *context)
{
	budget_enforce(&((struct measurement *)context)->budget);
	return NULL;
}

static void finish_measurement(void *context, struct error *error)
{
	AUTO_FREE struct measurement *measurement = context;
	struct quotas *quotas = measurement->quotas;
	struct budget *budget = &measurement->budget;

	quotas->used = budget->used;
	allowance_set(&quotas->spool, measurement->spent, budget_terms(budget));
	for (size_t index = 0; index < measurement->user_count; index++) {
		struct user_quota *user = quotas->users.items[index];

		allowance_set(&user->allowance, user->spent, budget_terms_for(budget, user->uid));
	}
	vector_for_each(session, &budget->sessions) {
		if (session->context)
			quotas->hooks.apply(session);
		free(session->name);
	}
	vector_for_each(waiter, &measurement->waiters)
		waiter->done(waiter->context);
	vector_free(&budget->sessions);
	vector_free(&measurement->waiters);
	quotas->is_measuring = false;
	if (quotas->is_wanted_again)
		quotas_refresh(quotas, NULL, NULL);
	quotas->hooks.end(quotas->hooks.context);
}

void quotas_refresh(struct quotas *quotas, void (*done)(void *context), void *context)
{
	if (done)
		vector_push(&quotas->waiters, {done, context});
	quotas->is_wanted_again = quotas->is_measuring;
	if (quotas->is_measuring || (quotas->is_closed && !quotas->waiters.count))
		return;
	struct measurement *measurement = NEW(struct measurement);

	*measurement = (struct measurement){.quotas = quotas,
					    .budget.limits = quotas->limits,
					    .spent = allowance_spent(&quotas->spool),
					    .user_count = quotas->users.count,
					    .waiters = quotas->waiters};
	quotas->waiters = (quotas_waiters){0};
	quotas->is_measuring = true;
	vector_for_each(user, &quotas->users)
		(*user)->spent = allowance_spent(&(*user)->allowance);
	quotas->hooks.begin(quotas->hooks.context, &measurement->budget);
	task_run(quotas->loop, measure, finish_measurement, measurement);
}

void quotas_free(struct quotas *quotas)
{
	vector_for_each(user, &quotas->users)
		free(*user);
	vector_free(&quotas->users);
	vector_free(&quotas->waiters);
}
