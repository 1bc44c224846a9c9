/* The events that can be captured, and the choice among them by name or glob. */
#pragma once

#include "capture/request.h"
#include "tracepoint/format.h"

enum event_source {
	SOURCE_SAMPLED, /* it comes through perf's rings: a counter, or a tracepoint that runs no BPF program */
	SOURCE_SYSCALL_ENTER,
	SOURCE_SYSCALL_EXIT,
	SOURCE_TRACEPOINT,
	SOURCE_OFF_CPU,
	SOURCE_PROBE,
	SOURCE_DISK,
};

struct capture_event {
	char *name;
	enum event_source source;
	uint32_t perf_type;
	uint64_t perf_config;
	int syscall_number;
	bool is_paired;		   /* the call's other end is captured too */
	const struct probe *probe; /* the request's */
	char *format_text;
	struct tracepoint_format format;
	id_vector string_fields; /* indexes of the arguments that are read as strings */
	id_vector file_fields;	 /* indexes of the descriptors that are named */
};

/* An event's index here is its number in the session. */
typedef VECTOR(struct capture_event) capture_event_vector;

/* Gives {"name", "kind"} for each event that matches. */
struct error *catalog_list(const char *pattern, json_t **out);
/* Appends the events that match, and refuses those that the request's owner may not capture. */
struct error *catalog_select(const struct capture_request *request, const string_vector *patterns,
			     capture_event_vector *out);
/* The event as a segment's opening describes it. */
json_t *capture_event_describe(const struct capture_event *event);
bool capture_events_have(const capture_event_vector *events, enum event_source source);
void capture_events_free(capture_event_vector *events);

static inline bool capture_event_is_syscall(const struct capture_event *event)
{
	return event->source == SOURCE_SYSCALL_ENTER || event->source == SOURCE_SYSCALL_EXIT;
}

/* Whether its record is made at its start, and completed with its duration. */
static inline bool capture_event_is_operation(const struct capture_event *event)
{
	return event->source == SOURCE_DISK || (event->probe && event->probe->is_timed);
}
