/* The outputs of a job, each with the exporter of its format. */
#pragma once

#include "convert/analyze/selection.h"
#include "convert/export/exporter.h"
#include "protocol/channel.h"

struct outputs {
	VECTOR(struct open_output) list;
	size_t unread_count; /* of the outputs whose reader has gone away, which ends only those */
	bool has_profile;
	bool takes_table; /* set beforehand: the formats that can hold one get a table, and no events */
};

enum selection_purpose outputs_purpose(const struct message *job);
/* Even after a failure, the outputs are to be freed. */
struct error *outputs_open(struct outputs *outputs, struct trace *trace, const struct message *job);
struct error *outputs_add(struct outputs *outputs, const struct event *event);
struct error *outputs_finish(struct outputs *outputs, const struct table *table);
void outputs_free(struct outputs *outputs);

static inline bool outputs_are_all_unread(const struct outputs *outputs)
{
	return outputs->unread_count && outputs->unread_count == outputs->list.count;
}
