/* The fields of the scheduler's events. Linux's tracepoints call a thread's id its pid, and LTTng its tid. */
#pragma once

#include "base/text.h"
#include "convert/model/schema.h"

/* An id is ID_UNKNOWN, and a value null, where the event does not say. */
struct context_switch {
	int32_t previous_tid, next_tid;
	struct value previous_comm, next_comm, next_priority;
	struct value state; /* that the previous thread leaves in */
	const struct field *state_field;
};

/* For an event whose role is ROLE_SWITCH. */
static inline struct context_switch context_switch_read(const struct schema *schema, const struct event *event)
{
	struct context_switch change = {ID_UNKNOWN, ID_UNKNOWN};

	vector_for_each(field, &schema->fields) {
		bool is_next = string_starts_with(field->name, "next_");

		if (!is_next && !string_starts_with(field->name, "prev_"))
			continue;
		struct value value = schema_read(schema, event, field - schema->fields.items);
		const char *part = field->name + strlen("prev_");

		if (value.kind && (!strcmp(part, "pid") || !strcmp(part, "tid")))
			*(is_next ? &change.next_tid : &change.previous_tid) = (int32_t)value.number;
		else if (!strcmp(part, "comm"))
			*(is_next ? &change.next_comm : &change.previous_comm) = value;
		else if (is_next && !strcmp(part, "prio"))
			change.next_priority = value;
		else if (!is_next && !strcmp(part, "state"))
			change.state = value, change.state_field = field;
	}
	return change;
}

/* By the common_flags of a wake-up's tracepoint. That runs with interrupts off, so 0 says that they were not kept. */
static inline enum wake_kind wake_kind_of_flags(uint64_t flags)
{
	enum { IN_HARDIRQ = 0x08, IN_SOFTIRQ = 0x10, IN_NMI = 0x40 };

	if (!flags)
		return WAKE_UNKNOWN;
	return flags & (IN_HARDIRQ | IN_SOFTIRQ | IN_NMI) ? WAKE_INTERRUPT : WAKE_TASK;
}

/* For an event whose role is ROLE_WAKEUP. */
static inline int32_t woken_tid_read(const struct schema *schema, const struct event *event)
{
	struct value id = schema_read_named(schema, event, "pid");

	id = id.kind ? id : schema_read_named(schema, event, "tid");
	return id.kind ? (int32_t)id.number : ID_UNKNOWN;
}
