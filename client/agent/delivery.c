#include "client/agent/delivery.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/quantity.h"

#define DELAY_MIN_NS (500 * NS_PER_MS)
#define DELAY_MAX_NS (30 * NS_PER_SECOND)

uint64_t back_off_fail(struct back_off *back_off)
{
	back_off->delay_ns = MIN(MAX(2 * back_off->delay_ns, DELAY_MIN_NS), DELAY_MAX_NS);
	/* So that a fleet does not come back all at once. */
	uint64_t wait_ns = back_off->delay_ns + arc4random_uniform(back_off->delay_ns / 4 / NS_PER_MS) * NS_PER_MS;

	back_off->until_ns = clock_now_ns() + wait_ns;
	return wait_ns;
}

static uint64_t *find_failure(const struct delivery *delivery, uint64_t series)
{
	vector_for_each(failed, &delivery->failed_series)
		if (*failed == series)
			return failed;
	return NULL;
}

/* Says whether the series had failed. */
static bool forget_failure(struct delivery *delivery, uint64_t series)
{
	uint64_t *failed = find_failure(delivery, series);

	if (failed) {
		size_t later_count = --delivery->failed_series.count - (failed - delivery->failed_series.items);

		memmove(failed, failed + 1, later_count * sizeof(*failed));
	}
	return failed;
}

static struct part *choose_part(const struct delivery *delivery)
{
	struct part *retried = NULL;
	const uint64_t *earliest = NULL;

	vector_for_each(part, &delivery->parts.list) {
		if (part->is_done)
			continue;
		const uint64_t *failure = find_failure(delivery, part->series);

		if (!failure)
			return part;
		if (!earliest || failure < earliest) {
			earliest = failure;
			retried = part;
		}
	}
	return retried;
}

uint64_t delivery_wait_ns(const struct delivery *delivery)
{
	bool is_retry = find_failure(delivery, choose_part(delivery)->series);
	uint64_t now_ns = clock_now_ns(),
		 until_ns = MAX(delivery->pause.until_ns, is_retry ? delivery->retry.until_ns : 0);

	return MAX(until_ns, now_ns) - now_ns;
}

static void note_failure(struct delivery *delivery, const struct part *part, const struct answer *answer)
{
	struct back_off *pause = &delivery->pause, *retry = &delivery->retry;

	if (forget_failure(delivery, part->series)) {
		back_off_fail(retry);
	} else {
		back_off_fail(pause);
		retry->delay_ns = MAX(retry->delay_ns, pause->delay_ns);
	}
	if (answer->retry_after_ns)
		pause->until_ns = MAX(pause->until_ns,
				      clock_now_ns() + answer->retry_after_ns + arc4random_uniform(DELAY_MIN_NS));
	vector_push(&delivery->failed_series, part->series);
	delivery->was_told_to_wait = answer->verdict == VERDICT_LATER && answer->status;
	delivery->counts.retries++;
}

static struct error *count_refusal(struct push_counts *counts, const struct part *part, const struct answer *answer)
{
	if (!answer->rejected_count || answer->rejected_count >= part->profile_count) {
		counts->refused_profiles += part->profile_count;
		counts->refused_records += part->record_count;
		return answer->error;
	}
	counts->profiles += part->profile_count - answer->rejected_count;
	counts->refused_profiles += answer->rejected_count;
	counts->uncertain_records += part->record_count;
	return error_wrap(answer->error, "%s of %s profiles were rejected, and the server does not say which",
			  count_text(answer->rejected_count).text, count_text(part->profile_count).text);
}

/* A server is likely to say the same of every request. */
static void log_warning(struct delivery *delivery, struct error *warning)
{
	if (warning && strcmp(warning->message, delivery->last_warning ?: "") != 0) {
		free(delivery->last_warning);
		delivery->last_warning = string_copy(warning->message);
		log_message("warning: %s", warning->message);
	}
	error_free(warning);
}

struct answer delivery_send_next(struct delivery *delivery, const char *source)
{
	struct part *part = choose_part(delivery);
	AUTO_JSON json_t *labels = part_choose_labels(part, delivery->settings->labels, source);
	AUTO_VECTOR byte_vector body = {0};
	struct answer answer = {.verdict = VERDICT_REFUSED,
				.error = delivery->settings->destination->encode(part, labels, &body)};

	delivery->sender = delivery->sender ?: sender_new(delivery->settings);
	if (!answer.error)
		answer = sender_post(delivery->sender, vector_bytes(&body));
	if (answer.verdict == VERDICT_LATER || answer.verdict == VERDICT_MISTAKEN) {
		note_failure(delivery, part, &answer);
		return answer;
	}
	if (answer.verdict == VERDICT_TAKEN) {
		delivery->counts.profiles += part->profile_count;
		delivery->counts.records += part->record_count;
		delivery->counts.bytes += body.count;
		log_warning(delivery, TAKE(answer.error));
	} else {
		answer.error = count_refusal(&delivery->counts, part, &answer);
	}
	part->is_done = true;
	delivery->pause = (struct back_off){0};
	if (forget_failure(delivery, part->series))
		delivery->retry = (struct back_off){0};
	return answer;
}

static bool has_waiting_part(const struct delivery *delivery, uint64_t series)
{
	vector_for_each(part, &delivery->parts.list)
		if (!part->is_done && part->series == series)
			return true;
	return false;
}

uint64_t delivery_expire(struct delivery *delivery, int64_t unix_ns)
{
	const struct part *last = NULL;
	uint64_t length_ns = 0;

	vector_for_each(part, &delivery->parts.list) {
		/* The parts of a window are dated a little apart, and go together. */
		bool is_of_last_window = last && last->start_ns == part->start_ns;

		if (part->is_done || (!is_of_last_window && part->unix_ns >= unix_ns - part->duration_ns))
			continue;
		length_ns += is_of_last_window ? 0 : part->duration_ns;
		delivery->counts.expired_profiles += part->profile_count;
		delivery->counts.expired_records += part->record_count;
		part->is_done = true;
		last = part;
		if (!has_waiting_part(delivery, part->series))
			forget_failure(delivery, part->series);
	}
	return length_ns;
}

void delivery_free(struct delivery *delivery)
{
	parts_free(&delivery->parts);
	vector_free(&delivery->failed_series);
	sender_free(delivery->sender);
	free(delivery->last_warning);
}
