#include "client/agent/delivery.h"

#include "base/clock.h"

/* Before compression. By default, Pyroscope's rate limiter never lets a request of more than 2 MiB pass. */
enum { REQUEST_SIZE_FULL = 1 << 20 };

#define DELAY_MIN_NS (500 * NS_PER_MS)
#define DELAY_MAX_NS (30 * NS_PER_SECOND)

static size_t count_next_parts(const struct delivery *delivery, uint64_t *record_count)
{
	size_t end =
		delivery->done_count < delivery->alone_until ? delivery->done_count + 1 : delivery->parts.list.count;
	size_t count = 0, size = 0;

	for (; delivery->done_count + count < end; count++) {
		const json_t *head = delivery->parts.list.items[delivery->done_count + count].head;

		size += json_get_integer(head, "raw_size");
		if (count && size > REQUEST_SIZE_FULL)
			break;
		*record_count += json_get_integer(head, "records");
	}
	return count;
}

struct answer delivery_send_next(struct delivery *delivery, const char *source)
{
	struct push_counts *counts = &delivery->counts;
	AUTO_VECTOR byte_vector body = {0};
	uint64_t record_count = 0;
	size_t count = count_next_parts(delivery, &record_count);

	delivery->sender = delivery->sender ?: sender_new(delivery->settings);
	parts_encode_request(delivery->parts.list.items + delivery->done_count, count, delivery->settings->labels,
			     source, &body);
	struct answer answer = sender_post(delivery->sender, vector_bytes(&body));

	if (answer.verdict == VERDICT_REFUSED && count > 1) {
		error_free(answer.error);
		delivery->alone_until = delivery->done_count + count;
		return delivery_send_next(delivery, source);
	}
	if (answer.verdict == VERDICT_TAKEN) {
		counts->profiles += count;
		counts->records += record_count;
		counts->bytes += body.count;
	} else if (answer.verdict == VERDICT_REFUSED) {
		counts->refused_profiles += count;
		counts->refused_records += record_count;
	} else {
		counts->retries++;
		return answer;
	}
	delivery->done_count += count;
	delivery->delay_ns = 0;
	return answer;
}

uint64_t delivery_back_off(struct delivery *delivery, uint64_t retry_after_ns)
{
	delivery->delay_ns = MIN(MAX(2 * delivery->delay_ns, DELAY_MIN_NS), DELAY_MAX_NS);
	/* So that a fleet does not come back all at once. */
	return MAX(delivery->delay_ns, retry_after_ns) +
	       arc4random_uniform(delivery->delay_ns / 4 / NS_PER_MS) * NS_PER_MS;
}

void delivery_forget_parts(struct delivery *delivery)
{
	parts_free(&delivery->parts);
	delivery->done_count = delivery->alone_until = 0;
}

void delivery_free(struct delivery *delivery)
{
	delivery_forget_parts(delivery);
	sender_free(delivery->sender);
}
