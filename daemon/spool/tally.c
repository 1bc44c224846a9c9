#include "spool/tally.h"

#include <sys/param.h>

/* The keys in a description of the counts that are not by event. */
static const char *const counter_keys[COUNTER_KINDS] = {
	[COUNTER_SKIPPED] = "skipped",
	[COUNTER_THROTTLED] = "throttled",
	[COUNTER_STRINGS_UNREAD] = "unread_strings",
	[COUNTER_CHANGES_LOST] = "lost_process_changes",
	[COUNTER_UNSAMPLED_NS] = "unsampled_ns",
	[COUNTER_FILTERED] = "filtered",
	[COUNTER_WITHHELD] = "withheld_processes",
	[COUNTER_LATE_ATTACHMENTS] = "late_attachments",
	[COUNTER_TRIGGERS_SUPPRESSED] = "suppressed_triggers",
	[COUNTER_SHED_STACKS] = "shed_stacks",
};

void tally_drain(struct tally *tally, counter_vector *out)
{
	for (uint32_t kind = 0; kind < COUNTER_KINDS; kind++) {
		if (!tally->totals[kind])
			continue;
		if (kind >= COUNTER_PER_EVENT_KINDS)
			vector_push(out, {kind, 0, tally->totals[kind]});
		for (uint32_t event = 0; kind < COUNTER_PER_EVENT_KINDS && event < tally->events.count; event++)
			if (tally->events.items[event].counts[kind])
				vector_push(out, {kind, event, tally->events.items[event].counts[kind]});
		tally->totals[kind] = 0;
	}
	tally->events.count = 0;
}

static void add_number(json_t *object, const char *key, uint64_t value)
{
	json_set_integer(object, key, (int64_t)(json_get_integer(object, key) + value));
}

void counts_add(json_t *description, const json_t *counts, int sign)
{
	const char *key, *name;
	json_t *value, *number;

	json_object_foreach((json_t *)counts, key, value) {
		if (json_is_integer(value))
			add_number(description, key, sign * (uint64_t)json_integer_value(value));
		if (json_is_object(value) && !json_object_get(description, key))
			json_object_set_new(description, key, json_object());
		json_t *by_event = json_object_get(description, key);

		json_object_foreach(value, name, number) {
			add_number(by_event, name, sign * (uint64_t)json_integer_value(number));
			if (!json_get_integer(by_event, name) && !strcmp(key, "lost_by_event"))
				json_object_del(by_event, name);
		}
	}
}

void tally_describe(const struct tally *tally, const string_vector *event_names, json_t *description)
{
	const uint64_t *totals = tally->totals;
	json_t *kept = json_object(), *lost = json_object();

	for (size_t event = 0; event < event_names->count; event++) {
		struct event_tally counts =
			event < tally->events.count ? tally->events.items[event] : (struct event_tally){0};

		add_number(kept, event_names->items[event], counts.counts[COUNTER_RECORDS]);
		if (counts.counts[COUNTER_LOST])
			add_number(lost, event_names->items[event], counts.counts[COUNTER_LOST]);
	}
	json_object_set_new(description, "events", kept);
	json_set_integer(description, "records", (int64_t)totals[COUNTER_RECORDS]);
	json_set_integer(description, "lost", (int64_t)totals[COUNTER_LOST]);
	json_object_set_new(description, "lost_by_event", lost);
	for (size_t kind = 0; kind < COUNTER_KINDS; kind++)
		if (counter_keys[kind])
			json_set_integer(description, counter_keys[kind], (int64_t)totals[kind]);
	json_set_integer(description, counter_keys[COUNTER_STRINGS_UNREAD],
			 MAX(0, (int64_t)(totals[COUNTER_STRINGS_UNREAD] - totals[COUNTER_STRINGS_RECOVERED])));
}

void tally_add_described(struct tally *tally, const json_t *counts)
{
	for (size_t kind = 0; kind < COUNTER_KINDS; kind++)
		if (counter_keys[kind])
			tally->totals[kind] += json_get_integer(counts, counter_keys[kind]);
}

void tally_free(struct tally *tally)
{
	vector_free(&tally->events);
}
