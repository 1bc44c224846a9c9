#include "service/retention.h"

#include "base/clock.h"
#include "base/log.h"
#include "service/sessions.h"
#include "service/task.h"
#include "spool/trimming.h"

#include <sys/param.h>

enum { INTERVAL_MS = 10000 };

struct quota {
	uint32_t uid;
	struct allowance allowance;
	int64_t spent; /* when the measurement began */
};

struct measurement {
	struct retention *retention;
	struct room room;
	int64_t spent;
	size_t quota_count;
	retention_waiters waiters;
};

struct saving {
	struct retention *retention;
	int_vector folders;
};

struct allowance *retention_allowance(struct retention *retention, const struct session *session)
{
	if (!session_has_quota(session))
		return &retention->spool;
	vector_for_each(quota, &retention->quotas)
		if ((*quota)->uid == session->owner_uid)
			return &(*quota)->allowance;
	struct quota *quota = NEW(struct quota);

	*quota = (struct quota){session->owner_uid, {.cause = "", .wider = &retention->spool}};
	vector_push(&retention->quotas, quota);
	return &quota->allowance;
}

static void measure(void *context)
{
	room_make(&((struct measurement *)context)->room);
}

static void set_allowances(const struct measurement *measurement)
{
	struct retention *retention = measurement->retention;
	const struct room *room = &measurement->room;

	struct allowance_terms terms = room_terms(room);

	retention->used = room->used;
	terms.spent = measurement->spent;
	allowance_set(&retention->spool, terms);
	for (size_t index = 0; index < measurement->quota_count; index++) {
		struct quota *quota = retention->quotas.items[index];

		terms = room_terms_for(room, quota->uid);
		terms.spent = quota->spent;
		allowance_set(&quota->allowance, terms);
	}
}

static void finish_measurement(void *context)
{
	AUTO_FREE struct measurement *measurement = context;
	struct retention *retention = measurement->retention;

	set_allowances(measurement);
	vector_for_each(measured, &measurement->room.sessions) {
		if (measured->context)
			session_end_tending(measured->context, measured);
		free(measured->name);
	}
	vector_for_each(waiter, &measurement->waiters)
		waiter->done(waiter->context);
	vector_free(&measurement->room.sessions);
	vector_free(&measurement->waiters);
	retention->is_measuring = false;
	if (retention->is_wanted_again)
		retention_refresh(retention, NULL, NULL);
	sessions_end_busy(retention->sessions);
}

void retention_refresh(struct retention *retention, void (*done)(void *context), void *context)
{
	struct sessions *sessions = retention->sessions;

	if (done)
		vector_push(&retention->waiters, {done, context});
	retention->is_wanted_again = retention->is_measuring;
	if (retention->is_measuring || (!retention->is_open && !retention->waiters.count))
		return;
	struct measurement *measurement = NEW(struct measurement);

	*measurement = (struct measurement){retention,
					    {&sessions->state, retention->limits},
					    allowance_spent(&retention->spool),
					    retention->quotas.count,
					    retention->waiters};
	retention->waiters = (retention_waiters){0};
	retention->is_measuring = true;
	vector_for_each(quota, &retention->quotas)
		(*quota)->spent = allowance_spent(&(*quota)->allowance);
	vector_for_each(session, &sessions->list)
		if ((*session)->phase != PHASE_STARTING)
			vector_push(&measurement->room.sessions, session_begin_tending(*session));
	sessions->busy_count++;
	task_run(sessions->loop, measure, finish_measurement, measurement);
}

static void remove_aged(const struct retention *retention)
{
	const struct sessions *sessions = retention->sessions;
	int64_t before_us = (clock_read_ns(CLOCK_REALTIME) - (int64_t)retention->keep_finished_ns) / 1000;

	for (size_t index = sessions->list.count; retention->keep_finished_ns && index-- > 0;) {
		struct session *session = sessions->list.items[index];
		int64_t end_us = json_get_integer(session->manifest, "end_unix_us");

		/* A session whose manifest cannot be read has no end, and stays. */
		if (session->phase != PHASE_STORED || session->capture || !end_us ||
		    MAX(end_us, json_get_integer(session->manifest, "created_unix_us")) > before_us ||
		    sessions_is_reserved(sessions, session->name))
			continue;
		log_about(LOG_LEVEL_NOTICE, "session-aged", session->name, "removing it, as keep-finished says");
		log_error(session_remove(session, NULL));
	}
}

static void save(void *context)
{
	struct saving *saving = context;

	vector_for_each(folder, &saving->folders)
		trimming_save_newest(*folder);
}

static void finish_saving(void *context)
{
	AUTO_FREE struct saving *saving = context;

	descriptors_close(&saving->folders);
	saving->retention->is_saving = false;
}

/* Apart from the measurement, which a slow disk must not hold up. */
static void save_running(struct retention *retention)
{
	struct saving saving = {retention};
	int folder;

	vector_for_each(session, &retention->sessions->list) {
		if (retention->is_saving || (*session)->phase != PHASE_RUNNING)
			continue;
		session_save_losses(*session);
		struct error *error = session_open_folder(*session, &folder);

		if (!error)
			vector_push(&saving.folders, folder);
		log_error(error);
	}
	if (!saving.folders.count)
		return;
	retention->is_saving = true;
	task_run(retention->sessions->loop, save, finish_saving, memory_copy(&saving, sizeof(saving)));
}

/* Short ages are looked at more often. */
static void tick(uv_timer_t *timer)
{
	struct retention *retention = timer->data;
	uint64_t interval_ns = MIN(INTERVAL_MS * NS_PER_MS, retention->keep_finished_ns / 8 ?: UINT64_MAX);
	bool has_running = false;

	vector_for_each(session, &retention->sessions->list) {
		if ((*session)->phase == PHASE_STORED)
			continue;
		has_running = true;
		interval_ns = MIN(interval_ns, (*session)->options.roll.age_ns / 8 ?: UINT64_MAX);
	}
	remove_aged(retention);
	if (has_running)
		retention_refresh(retention, NULL, NULL);
	if (uv_now(timer->loop) >= retention->save_ms) {
		retention->save_ms = uv_now(timer->loop) + INTERVAL_MS / 2;
		save_running(retention);
	}
	uv_timer_start(timer, tick, interval_ns / NS_PER_MS + 1, 0);
}

void retention_reschedule(struct retention *retention)
{
	if (retention->is_open)
		uv_timer_start(&retention->timer, tick, NS_PER_SECOND / 8 / NS_PER_MS, 0);
}

void retention_open(struct retention *retention, struct sessions *sessions)
{
	retention->sessions = sessions;
	retention->is_open = true;
	uv_timer_init(sessions->loop, &retention->timer);
	retention->timer.data = retention;
}

void retention_close(struct retention *retention)
{
	if (retention->is_open)
		uv_close((uv_handle_t *)&retention->timer, NULL);
	retention->is_open = false;
}

void retention_free(struct retention *retention)
{
	vector_for_each(quota, &retention->quotas)
		free(*quota);
	vector_free(&retention->quotas);
	vector_free(&retention->waiters);
}
