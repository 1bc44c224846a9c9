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

enum switch_part {
	SWITCH_NOTHING,
	SWITCH_PREVIOUS_TID,
	SWITCH_NEXT_TID,
	SWITCH_PREVIOUS_COMM,
	SWITCH_NEXT_COMM,
	SWITCH_NEXT_PRIORITY,
	SWITCH_STATE
};

/* Which fields of one schema have those. A stage that reads many switches keeps it. All zeroes is of no schema. */
struct switch_fields {
	bool omits_next_details; /* its owner needs neither the name nor the priority of the next thread */
	const struct schema *schema;
	size_t count;
	struct {
		uint32_t field;
		enum switch_part part;
	} items[8];
};

static inline enum switch_part switch_part_of(const char *name)
{
	if (STRING_IS_ONE_OF(name, "prev_pid", "prev_tid"))
		return SWITCH_PREVIOUS_TID;
	if (STRING_IS_ONE_OF(name, "next_pid", "next_tid"))
		return SWITCH_NEXT_TID;
	if (STRING_IS_ONE_OF(name, "prev_comm", "next_comm"))
		return *name == 'p' ? SWITCH_PREVIOUS_COMM : SWITCH_NEXT_COMM;
	if (!strcmp(name, "next_prio"))
		return SWITCH_NEXT_PRIORITY;
	return !strcmp(name, "prev_state") ? SWITCH_STATE : SWITCH_NOTHING;
}

static inline void switch_fields_find(struct switch_fields *fields, const struct schema *schema)
{
	fields->schema = schema;
	fields->count = 0;
	for (uint32_t field = 0; field < schema->fields.count && fields->count < ARRAY_LENGTH(fields->items); field++) {
		enum switch_part part = switch_part_of(schema->fields.items[field].name);

		if (part && !(fields->omits_next_details && (part == SWITCH_NEXT_COMM || part == SWITCH_NEXT_PRIORITY)))
			fields->items[fields->count++] = (typeof(*fields->items)){field, part};
	}
}

/* For an event whose role is ROLE_SWITCH. It brings `fields` up to date. */
static inline struct context_switch context_switch_read(struct switch_fields *fields, const struct schema *schema,
							const struct event *event)
{
	struct context_switch change = {ID_UNKNOWN, ID_UNKNOWN};

	if (fields->schema != schema)
		switch_fields_find(fields, schema);
	for (size_t index = 0; index < fields->count; index++) {
		struct value value = schema_read(schema, event, fields->items[index].field);

		switch (fields->items[index].part) {
		case SWITCH_PREVIOUS_TID:
			change.previous_tid = value.kind ? (int32_t)value.number : change.previous_tid;
			break;
		case SWITCH_NEXT_TID:
			change.next_tid = value.kind ? (int32_t)value.number : change.next_tid;
			break;
		case SWITCH_PREVIOUS_COMM:
			change.previous_comm = value;
			break;
		case SWITCH_NEXT_COMM:
			change.next_comm = value;
			break;
		case SWITCH_NEXT_PRIORITY:
			change.next_priority = value;
			break;
		default:
			change.state = value;
			change.state_field = &schema->fields.items[fields->items[index].field];
		}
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
