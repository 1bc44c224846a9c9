/* A source, opened by the importer that recognises its content. */
#pragma once

#include "convert/model/importer.h"

struct source {
	struct trace trace;
	const struct importer *importer;
	void *state;
	struct time_range all_time;
};

/* Even after a failure, the source is to be closed. It must not move. The range and the bookmark may be NULL. */
struct error *source_open(struct source *source, int fd, const char *name, struct time_range *range,
			  struct bookmark *bookmark);
struct error *source_run(struct source *source, const struct event_sink *sink);
void source_close(struct source *source);
