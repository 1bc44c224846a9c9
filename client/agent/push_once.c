#include "client/agent/push_once.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/quantity.h"
#include "client/agent/delivery.h"
#include "client/agent/stopping.h"
#include "client/conversion.h"
#include "client/printing.h"

/* Pyroscope's default. */
#define AGE_MAX_NS (3600 * NS_PER_SECOND)

static struct error *explain_refusal(struct error *error, const struct delivery *delivery)
{
	const struct push_counts *counts = &delivery->counts;
	int64_t age_ns = clock_read_ns(CLOCK_REALTIME) - delivery->parts.list.items[0].unix_ns;
	uint64_t at_most = counts->refused_records + counts->uncertain_records;

	error = error_wrap(error, "%s%s of %s records were refused", counts->uncertain_records ? "up to " : "",
			   count_text(at_most).text, count_text(at_most + counts->records).text);
	return age_ns > AGE_MAX_NS ? error_advise(error, "the profile starts %s ago, so give --now, or --since -59m",
						  duration_text(age_ns).text)
				   : error;
}

static struct error *explain_failure(struct error *error, const struct delivery *delivery)
{
	const struct push_counts *counts = &delivery->counts;
	uint64_t done_count = counts->profiles + counts->refused_profiles, waiting_count = 0, waiting_records = 0;

	vector_for_each(part, &delivery->parts.list) {
		waiting_count += part->is_done ? 0 : part->profile_count;
		waiting_records += part->is_done ? 0 : part->record_count;
	}
	if (!done_count)
		return error;
	return error_wrap(error, "after %s of %s profiles, with %s records left", count_text(done_count).text,
			  count_text(done_count + waiting_count).text, count_text(waiting_records).text);
}

static struct error *deliver(struct delivery *delivery, const char *source)
{
	struct error *refusal = NULL;
	uint64_t failing_since_ns = 0;

	while (!delivery_is_done(delivery)) {
		struct answer answer = delivery_send_next(delivery, source);

		if (answer.verdict == VERDICT_TAKEN || answer.verdict == VERDICT_REFUSED) {
			refusal = error_first(refusal, answer.error);
			failing_since_ns = 0;
			if (!delivery_is_done(delivery))
				stopping_sleep(MIN(delivery_wait_ns(delivery), (uint64_t)delivery->settings->retry_ns),
					       -1);
			continue;
		}
		uint64_t now_ns = clock_now_ns(), retry_ns = delivery->settings->retry_ns;

		failing_since_ns = failing_since_ns ?: now_ns;
		uint64_t left_ns = retry_ns - MIN(retry_ns, now_ns - failing_since_ns);
		uint64_t wait_ns = MIN(delivery_wait_ns(delivery), left_ns);

		if (answer.verdict == VERDICT_LATER && answer.retry_after_ns > left_ns)
			answer.error = error_advise(answer.error, "it asks for a wait of %s, so raise --retry-for",
						    duration_text(answer.retry_after_ns).text);
		if (answer.verdict == VERDICT_MISTAKEN || !left_ns || answer.retry_after_ns > left_ns) {
			log_error(refusal ? explain_refusal(refusal, delivery) : NULL);
			return explain_failure(answer.error, delivery);
		}
		log_message("%s; trying again in %s", answer.error->message, duration_text(wait_ns).text);
		error_free(answer.error);
		stopping_sleep(wait_ns, -1);
	}
	return refusal ? explain_refusal(refusal, delivery) : NULL;
}

static void report(const struct delivery *delivery, json_t *description, bool as_json)
{
	const struct push_counts *counts = &delivery->counts;

	json_object_set_new(description, "pushed",
			    json_pack("{s:o, s:I, s:I, s:I}", "url", json_text(delivery->settings->url), "profiles",
				      (json_int_t)counts->profiles, "records", (json_int_t)counts->records, "bytes",
				      (json_int_t)counts->bytes));
	if (as_json)
		print_json(description);
	else
		log_message("pushed %s record%s to %s (%s profile%s, %s)", count_text(counts->records).text,
			    plural(counts->records), delivery->settings->url, count_text(counts->profiles).text,
			    plural(counts->profiles), size_text(counts->bytes).text);
}

struct error *push_once(const struct invocation *invocation)
{
	const char *source = invocation->operands.items[0];
	CLEANUP(push_settings_free) struct push_settings settings;
	CLEANUP(delivery_free) struct delivery delivery = {&settings};
	AUTO_CONVERSION struct conversion conversion = {0};
	AUTO_CLOSE int fd = -1;

	TRY(push_settings_parse(invocation, source, false, &settings));
	conversion.view = json_incref(settings.view);
	TRY(debug_downloads_open(&conversion.downloads, invocation));
	TRY(output_files_add_memory(&conversion.outputs, settings.destination->format, &fd));
	TRY(conversion_run_on_source(&conversion, invocation->socket_path, source));
	TRY(parts_open(&delivery.parts, fd));
	TRY(deliver(&delivery, source_is_file(source) ? basename(source)
						      : json_get_string(conversion.description, "name", source)));
	report(&delivery, conversion.description, invocation->wants_json);
	return NULL;
}
