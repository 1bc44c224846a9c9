#include "service/retention.h"

#include "base/clock.h"
#include "base/log.h"
#include "service/task.h"
#include "spool/trimming.h"

enum { INTERVAL_MS = 10000 };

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

static struct error *save(void *folders)
{
	vector_for_each(folder, (int_vector *)folders)
		trimming_save_newest(*folder);
	return NULL;
}

static void finish_saving(void *folders, struct error *error)
{
	descriptors_close(folders);
}

/* This is apart from the measurement, which a slow disk must not hold up. */
static void save_running(struct retention *retention)
{
	int folder;

	if (retention->saving.count)
		return;
	vector_for_each(session, &retention->sessions->list) {
		if ((*session)->phase != PHASE_RUNNING)
			continue;
		session_save_losses(*session);
		struct error *error = session_open_folder(*session, &folder);

		if (!error)
			vector_push(&retention->saving, folder);
		log_error(error);
	}
	if (retention->saving.count)
		task_run(retention->sessions->loop, save, finish_saving, &retention->saving);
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
		interval_ns = MIN(interval_ns, (uint64_t)(*session)->request.options.max_age_ns / 8 ?: UINT64_MAX);
	}
	remove_aged(retention);
	if (has_running)
		quotas_refresh(&retention->sessions->quotas, NULL, NULL);
	if (uv_now(timer->loop) >= retention->save_ms) {
		retention->save_ms = uv_now(timer->loop) + INTERVAL_MS / 2;
		save_running(retention);
	}
	uv_timer_start(timer, tick, interval_ns / NS_PER_MS + 1, 0);
}

void retention_reschedule(struct retention *retention)
{
	if (!retention->sessions->is_shutting_down)
		uv_timer_start(&retention->timer, tick, NS_PER_SECOND / 8 / NS_PER_MS, 0);
}

void retention_open(struct retention *retention, struct sessions *sessions)
{
	retention->sessions = sessions;
	uv_timer_init(sessions->loop, &retention->timer);
	retention->timer.data = retention;
}

void retention_close(struct retention *retention)
{
	uv_close((uv_handle_t *)&retention->timer, NULL);
}
