/* Something that makes a table of the selected events. */
#pragma once

#include "convert/model/table.h"

struct report {
	struct trace *trace;
	const char *by; /* what a row is; "" for the report's own choice */
	const json_t *view;
	struct table table;
	void *state; /* the kind's: zeroes, of the size that it states */
};

struct report_kind {
	const char *name;
	size_t state_size;
	bool needs_stacks;
	struct error *(*start)(struct report *report);
	/* NULL, as are the next two, where `start` makes the table. */
	void (*add)(struct report *report, const struct event *event);
	void (*finish)(struct report *report);
	void (*free)(void *state);
	/* For the list of a source's tables. */
	bool (*is_in)(const struct trace *trace);
	const char *row;
};

extern const struct report_kind top_report, syscalls_report, locks_report;
