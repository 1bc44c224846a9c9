#include "spool/expiry.h"

#include "base/timeline.h"

#define PREFIX "expired_"

static const char *const count_keys[] = {
	"lost",
	"lost_by_event",
	"skipped",
	"throttled",
	"unread_strings",
	"filtered",
	"unsampled_ns",
	"lost_process_changes",
	"withheld_processes",
	"late_attachments",
	"suppressed_triggers",
	"shed_stacks",
};

static bool is_nonzero(const json_t *value)
{
	return json_integer_value(value) || json_object_size(value);
}

static json_t *read_counts(const json_t *description, const char *prefix)
{
	json_t *counts = json_object();

	for (size_t index = 0; index < ARRAY_LENGTH(count_keys); index++) {
		AUTO_FREE char *key = string_format("%s%s", prefix, count_keys[index]);
		const json_t *value = json_object_get(description, key);

		if (is_nonzero(value))
			json_object_set_new(counts, count_keys[index], json_deep_copy(value));
	}
	return counts;
}

json_t *expiry_read_kept(const json_t *description)
{
	return read_counts(description, "");
}

json_t *expiry_read_expired(const json_t *description)
{
	return read_counts(description, PREFIX);
}

json_t *expiry_read_totals(const json_t *description)
{
	AUTO_JSON json_t *expired = expiry_read_expired(description);
	json_t *totals = expiry_read_kept(description);

	counts_add(totals, expired, 1);
	return totals;
}

bool expiry_is_known(const json_t *description)
{
	return json_object_get(description, PREFIX "lost");
}

void expiry_write(json_t *description, const json_t *expired)
{
	for (size_t index = 0; index < ARRAY_LENGTH(count_keys); index++) {
		AUTO_FREE char *key = string_format(PREFIX "%s", count_keys[index]);
		const json_t *value = json_object_get(expired, count_keys[index]);

		if (is_nonzero(value))
			json_object_set_new(description, key, json_deep_copy(value));
		else
			json_object_del(description, key);
	}
	json_set_integer(description, PREFIX "lost", json_get_integer(expired, "lost"));
}

void expiry_move(json_t *description, const json_t *expired)
{
	AUTO_JSON json_t *before = expiry_read_expired(description);

	counts_add(description, before, 1);
	counts_add(description, expired, -1);
	expiry_write(description, expired);
}

void expiry_copy(json_t *description, const json_t *source)
{
	AUTO_JSON json_t *expired = expiry_read_expired(source);

	for (size_t index = 0; index < ARRAY_LENGTH(count_keys); index++)
		json_object_set(description, count_keys[index], json_object_get(source, count_keys[index]));
	if (expiry_is_known(source))
		expiry_write(description, expired);
}

static int64_t set_excess(json_t *out, const char *key, const json_t *stated, const json_t *found)
{
	int64_t excess = saturated_difference(json_get_integer(stated, key), json_get_integer(found, key));

	if (excess <= 0)
		return 0;
	json_set_integer(out, key, excess);
	return excess;
}

json_t *counts_excess(const json_t *stated, const json_t *found)
{
	json_t *excess = json_object(), *by_event = json_object(), *count;
	json_t *stated_by_event = json_object_get(stated, "lost_by_event");
	const char *event;
	int64_t lost = 0;

	/* Unread strings are left out: their count falls when they are read at the call's exit. */
	for (size_t index = 0; index < ARRAY_LENGTH(count_keys); index++)
		if (!STRING_IS_ONE_OF(count_keys[index], "lost", "lost_by_event", "unread_strings"))
			set_excess(excess, count_keys[index], stated, found);
	json_object_foreach(stated_by_event, event, count)
		lost = saturated_sum(
			lost, set_excess(by_event, event, stated_by_event, json_object_get(found, "lost_by_event")));
	json_set_integer(excess, "lost", lost);
	json_object_set_new(excess, "lost_by_event", by_event);
	return excess;
}

void counts_raise(json_t *description, const json_t *least)
{
	AUTO_JSON json_t *excess = counts_excess(least, description);

	counts_add(description, excess, 1);
}
