/* What a report says of its source and of its kinds of event, in the shape that source.js describes. */
#pragma once

#include "convert/export/exporter.h"
#include "convert/export/report/blocks.h"

/* What is learned while the events pass. All zeroes is a new one. */
struct report_description {
	VECTOR(uint64_t) counts; /* of each event's records, also those that are part of another's row */
	uint32_t command_line;	 /* of the target's process */
	bool has_executed, is_command_final;
};

void report_description_add(struct report_description *description, const struct event *event);
void report_description_follow(struct report_description *description, const struct output *output,
			       const struct process_change *change);
json_t *report_description_finish(struct report_description *description, const struct output *output);
void report_description_free(struct report_description *description);
