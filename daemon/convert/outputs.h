/* The outputs of a job, each with the exporter of its format. */
#pragma once

#include "convert/export/exporter.h"
#include "protocol/channel.h"

struct outputs {
	VECTOR(struct open_output) list;
	bool has_profile;
	bool takes_table; /* set beforehand: the formats that can hold one get a table, and no events */
};

/* Whether the job has outputs, and each keeps events apart. */
bool outputs_keep_events_apart(const struct message *job);
/* Even after a failure, the outputs are to be freed. */
struct error *outputs_open(struct outputs *outputs, struct trace *trace, const struct message *job);
struct error *outputs_add(struct outputs *outputs, const struct event *event);
struct error *outputs_finish(struct outputs *outputs, const struct table *table);
void outputs_free(struct outputs *outputs);
