/* The quota of the whole spool, and one for each restricted user. A refresh enforces the disk budget in a task, and
 * then gives each quota an allowance: the bytes that writers may add until the next refresh. */
#pragma once

#include "service/budget.h"

#include <uv.h>

/* These run on the loop, around each measurement. */
struct quotas_hooks {
	void (*begin)(void *context, struct budget *budget); /* adds the sessions */
	void (*apply)(struct budget_session *result);	     /* is called for each that has a context */
	void (*end)(void *context);
	void *context;
};

typedef VECTOR(struct quotas_waiter) quotas_waiters;

struct quotas {
	uv_loop_t *loop;
	struct quotas_hooks hooks;
	struct budget_limits limits;
	int64_t used; /* of the whole spool, when it was last measured */
	struct allowance spool;
	VECTOR(struct user_quota *) users;
	quotas_waiters waiters;
	bool is_measuring, is_wanted_again;
	bool is_closed; /* it then measures only for a waiter */
};

/* Measures soon. Calls back, unless `done` is NULL, when a measurement that began after this call is in force. */
void quotas_refresh(struct quotas *quotas, void (*done)(void *context), void *context);
/* The allowance lasts as long as the quotas. */
struct allowance *quotas_user_allowance(struct quotas *quotas, uint32_t uid);
void quotas_free(struct quotas *quotas);
