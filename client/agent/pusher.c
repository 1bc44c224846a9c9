#include "client/agent/pusher.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/quantity.h"
#include "client/agent/metrics.h"
#include "client/agent/queue.h"
#include "client/agent/sessions.h"
#include "client/agent/stopping.h"

#include <pthread.h>

/* A window that cannot be converted must not hold up the rest for ever. */
enum { CONVERSION_TRIES_MAX = 5 };

/* While a series waits for its retry, later windows are taken for the sake of the others, until this much waits. */
enum { WAITING_SIZE_MAX = 16 << 20 };

/* A session that has stopped is soon noticed, whatever the interval. */
#define LOOK_INTERVAL_NS (2 * NS_PER_SECOND)
#define REMINDER_INTERVAL_NS (600 * NS_PER_SECOND)

struct pusher {
	const struct push_settings *settings;
	struct queue queue;
	struct delivery delivery;
	bool ends_with_session, has_thread, has_seen_session;
	pthread_t thread;
	uint64_t skipped_ns, wait_ns;
	int failed_conversions;
	bool server_fails;	      /* then taking the next window is no sign of recovery */
	bool has_unsaved_progress;    /* nothing more is sent until it is saved, or a restart would repeat that too */
	struct back_off own_failures; /* of the daemon, the converter or the state folder */
	char *logged_cause;	      /* NULL while all is well */
	uint64_t logged_ns;
	struct error *fatal_error;
};

static struct error *skip_to(struct pusher *pusher, int64_t time_ns, const char *cause)
{
	int64_t length_ns = time_ns - pusher->queue.position.converted_ns;

	if (length_ns <= 0)
		return NULL;
	TRY(queue_move(&pusher->queue, pusher->queue.position.created_unix_us, time_ns));
	pusher->skipped_ns += length_ns;
	log_message("push %s: skipped %s of the session, %s", pusher->settings->name, duration_text(length_ns).text,
		    cause);
	return NULL;
}

/* The session's time from which its records are young enough. */
static int64_t find_floor(const struct pusher *pusher, const json_t *session)
{
	int64_t end_ns = json_get_integer(session, "duration_ns");
	int64_t now_ns = session_is_running(session)
				 ? end_ns
				 : clock_read_ns(CLOCK_REALTIME) - json_get_integer(session, "start_unix_us") * 1000;

	return MIN(now_ns - (int64_t)pusher->settings->catch_up_ns, end_ns);
}

static struct error *catch_up(struct pusher *pusher, const json_t *session)
{
	int64_t created_unix_us = json_get_integer(session, "created_unix_us"),
		oldest_ns = json_get_integer(session, "oldest_ns");
	int64_t floor_ns = find_floor(pusher, session);

	if (created_unix_us != pusher->queue.position.created_unix_us) {
		TRY(queue_move(&pusher->queue, created_unix_us, MAX(floor_ns, oldest_ns)));
		log_message("push %s: begins with session %s, %s after its start", pusher->settings->name,
			    pusher->settings->source, duration_text(pusher->queue.position.converted_ns).text);
		return NULL;
	}
	TRY(skip_to(pusher, oldest_ns, "which rolled off before it was pushed"));
	return skip_to(pusher, floor_ns, "which is older than --catch-up");
}

/* The session had a break, or the window has rolled off since the session was listed. */
static struct error *pass_absent_window(struct pusher *pusher, int64_t end_ns)
{
	AUTO_JSON json_t *list = NULL;

	TRY(sessions_list(&list));
	int64_t oldest_ns = json_get_integer(sessions_find(list, pusher->settings->source), "oldest_ns");

	TRY(skip_to(pusher, MIN(oldest_ns, end_ns), "which rolled off before it was pushed"));
	return queue_move(&pusher->queue, pusher->queue.position.created_unix_us, end_ns);
}

static struct error *convert_window(struct pusher *pusher, const json_t *session, int64_t end_ns)
{
	AUTO_JSON json_t *view = json_deep_copy(pusher->settings->view);
	CLEANUP(converted_free) struct converted converted = NOT_CONVERTED;
	CLEANUP(parts_free) struct parts parts = {0};
	uint64_t start_ns = clock_now_ns();

	json_set_integer(view, "since_ns", pusher->queue.position.converted_ns);
	json_set_integer(view, "until_ns", end_ns);
	json_object_set_new(view, "whole_waits", json_true());
	struct error *error = sessions_convert(session, pusher->settings->destination->format, view, &converted);

	if (error && error->kind == ERROR_NO_SUCH_TIME) {
		error_free(error);
		return pass_absent_window(pusher, end_ns);
	}
	metrics_count_conversion(CONVERSION_FOR_PUSH, start_ns, error);
	TRY(error);
	TRY(skip_to(pusher, MIN(json_get_integer(converted.description, "oldest_ns"), end_ns),
		    "which rolled off before it was pushed"));
	TRY(parts_open(&parts, converted.fd));
	TRY(queue_add(&pusher->queue, parts.mapped, end_ns));
	if (json_get_integer(converted.description, "lost"))
		log_message("push %s: warning: the capture lost %s records around this window", pusher->settings->name,
			    count_text(json_get_integer(converted.description, "lost")).text);
	return NULL;
}

/* Ends the push, with an error or without, once no part waits. */
static struct error *end_push(struct pusher *pusher, struct error *error)
{
	pusher->wait_ns = LOOK_INTERVAL_NS;
	if (pusher->queue.position.has_parts) {
		error_free(error);
		return NULL;
	}
	pusher->fatal_error = error;
	stopping_begin();
	return NULL;
}

static struct error *take_window(struct pusher *pusher)
{
	AUTO_JSON json_t *list = NULL;

	TRY(sessions_list(&list));
	const json_t *session = sessions_find(list, pusher->settings->source);

	if (!session && pusher->has_seen_session && pusher->ends_with_session)
		return end_push(pusher, error_new("session '%s' was removed before its end was pushed",
						  pusher->settings->source));
	pusher->has_seen_session = session;
	/* A configured session is listed even before it has first been able to start. */
	if (!json_get_string(session, "start_time", NULL))
		return sessions_refuse_absent(pusher->settings->source);
	TRY(catch_up(pusher, session));
	int64_t start_ns = pusher->queue.position.converted_ns,
		end_ns = start_ns + (int64_t)pusher->settings->interval_ns;
	int64_t duration_ns = json_get_integer(session, "duration_ns");
	bool is_last_run = pusher->ends_with_session && !json_get_boolean(session, "configured");

	if (session_is_running(session) && duration_ns < end_ns + SETTLING_NS) {
		pusher->wait_ns = MIN(end_ns + SETTLING_NS - duration_ns, LOOK_INTERVAL_NS);
		return NULL;
	}
	if (start_ns >= duration_ns) {
		pusher->wait_ns = LOOK_INTERVAL_NS;
		return is_last_run ? end_push(pusher, NULL) : NULL;
	}
	end_ns = MIN(end_ns, duration_ns + 1);
	struct error *error = convert_window(pusher, session, end_ns);

	/* Only a configured session can come to have other events and fields. */
	if (error && (error->kind == ERROR_USAGE || error->kind == ERROR_NO_SUCH_EVENT) && is_last_run)
		return end_push(pusher, error);
	pusher->failed_conversions =
		error && error->kind == ERROR_FAILED && !error->system_code ? pusher->failed_conversions + 1 : 0;
	if (!error || pusher->failed_conversions < CONVERSION_TRIES_MAX)
		return error;
	AUTO_FREE char *cause = string_format("which cannot be converted: %s", error->message);

	error_free(error);
	pusher->failed_conversions = 0;
	return skip_to(pusher, end_ns, cause);
}

/* Or the profiles that a server never takes would pile up for ever. */
static void expire_old_parts(struct pusher *pusher)
{
	uint64_t before = pusher->delivery.counts.expired_records;
	uint64_t length_ns =
		delivery_expire(&pusher->delivery, clock_read_ns(CLOCK_REALTIME) - pusher->settings->catch_up_ns);

	if (!length_ns)
		return;
	pusher->skipped_ns += length_ns;
	log_message("push %s: skipped %s records in %s of the session, which the server did not take within --catch-up",
		    pusher->settings->name, count_text(pusher->delivery.counts.expired_records - before).text,
		    duration_text(length_ns).text);
}

static void note_failure(struct pusher *pusher, const struct error *error, uint64_t wait_ns)
{
	/* libcurl says how long each try took. */
	const char *time = strstr(error->message, " after ");
	char *cause = memory_copy(error->message, time ? (size_t)(time - error->message) : strlen(error->message));
	AUTO_FREE char *last_cause = TAKE(pusher->logged_cause);

	pusher->logged_cause = cause;
	if (last_cause && !strcmp(cause, last_cause) && clock_now_ns() - pusher->logged_ns < REMINDER_INTERVAL_NS)
		return;
	pusher->logged_ns = clock_now_ns();
	log_message("push %s: %s; trying again in %s", pusher->settings->name, error->message,
		    duration_text(wait_ns).text);
}

static void note_success(struct pusher *pusher)
{
	if (pusher->logged_cause)
		log_message("push %s: goes on", pusher->settings->name);
	free(TAKE(pusher->logged_cause));
}

static struct error *save_progress(struct pusher *pusher)
{
	struct error *error = queue_save(&pusher->queue);

	pusher->has_unsaved_progress = error;
	return error;
}

static struct error *send_part(struct pusher *pusher)
{
	struct delivery *delivery = &pusher->delivery;
	struct push_counts before = delivery->counts;
	size_t failed_count = delivery->failed_series.count;
	struct answer answer = delivery_send_next(delivery, pusher->settings->source);
	uint64_t refused = delivery->counts.refused_records - before.refused_records;
	uint64_t uncertain = delivery->counts.uncertain_records - before.uncertain_records;

	if (answer.verdict == VERDICT_REFUSED)
		log_error(error_wrap(answer.error, "push %s: dropped %s%s records, which were refused for good",
				     pusher->settings->name, uncertain ? "up to " : "",
				     count_text(refused + uncertain).text));
	pusher->server_fails = answer.verdict == VERDICT_LATER || answer.verdict == VERDICT_MISTAKEN;
	/* That other series pass is no news while one keeps failing. */
	if (delivery->failed_series.count < failed_count)
		note_success(pusher);
	if (!pusher->server_fails)
		return save_progress(pusher);
	if (stopping_sleep(0, -1)) {
		note_failure(pusher, answer.error, delivery_wait_ns(delivery));
		expire_old_parts(pusher);
	}
	error_free(answer.error);
	return delivery->counts.expired_profiles > before.expired_profiles ? save_progress(pusher) : NULL;
}

/* Where no server answers, the spool is the queue. */
static bool may_take_another_window(const struct delivery *delivery)
{
	size_t size = 0;

	vector_for_each(part, &delivery->parts.list)
		size += part->is_done ? 0 : part->whole.size;
	return delivery->was_told_to_wait && size < WAITING_SIZE_MAX;
}

static struct error *advance(struct pusher *pusher)
{
	struct delivery *delivery = &pusher->delivery;

	if (pusher->has_unsaved_progress)
		return save_progress(pusher);
	if (delivery_is_done(delivery))
		return pusher->queue.position.has_parts ? save_progress(pusher) : take_window(pusher);
	if (!delivery_wait_ns(delivery))
		return send_part(pusher);
	if (may_take_another_window(delivery))
		return take_window(pusher);
	pusher->wait_ns = UINT64_MAX;
	return NULL;
}

static void step(struct pusher *pusher)
{
	struct delivery *delivery = &pusher->delivery;

	pusher->wait_ns = 0;
	struct error *error = advance(pusher);

	if (error) {
		pusher->wait_ns = back_off_fail(&pusher->own_failures);
		if (stopping_sleep(0, -1))
			note_failure(pusher, error, pusher->wait_ns);
		error_free(error);
		return;
	}
	pusher->own_failures = (struct back_off){0};
	if (!pusher->server_fails && !delivery->failed_series.count)
		note_success(pusher);
	if (pusher->wait_ns && !delivery_is_done(delivery))
		pusher->wait_ns = MIN(pusher->wait_ns, delivery_wait_ns(delivery));
}

static void publish(const struct pusher *pusher)
{
	metrics_set_push((struct push_progress){pusher->settings, pusher->queue.position.created_unix_us,
						pusher->queue.position.pushed_ns, pusher->skipped_ns,
						pusher->delivery.counts});
}

static void *run(void *context)
{
	struct pusher *pusher = context;

	while (stopping_sleep(pusher->wait_ns, -1)) {
		step(pusher);
		publish(pusher);
	}
	return NULL;
}

/* A section of the configuration keeps its position when its protocol is changed. */
static struct error *drop_parts_of_other_protocol(struct pusher *pusher)
{
	const struct part *waiting = parts_first_waiting(&pusher->delivery.parts);
	const char *protocol = pusher->settings->destination->protocol;

	if (!waiting || !strcmp(json_get_string(waiting->head, "protocol", pyroscope_destination.protocol), protocol))
		return NULL;
	log_message("push %s: the protocol is now %s, so the time that was waiting is converted again",
		    pusher->settings->name, protocol);
	parts_free(&pusher->delivery.parts);
	return queue_move(&pusher->queue, pusher->queue.position.created_unix_us, pusher->queue.position.pushed_ns);
}

struct error *pusher_open(const struct push_settings *settings, const char *state_folder, bool ends_with_session,
			  struct pusher **out)
{
	struct pusher *pusher = *out = NEW(struct pusher);

	*pusher = (struct pusher){settings, NO_QUEUE, {settings}, ends_with_session};
	TRY(queue_open(&pusher->queue, state_folder, settings->name, &pusher->delivery.parts));
	TRY(drop_parts_of_other_protocol(pusher));
	publish(pusher);
	return NULL;
}

struct error *pusher_start(struct pusher *pusher)
{
	errno = pthread_create(&pusher->thread, NULL, run, pusher);
	pusher->has_thread = !errno;
	return pusher->has_thread ? NULL : error_errno("cannot start a thread");
}

struct error *pusher_close(struct pusher *pusher)
{
	if (pusher->has_thread)
		pthread_join(pusher->thread, NULL);
	struct error *error = pusher->fatal_error;

	if (!error && pusher->ends_with_session && (pusher->skipped_ns || pusher->delivery.counts.refused_profiles))
		error = error_new("a part of the session was refused or skipped, as told above");
	delivery_free(&pusher->delivery);
	queue_close(&pusher->queue);
	free(pusher->logged_cause);
	free(pusher);
	return error;
}
