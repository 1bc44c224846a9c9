/* An input format. */
#pragma once

#include "convert/model/trace.h"

struct importer {
	/* A folder has no first bytes. */
	bool (*recognises)(bool is_folder, struct bytes start);
	/* Describes the source and its schemas in the trace. Even after a failure, `out` is to be freed. */
	struct error *(*open)(int fd, struct trace *trace, void **out);
	struct error *(*run)(void *state, const struct event_sink *sink);
	void (*free)(void *state);
};
