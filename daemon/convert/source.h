/* A source, opened by the importer that recognises its content. */
#pragma once

#include "convert/decode/call_spans.h"
#include "convert/decode/waits.h"
#include "convert/model/importer.h"

struct source {
	struct trace trace;
	const struct importer *importer;
	void *state;
	struct time_range all_time;
	/* What a session has from its capture is derived for a recording. */
	struct waits waits;
	struct call_spans call_spans;
	const struct event_sink *sink;
};

/* Even after a failure, the input is to be closed. The member may be NULL. */
struct error *source_open_input(struct input *input, int fd, const char *member, struct outside *outside);
/* Even after a failure, the source is to be closed. It must not move. The range and the bookmark may be NULL. */
struct error *source_open(struct source *source, const struct input *input, const char *name, struct time_range *range,
			  struct bookmark *bookmark);
struct error *source_run(struct source *source, const struct event_sink *sink);
void source_close(struct source *source);
